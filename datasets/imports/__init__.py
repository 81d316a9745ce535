"""Writing a user's data into a suite folder."""

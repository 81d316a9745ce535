"""Reading a user's files as rows of text."""

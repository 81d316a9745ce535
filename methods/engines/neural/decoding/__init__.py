"""Search, and the scorers that it runs over."""

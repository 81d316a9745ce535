"""Putting a finished system to work on new text."""

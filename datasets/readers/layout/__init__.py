"""Deciding which side, split and column a text is."""

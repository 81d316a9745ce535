"""Wrappers take a system and give one, so that every engine gets what they add."""

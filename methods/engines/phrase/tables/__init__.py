"""Phrase tables: their extraction, scores and combination."""

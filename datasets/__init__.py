"""Readers, suites, splits and the leak audit."""

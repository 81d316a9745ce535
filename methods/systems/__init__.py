"""Finished translators: what a method builds, and what a run scores and exports."""

"""Models that know no method by name."""

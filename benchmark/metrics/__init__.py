"""Metrics. They lie below the methods, so that a criterion or a method may name any of them."""

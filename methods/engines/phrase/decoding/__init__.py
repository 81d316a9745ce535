"""Stack search over a log-linear model."""

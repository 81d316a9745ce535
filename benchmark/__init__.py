"""Compare domain adaptation methods for machine translation."""

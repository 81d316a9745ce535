"""Building one method's system over another's, and fitting the combination on dev."""

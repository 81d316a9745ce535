"""From outputs to scores, significance and diagnostics."""

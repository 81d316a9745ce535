"""One module for each command of `damt-bench`."""

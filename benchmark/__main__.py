"""`python -m damt_bench`."""

from damt_bench.cli import main

main()

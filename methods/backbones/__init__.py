"""The kinds of backbone that `--backbone` can name, one file for each."""

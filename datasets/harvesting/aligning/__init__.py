"""The alignment of a text's sentences with those of its translation."""

"""Which sentences of a text and of its translation belong together."""

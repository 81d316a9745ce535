"""Our own Transformer."""

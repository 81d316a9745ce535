"""Our Transformer, started from an XLM checkpoint."""

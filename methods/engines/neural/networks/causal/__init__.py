"""Decoder-only language models in Hugging Face's format, as translators."""

"""Checkpoints that others trained, as backbones: XLM, and Hugging Face's translation models."""

"""Translation models in Hugging Face's format."""

"""Asking a language model to translate, here or at an endpoint."""

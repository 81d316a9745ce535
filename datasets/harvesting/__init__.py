"""Sentence pairs and monolingual text from documents and web sites."""

"""Inducing a bilingual lexicon from word vectors, and translating word by word with it."""

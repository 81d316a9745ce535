"""N-gram language models, and the ranking of text by them."""

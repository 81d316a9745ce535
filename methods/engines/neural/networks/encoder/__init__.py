"""Models that start from a multilingual encoder of the BERT family."""

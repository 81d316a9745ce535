"""Fitting the model's weights to a dev set."""

"""Neural backbones, objectives, training and search."""

"""The backbones, a folder for each family."""

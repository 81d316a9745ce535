"""The functions that the workspace's steps run."""

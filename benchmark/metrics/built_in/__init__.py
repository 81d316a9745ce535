"""The built-in metrics, one file each. A file that is added here is found."""

"""The run folder, and the frames that are read from it."""

"""What every method is built from: tasks, steps, the workspace and the settings."""

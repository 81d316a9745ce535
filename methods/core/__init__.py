"""What every method is built from: tasks, steps, the workspace, systems and the registry."""

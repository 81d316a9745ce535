"""From segments to a task's resources: cleaning, splits and the leak audit."""

"""The run folder and exports: what is kept of a run."""

"""From a run folder to frames: summaries, verdicts and checks."""

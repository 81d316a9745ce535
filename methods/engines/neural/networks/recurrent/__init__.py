"""An attention RNN, as a second small backbone."""

"""Methods that prompt a language model, and train nothing."""

"""Which code and libraries a step's key covers."""

"""Finding the stored sentences that are nearest to a new one."""

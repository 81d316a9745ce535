"""Filling the empty units of gettext and XLIFF files, and changing nothing else."""

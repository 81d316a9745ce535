"""The lowest layer: errors, files, options, the step's context, stored values and keys."""

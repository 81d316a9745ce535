"""From a study and flags to a graph of steps. Every setting is resolved here."""

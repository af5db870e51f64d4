"""The compiled policies behind `heuristics`."""

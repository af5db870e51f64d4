"""The network that scores moves: its features, its compiled inference and its weights file."""

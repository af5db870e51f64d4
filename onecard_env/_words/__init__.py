"""The games in words: sentences for positions and events, and the flags for the rules."""

"""What a compiled `@strategy` runs on: its view, and the built-ins that Numba lacks."""

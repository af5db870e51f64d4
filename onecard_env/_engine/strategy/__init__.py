"""Turning a Python function of a view into a compiled policy."""

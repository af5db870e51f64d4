"""A run from its start to its evaluation, and the files in its folder."""

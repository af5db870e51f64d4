"""The compiled engine: Numba only, no framework. The rules exist here and nowhere else."""

"""The compiled engine, in Numba only. Python enters it through `single` and `batch`."""

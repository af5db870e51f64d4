"""The machine: the compiler and its cache, memory, SIMD, bit sets and random numbers."""

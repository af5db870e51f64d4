"""The layouts of the observations, and the kernels that write them."""

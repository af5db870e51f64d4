"""Running the kernels on a GPU, in the memory of torch's tensors."""

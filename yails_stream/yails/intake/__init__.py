"""From a dict or a table to the cells and tokens that kernels read."""

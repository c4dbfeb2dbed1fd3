"""The default learner. `kernels/` is compiled, and imports nothing from the Python around it."""

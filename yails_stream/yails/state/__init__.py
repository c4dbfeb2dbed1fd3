"""The records that kernels work on. They hold no logic, and are not the model file's format."""

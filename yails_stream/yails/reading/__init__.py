"""Turn the kernels' numbers into rules, answers and figures, in the user's own names."""

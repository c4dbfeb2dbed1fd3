"""The foreground: a short ordered list of rules that sums the model up."""

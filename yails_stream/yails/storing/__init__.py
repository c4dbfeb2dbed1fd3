"""A YAILS model in a file: the format, the way there and back, and the steps from older formats."""

"""The foreground: a few rules whose points add up. `card` uses it, and the others fit it."""

"""From a data file to batches of features and labels, in bounded memory.

`files` turns bytes into rows, `header` and `table` find the data among them, `roles` says what
each column is for, `cells` reads the numbers that text cells spell, `doubts` points out what may
be a slip, and `batches` puts these together. What a value then means is for the library to say.
"""

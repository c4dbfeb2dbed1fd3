"""From a data file to batches of features and labels, in bounded memory.

`files` turns bytes into rows, `header` and `table` find the data among them, `roles` says what
each column is for, `cells` reads the numbers that text cells spell, `unknown` blanks the user's
marks, `notes` points out what may be a slip, and `reader` makes `batches` with these. What a value
means is for the library to say.
"""

"""The compiled part: from a row to an answer, and from an example to rules and their points."""

"""From a row to an answer: matching, condition weights, and the vote."""

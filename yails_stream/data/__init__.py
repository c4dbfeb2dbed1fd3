"""What a value means, and how dicts and frames become rows that a learner can read."""

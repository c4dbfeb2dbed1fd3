"""Making rules: quality, the search, adapting and inventing."""

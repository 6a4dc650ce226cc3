"""A list's rules, its top n, and its results."""

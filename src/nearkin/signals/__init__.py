"""The signals whose weighted sum is a list's score."""

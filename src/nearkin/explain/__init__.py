"""Scores and predictions as sums, and as sentences."""

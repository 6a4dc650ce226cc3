"""Judging models on held-back data, beside the baselines."""

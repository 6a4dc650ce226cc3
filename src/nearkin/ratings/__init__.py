"""Baselines and predictors of ratings."""

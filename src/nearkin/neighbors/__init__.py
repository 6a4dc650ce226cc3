"""Measures, neighborhood rules and search."""

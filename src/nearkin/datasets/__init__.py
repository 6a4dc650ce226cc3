"""The demo, and synthetic data of any size."""

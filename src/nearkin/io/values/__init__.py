"""Times and numbers, as people and programs spell them."""

"""Files and tables to data, and back."""

"""The HTTP service and its page. The modules that import FastAPI need the `serve` extra."""

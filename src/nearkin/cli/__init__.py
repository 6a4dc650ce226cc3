"""The `nearkin` command: arguments to library calls, and results to text."""

from nearkin.cli.app import main

__all__ = ["main"]

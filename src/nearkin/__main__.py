"""`python -m nearkin` runs the command."""

from nearkin.cli import start

if __name__ == "__main__":
    start()

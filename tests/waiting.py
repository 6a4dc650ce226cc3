import time


def until(condition):
    """Wait for what another thread or process brings about."""
    for _ in range(30_000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("It never happened.")

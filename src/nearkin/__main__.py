"""The command as a whole process: `nearkin`, or `python -m nearkin`."""

import gc
import io
import signal
import sys
from contextlib import suppress
from typing import NoReturn

_YOUNG_OBJECTS = 100_000


def start() -> NoReturn:
    # Imports make many lasting objects. Searching them for garbage, while they are made and
    # again at exit, would be a large part of a short run.
    gc.set_threshold(_YOUNG_OBJECTS)
    interruptible = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if interruptible:  # Until the command runs there is nothing to tidy, or to trace back.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from nearkin.cli import interrupts, main

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if interruptible:
        interrupts.listen()
    status = main()
    with suppress(OSError):  # A write that has failed would be tried again at exit.
        sys.stdout.close()
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    start()

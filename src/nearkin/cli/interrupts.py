"""Ctrl-C. It unwinds the run, except while Numba compiles: then it ends the process at once.

LLVM's callbacks would swallow the exception, and a thread that compiles cannot be stopped.
"""

import os
import signal
import socket
import threading

from nearkin.cli.feedback import is_compiling, last_words

INTERRUPTED = 128 + signal.SIGINT

_ending = threading.Lock()


def _end_if_compiling() -> None:
    if is_compiling():
        with _ending:
            last_words("Stopped.")
            os._exit(INTERRUPTED)


def _unwind(*_: object) -> None:
    _end_if_compiling()
    raise KeyboardInterrupt


def listen() -> None:
    """Take over SIGINT. A thread hears it too, since handlers wait until LLVM returns."""
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach(), warn_on_full_buffer=False)

    def watch() -> None:
        while numbers := receiver.recv(64):
            if signal.SIGINT in numbers:
                _end_if_compiling()

    threading.Thread(target=watch, name="nearkin-interrupts", daemon=True).start()
    signal.signal(signal.SIGINT, _unwind)

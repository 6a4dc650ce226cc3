"""`nearkin backup`."""

from nearkin.cli.destination import tidy_if_terminated
from nearkin.cli.feedback import notice
from nearkin.errors import FileError


def run(*, store: str, output: str) -> None:
    """Check a store, and copy it as of one moment. It may be in use.

    Parameters
    ----------
    store
        The store, such as shop.db or a postgresql:// URL.
    output
        Where to write the copy. Only an earlier backup of the same store is replaced.
    """
    from nearkin.store.copying import back_up
    from nearkin.store.location import shown

    if output == "-":
        raise FileError("A backup is a file, and cannot be printed. Give its name.")
    with tidy_if_terminated():
        back_up(store, output)
    notice(f"Copied {shown(store)} to {shown(output)}.")

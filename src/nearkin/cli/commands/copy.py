"""`nearkin copy`."""

from nearkin.cli.destination import tidy_if_terminated
from nearkin.cli.feedback import notice


def run(source: str, target: str, /) -> None:
    """Copy a whole store, such as from a file to PostgreSQL or back.

    Later writes to the source are not in the copy, so stop its writers first when moving it.

    Parameters
    ----------
    source
        The store, such as shop.db or a postgresql:// URL.
    target
        A new file, or the URL of a database that holds no store.
    """
    from nearkin.store.copying import copy
    from nearkin.store.location import shown

    with tidy_if_terminated():
        copy(source, target)
    notice(f"Copied {shown(source)} to {shown(target)}.")

"""`nearkin backup`."""

from pathlib import Path

from nearkin.cli.destination import check_output, tidy_if_terminated
from nearkin.cli.feedback import notice


def run(*, store: Path, output: Path) -> None:
    """Copy a store as of one moment. It may be in use.

    Parameters
    ----------
    store
        The store, such as shop.db.
    output
        Where to write the copy, which is itself a store.
    """
    from nearkin.store.store import Store

    check_output(output, store)
    with Store(store, read_only=True) as opened, tidy_if_terminated():
        opened.back_up(output)
    notice(f"Copied {store} to {output}.")

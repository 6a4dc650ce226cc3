"""`nearkin restore`."""

from nearkin.cli.destination import tidy_if_terminated
from nearkin.cli.feedback import notice


def run(backup: str, *, store: str, replace: bool = False) -> None:
    """Check a backup, and put it in a store's place. A file that was there is kept beside it.

    Parameters
    ----------
    backup
        What nearkin backup wrote.
    store
        The store, such as shop.db, which must not be in use; or a postgresql:// URL.
    replace
        Overwrite a store in PostgreSQL, of which no copy is kept.
    """
    from nearkin.store.copying import restore
    from nearkin.store.location import shown

    with tidy_if_terminated():
        kept = restore(backup, store, replace=replace)
    notice(f"Restored {shown(store)} from {shown(backup)}.")
    if kept:
        notice(f"What was there is now {kept.name}. Delete that when you no longer need it.")

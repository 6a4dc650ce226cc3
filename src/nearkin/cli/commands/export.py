"""`nearkin export`."""

from pathlib import Path

from nearkin.cli.destination import Destination


def run(*, store: Path, catalog: bool = False, destination: Destination = Destination()) -> None:
    """Write out a store's interactions, in a form that import takes. It may be in use.

    Parameters
    ----------
    store
        The store, such as shop.db.
    catalog
        Write the catalog in place of the interactions.
    """
    import polars as pl

    from nearkin.store.store import Store

    destination.check(store)
    with Store(store, read_only=True) as opened:
        if catalog:
            items = opened.head().catalog.frame
            destination.stream([items.with_columns(pl.col("categories").list.join("|"))])
        else:
            destination.stream(opened.interactions())

"""`nearkin export`."""

from nearkin.cli.destination import Destination


def run(*, store: str, catalog: bool = False, destination: Destination = Destination()) -> None:
    """Write out a store's interactions, in a form that import takes. It may be in use.

    Parameters
    ----------
    store
        The store, such as shop.db or a postgresql:// URL.
    catalog
        Write the catalog in place of the interactions.
    """
    from nearkin.store.store import Store
    from nearkin.store.views import catalog_table, tables_of

    destination.check()
    with Store(store, read_only=True) as opened:
        contents = opened.contents
    destination.stream([catalog_table(contents)] if catalog else tables_of(contents))

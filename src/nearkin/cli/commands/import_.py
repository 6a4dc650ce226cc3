"""`nearkin import`."""

from pathlib import Path

from nearkin.cli.destination import check_output
from nearkin.cli.feedback import announce_compiling, notice
from nearkin.cli.options import ModelChoice
from nearkin.cli.reading import Reading
from nearkin.text import counted


def run(
    data: Path,
    /,
    *,
    store: Path,
    reading: Reading = Reading(),
    choice: ModelChoice = ModelChoice(),
) -> None:
    """Add a data file to a store, all or nothing. Rows that the store has are left out.

    Parameters
    ----------
    data
        A file of ratings or purchases.
    store
        The store, such as shop.db. It is made if there is none.
    """
    announce_compiling()
    from nearkin import live

    check_output(store)
    model = choice.unfitted() if choice.spec() else None
    read, rows, items = live.import_file(data, store, **reading.given())
    for remark in read.report.notices:
        notice(remark)
    known = f", and left out {len(read.log) - rows:,} that it had" if rows < len(read.log) else ""
    described = f" and {counted(items, 'catalog entry', 'catalog entries')}" if items else ""
    notice(f"Added {counted(rows, 'row')}{described} to {store}{known}.")
    if model is not None:
        live.open(store, model=model, refresh_every=None, threads=choice.threads).close()
        notice(f"Its model is {model!r}.")

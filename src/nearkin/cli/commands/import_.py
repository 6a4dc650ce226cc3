"""`nearkin import`."""

from typing import Literal

from nearkin.cli.feedback import announce_compiling, notice
from nearkin.cli.options import ModelChoice
from nearkin.cli.reading import Reading
from nearkin.errors import SettingError
from nearkin.text import counted


def run(
    data: list[str] | None = None,
    /,
    *,
    store: str,
    mode: Literal["add", "replace"] | None = None,
    reading: Reading = Reading(),
    choice: ModelChoice = ModelChoice(),
) -> None:
    """Add data to a store, all or nothing. Rows that the store has are left out.

    Parameters
    ----------
    data
        Ratings or events: files, a folder or a database's URL. With --items it may be left out.
    store
        The store, such as shop.db or a postgresql:// URL. It is made if there is none.
    mode
        add: every row with no time or order is new. replace: the data take the place of all
        earlier imports. It is asked for where the rows do not tell.
    """
    announce_compiling()
    from nearkin.store.location import shown
    from nearkin.store.reading import import_file
    from nearkin.store.store import Store
    from nearkin.store.writes import SetItems

    model = choice.unfitted() if choice.spec() else None
    if data or not reading.items:
        read, outcome = import_file(reading.source(data or []), store, mode=mode, **reading.given())
        for remark in read.report.notices:
            notice(remark)
    elif mode or any(value is not None for value in reading.for_data_only().values()):
        raise SettingError("With --items alone, give only the options for a catalog.")
    else:
        with Store(store) as opened:
            outcome = opened.write(SetItems(reading.catalog()))
    entries = counted(outcome.items, "catalog entry", "catalog entries")
    described = f" and {entries}" if outcome.items or not data else ""
    notice(f"Added {counted(outcome.rows, 'row')}{described} to {shown(store)}.")
    for sentence in outcome.notices:
        notice(sentence)
    if model is not None:
        from nearkin import live

        live.open(store, model=model, refresh_every=None, threads=choice.threads).close()
        notice(f"Its model is {model!r}.")

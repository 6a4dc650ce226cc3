"""SOURCE: a data file, a saved model or a store, as a model to ask."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from nearkin.cli.feedback import announce_compiling, notice
from nearkin.cli.options import ModelChoice, refuse
from nearkin.cli.reading import Reading

if TYPE_CHECKING:
    from nearkin.models import Model


@dataclass(frozen=True)
class Source:
    model: "Model"
    saved_at: Path | None = None  # A file that holds exactly this model.


def open_source(
    path: Path, reading: Reading, choice: ModelChoice, used_elsewhere: Sequence[str] = ()
) -> Source:
    """Fit a data file, or open what is fitted already. A chosen model is always fitted anew.

    Options for reading are refused where nothing is read, unless they are `used_elsewhere`.
    """
    announce_compiling()
    from nearkin import live, models

    path = path.expanduser()
    saved = models.is_saved_model(path)
    if not saved and not live.is_store(path):
        return Source(choice.unfitted().fit(reading.read(path)))

    when = f"with {'a saved model' if saved else 'a store'}: it is for reading a data file"
    refuse(when, **vars(reading) | dict.fromkeys(["items", "encoding", *used_elsewhere]))
    chosen = choice.unfitted() if choice.spec() else None
    if not saved:
        with live.open(path, model=chosen, read_only=True, threads=choice.threads) as store:
            return Source(_with_catalog(store.model, reading))
    model = models.load(path, threads=choice.threads)
    if chosen:
        notice(f"Fitting the chosen model on the data in {path}.")
        model = chosen.fit(model.data)
    return Source(_with_catalog(model, reading), None if chosen or reading.items else path)


def _with_catalog(model: "Model", reading: Reading) -> "Model":
    """The same fit, with this catalog's rows."""
    if reading.items is None:
        return model
    from nearkin.io.reading import read_catalog
    from nearkin.models import Corpus

    changes = read_catalog(reading.items, encoding=reading.encoding)
    data = model.data.with_catalog(model.catalog.updated(changes))
    return model.pinned().fit(Corpus(data, model.threads, model.corpus.derived))

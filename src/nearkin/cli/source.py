"""SOURCE: a data file, a saved model or a store, as a model to ask."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nearkin.cli.feedback import announce_compiling, notice
from nearkin.cli.options import ModelChoice, refuse
from nearkin.cli.reading import Reading

if TYPE_CHECKING:
    from nearkin.models import Model


@dataclass(frozen=True)
class OpenedModel:
    model: "Model"
    saved_at: Path | None = None  # A file that holds exactly this model.


def open_source(
    source: Sequence[str], reading: Reading, choice: ModelChoice, used_elsewhere: Sequence[str] = ()
) -> OpenedModel:
    """Fit on data, or open what is fitted already. A chosen model is always fitted anew.

    Options for reading are refused where nothing is read, unless they are `used_elsewhere`.
    """
    announce_compiling()
    from nearkin import live, models

    alone = len(source) == 1 and not reading.query
    saved = alone and models.is_saved_model(source[0])
    if not saved and not (alone and live.is_store(source[0])):
        return OpenedModel(choice.unfitted().fit(reading.read(source)))

    when = f"with {'a saved model' if saved else 'a store'}: it is for reading a data file"
    refuse(when, **reading.for_data_only() | dict.fromkeys(used_elsewhere))
    chosen = choice.unfitted() if choice.spec() else None
    if not saved:
        options: dict[str, Any] = {"read_only": True, "refresh_every": None}
        with live.open(source[0], model=chosen, threads=choice.threads, **options) as store:
            return OpenedModel(_with_catalog(store.model, reading))
    path = Path(source[0]).expanduser()
    model = _with_catalog(models.load(path, threads=choice.threads), reading)
    if chosen:
        notice(f"Fitting the chosen model on the data in {path}.")
        model = chosen.fit(model.data.with_catalog(model.catalog))
    return OpenedModel(model, None if chosen or reading.items else path)


def _with_catalog(model: "Model", reading: Reading) -> "Model":
    """The same fit, with the rows of --items."""
    if reading.items is None:
        return model
    return model.masked(catalog=model.catalog.updated(reading.catalog(model.data.items)))

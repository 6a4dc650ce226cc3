"""SOURCE: a data file, a saved model or a store, as a model to ask."""

from pathlib import Path
from typing import TYPE_CHECKING

from nearkin.cli.feedback import announce_compiling, notice
from nearkin.cli.options import ModelChoice, Reading
from nearkin.errors import SettingError

if TYPE_CHECKING:
    from nearkin.models import Model

_SQLITE = b"SQLite format 3\0"


def is_store(path: Path) -> bool:
    try:
        # Peeking into a pipe would use up its first bytes.
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(_SQLITE)) == _SQLITE
    except OSError:
        return False  # Reading it as a data file words the error.


def model_of(source: Path, reading: Reading, choice: ModelChoice) -> "Model":
    """Fit a data file, or open what is fitted already. Given a choice of model, that is refitted."""
    announce_compiling()
    import nearkin as nk
    from nearkin.data import read_catalog
    from nearkin.models import is_saved_model

    source = source.expanduser()
    saved = is_saved_model(source)
    if not saved and not is_store(source):
        return choice.unfitted().fit(reading.read(source))

    if misplaced := [
        name for name, v in vars(reading).items() if v is not None and name != "items"
    ]:
        raise SettingError(
            f"--{misplaced[0].replace('_', '-')} is for reading a data file, "
            f"and {source} is {'a saved model' if saved else 'a store'}."
        )
    model: Model
    if saved:
        model = nk.load(source, threads=choice.threads)
    else:
        with nk.open(source, read_only=True, threads=choice.threads) as store:
            model = store.model
    catalog = None if reading.items is None else read_catalog(reading.items)
    if choice == ModelChoice(threads=choice.threads):
        return model if catalog is None else model.masked(catalog=catalog)
    chosen = choice.unfitted()
    notice(f"Fitting the chosen model on the data in {source}.")
    return chosen.fit(model.data if catalog is None else model.data.with_catalog(catalog))

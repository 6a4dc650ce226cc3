"""The errors that bad input raises."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class NearkinError(Exception):
    """Base of every error that names a cause which the caller can fix."""


class DataError(NearkinError, ValueError):
    """A file, table, id or history cannot be read as it stands."""


class QuestionError(DataError):
    """The input can be taken in several ways, and an option settles which.

    `options` maps each keyword that would settle it to values worth offering, the likeliest first.
    For `events`, those are the names that need a type. `columns` are the input's, where known.
    """

    def __init__(self, message: str, **options: Iterable[object]) -> None:
        super().__init__(message)
        self.options = {name: list(values) for name, values in options.items()}
        self.columns: list[str] = []


class SettingError(NearkinError, ValueError):
    """A setting or argument is unknown or out of range. `field` may name it."""

    field: str | None = None


class UnsupportedError(NearkinError, ValueError):
    """This model, or this kind of data, has no answer to the question."""


class NotFittedError(NearkinError):
    """A model was asked a question before `fit`."""


class FileError(NearkinError):
    """A file cannot be opened or written, or is damaged or from a newer release."""


class TooLargeError(NearkinError):
    """The input is past a stated limit, or the job would not fit in memory."""


class MissingExtraError(NearkinError, ImportError):
    """A feature needs an optional dependency."""

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the '{extra}' extra. In the Nearkin folder, run: "
            f"pip install '.[{extra}]'"
        )


def unknown(what: str, given: object, choices: Iterable[str]) -> SettingError:
    """An error for a wrong name, which suggests the nearest right one."""
    names = list(choices)
    lowered = {name.lower(): name for name in names}
    nearest = difflib.get_close_matches(str(given).lower(), lowered, n=1, cutoff=0.5)
    hint = f" Did you mean {lowered[nearest[0]]!r}?" if nearest else ""
    listed = f" Choose from: {', '.join(names)}." if 0 < len(names) <= 25 else ""
    return SettingError(f"Unknown {what} {given!r}.{hint}{listed}")


@contextmanager
def in_field(name: str) -> Iterator[None]:
    """Mark a `SettingError` raised inside this block as being about the argument `name`."""
    try:
        yield
    except SettingError as error:
        error.field = name
        raise

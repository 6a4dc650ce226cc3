"""A column of events' names or codes, as types."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearkin.data.events import NAMES, PURCHASE, code_of
from nearkin.data.ids import id_spelling, id_texts
from nearkin.errors import QuestionError, in_field, unknown
from nearkin.io.options import option
from nearkin.io.tables import as_text, listed, quoted
from nearkin.text import counted

SKIP = len(NAMES)  # The code of rows that are to be left out.
_MEANINGS = (*NAMES, "skip")
_MOST_NAMES = 1000


class EventColumn:
    """Reads a column of event names that arrives in chunks."""

    def __init__(self, meanings: dict[object, str] | None, name: str, label: str) -> None:
        self.taken: dict[str, str] = {}  # The type that each name was taken for.
        self.remarks: list[str] = []
        self._where = f"The column {quoted(name)} of {label}"
        self._meanings = {id_spelling(n).casefold(): _code(m) for n, m in (meanings or {}).items()}
        self._names: dict[str, int] = {"": 0}
        self._rows = bytearray()

    def add(self, cells: pl.Series) -> None:
        if not cells.dtype.is_numeric() and cells.dtype not in (pl.String, pl.Object):
            cells = as_text(cells)
        cells = id_texts(cells) if cells.dtype == pl.Object else cells
        distinct = cells.drop_nulls().unique(maintain_order=True)
        names = id_texts(distinct.head(_MOST_NAMES)).fill_null("")
        places = [self._names.setdefault(name, len(self._names)) for name in names]
        if len(self._names) > _MOST_NAMES or len(distinct) > _MOST_NAMES:
            raise QuestionError(
                f"{self._where} has over {_MOST_NAMES:,} different values, so it holds no event "
                f"types. To leave it unread, pass {option('event', '')}.",
                event=[""],
            )
        found = cells.replace_strict(distinct, places, default=0, return_dtype=pl.UInt16)
        self._rows += found.to_numpy().data

    def finish(self, used: NDArray[np.bool_]) -> NDArray[np.uint8] | None:
        """Each row's type. Only the names of the `used` rows need to be known."""
        rows = np.frombuffer(self._rows, np.uint16)
        counts = np.bincount(rows if used.all() else rows[used], minlength=len(self._names))
        if not counts[1:].any():
            return None
        codes = np.full(len(counts), SKIP, np.uint8)
        strange = []
        for name, at in self._names.items():
            if not counts[at]:
                continue
            code = self._meanings.get(name.casefold(), code_of(name) if name else PURCHASE)
            if code is None:
                strange.append(name)
            else:
                codes[at], self.taken[name] = code, _MEANINGS[code]
        if strange:
            raise self._question(sorted(strange))
        if counts[0] and "" not in self._meanings:
            self.remarks.append(
                f"Took {counted(int(counts[0]), 'row')} without an event for purchases."
            )
        return codes[rows]

    def _question(self, names: list[str]) -> QuestionError:
        keyword = ", ".join(f'"{name[:40]}": TYPE' for name in names[:8])
        flag = " ".join(f"{name[:40]}=TYPE" for name in names[:8])
        return QuestionError(
            f"{self._where} has events of no known type: {listed(names)}. Say what each means with "
            f"events={{{keyword}}} (--events {flag}), where TYPE is one of {', '.join(_MEANINGS)}. "
            f"To count every row alike, pass {option('event', '')}.",
            events=names,
            event=[""],
        )


def _code(meaning: object) -> int:
    code = SKIP if meaning in ("skip", "ignore", "", None) else code_of(str(meaning))
    if code is None:
        with in_field("events"):
            raise unknown("event type", meaning, _MEANINGS)
    return code

"""What became of every input row."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from nearkin.text import counted, html_table

NO_USER = "no user"
NO_ITEM = "no item"
NO_RATING = "no rating"
NO_QUANTITY = "no quantity"
TOTALS = "totals"
NOTHING_LEFT = "nothing left after returns"
TAKEN_BACK = "nothing left after removals and refunds"


@dataclass(frozen=True)
class Report:
    """rows_read = rows_kept + rows_merged + rows_skipped."""

    rows_kept: int = 0  # One for each pair.
    rows_merged: int = 0  # Further rows of those pairs.
    skipped: dict[str, int] = field(default_factory=dict)  # Rows by reason.
    columns: dict[str, str] = field(default_factory=dict)  # The column that was read for each role.
    remarks: tuple[str, ...] = ()  # Choices made in reading that a person should know of.
    source: str = ""  # The file's name, without its folder.
    header: tuple[str, ...] = ()  # All of its columns.
    events: dict[str, str] = field(default_factory=dict)  # The type that each name was taken for.

    @property
    def rows_skipped(self) -> int:
        return sum(self.skipped.values())

    @property
    def rows_read(self) -> int:
        return self.rows_kept + self.rows_merged + self.rows_skipped

    @property
    def notices(self) -> list[str]:
        """Sentences to show the person whose data these are."""
        if not self.skipped:
            return list(self.remarks)
        reasons = "; ".join(f"{rows:,} with {reason}" for reason, rows in self.skipped.items())
        skipped = f"Skipped {self.rows_skipped:,} of {counted(self.rows_read, 'row')}: {reasons}."
        return [skipped, *self.remarks]

    def to_frame(self) -> pl.DataFrame:
        """The number of rows with each outcome."""
        outcomes = {"read": self.rows_read, "kept": self.rows_kept, "merged": self.rows_merged}
        outcomes |= {f"skipped: {reason}": rows for reason, rows in self.skipped.items()}
        return pl.DataFrame({"outcome": list(outcomes), "rows": list(outcomes.values())})

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Report":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        tuples: dict[str, Any] = {n: tuple(v) for n, v in saved.items() if isinstance(v, list)}
        return cls(**saved | tuples)

    def __str__(self) -> str:
        total = (
            f"{counted(self.rows_read, 'row')} read = {self.rows_kept:,} kept + "
            f"{self.rows_merged:,} merged + {self.rows_skipped:,} skipped"
        )
        return "\n".join([total, *self.notices])

    def _repr_html_(self) -> str:
        return html_table(["outcome", "rows"], self.to_frame().rows())

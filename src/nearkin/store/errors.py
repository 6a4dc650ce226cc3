"""The ways in which a store refuses a write."""

from nearkin.errors import DataError, FileError, UnsupportedError


class StoreError(FileError):
    """The store's file cannot be opened, read or written."""


class DiskFullError(StoreError):
    """The disk took no more. The write was not stored, and earlier ones are intact."""


class ReadOnlyError(UnsupportedError):
    """A write was sent to something that only answers queries."""


class RowError(DataError):
    """One row of a batch is wrong, so none of them was stored."""

    def __init__(self, row: int, field: str, problem: str) -> None:
        super().__init__(row, field, problem)
        self.row, self.field, self.problem = row, field, problem

    def __str__(self) -> str:
        return f"rows[{self.row}].{self.field}: {self.problem}"


class ConflictError(RowError):
    """An interaction's `id` was used before, with other content."""

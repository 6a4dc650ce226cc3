"""The ways in which a store refuses a write."""

from nearkin.errors import DataError, FileError, UnsupportedError


class StoreError(FileError):
    """The store cannot be opened, read or written."""


class DiskFullError(StoreError):
    """The disk took no more. The write was not stored, and earlier ones are intact."""


class UnavailableError(StoreError):
    """The database is away or busy. A write that ends so may have been stored: retry it."""


class DamagedError(StoreError):
    """What the store holds is not what was written."""

    def __init__(self, name: str) -> None:
        super().__init__(name)

    def __str__(self) -> str:
        name = self.args[0]
        return f"{name} is damaged. Restore a backup: nearkin restore BACKUP --store {name}"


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

"""Where results go: the file that --output names, or standard output."""

import logging
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from nearkin import progress
from nearkin.cli.feedback import notice
from nearkin.cli.output import show, show_reasons
from nearkin.cli.source import OpenedModel
from nearkin.errors import FileError
from nearkin.files import check_replaceable
from nearkin.text import counted

if TYPE_CHECKING:
    import polars as pl


def _is_printed_to(path: Path) -> bool:
    if not path.exists():
        return path == Path("-")
    return any(os.path.samestat(path.stat(), os.fstat(stream)) for stream in (1, 2))


def check_output(output: Path, *inputs: Path | None, folder: bool = False) -> None:
    """Refuse, before any long work, an output that cannot be written or that is an input."""
    target = output.expanduser()
    try:
        if _is_printed_to(target):
            raise FileError(f"{output} is where this command prints. Leave out --output.")
        parent = target.resolve().parent
        if not parent.is_dir():
            raise FileError(f"Cannot write {output}: there is no folder {target.parent}.")
        if not os.access(parent, os.W_OK):
            raise FileError(f"Cannot write {output}: its folder is read-only.")
        if target.is_dir() and not folder:
            raise FileError(f"Cannot write {output}: it is a folder.")
        if not target.is_dir():
            check_replaceable(output)
        read = [path.expanduser() for path in inputs if path]
        if target.exists() and any(path.exists() and target.samefile(path) for path in read):
            raise FileError(f"{output} is an input of this command. Choose another --output.")
    except OSError as error:
        raise FileError(f"Cannot write {output}: {error.strerror}.") from error


@contextmanager
def tidy_if_terminated() -> Iterator[None]:
    """Treat SIGTERM as an exit inside this block, so that drafts are removed."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@Parameter(name="*", group=Group("Results", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Destination:
    output: Annotated[
        Path | None,
        Parameter(name=("--output", "-o"), help="Write a .csv, .parquet, .jsonl or .json file."),
    ] = None
    format: Annotated[
        Literal["table", "csv", "json", "jsonl"] | None,
        Parameter(help="How to print results. Default: table, or csv for --all.", metavar="NAME"),
    ] = None

    @property
    def is_table(self) -> bool:
        return self.output is None and self.format in (None, "table")

    def check(self, *inputs: Path | None, scheduler: str | None = None) -> None:
        if self.output:
            in_parts = self._in_parts(self.output, scheduler)
            check_output(self.output, *inputs, folder=in_parts)
            if not in_parts:
                self._file_format(self.output)

    def _file_format(self, output: Path, default: str | None = None) -> str:
        from nearkin.io.export import format_of

        return format_of(output, default if self.format in (None, "table") else self.format)

    def _in_parts(self, output: Path, scheduler: str | None) -> bool:
        return scheduler is not None and self._file_format(output, "parquet") == "parquet"

    def send(self, frame: "pl.DataFrame") -> None:
        """Deliver one answer. A table for people leaves out the columns that are empty."""
        if not self.is_table:
            self.stream([frame])
        elif len(frame):
            frame = frame.drop(c.name for c in frame if c.null_count() == len(frame))
            show_reasons(frame) if "why" in frame and sys.stdout.isatty() else show(frame)

    def stream(self, batches: Iterable["pl.DataFrame"]) -> None:
        """Deliver any number of rows, holding few of them at a time."""
        from nearkin.io.export import export, write_stream

        if self.output:
            with tidy_if_terminated():
                self._report(export(batches, self.output, self._file_format(self.output)))
        elif self.format == "table":
            for batch in batches:
                show(batch)
        else:
            with progress.watching(None) if sys.stdout.isatty() else nullcontext():
                write_stream(batches, sys.stdout.buffer, self.format or "csv")

    def send_all(
        self, source: OpenedModel, query: str, options: dict[str, Any], scheduler: str | None
    ) -> None:
        """Deliver a batch call, computed here or on a Dask cluster."""
        if scheduler is None:
            self.stream(getattr(source.model, f"{query}_batches")(**options))
            return
        from nearkin import distributed

        # Dask logs tracebacks for faults that end in one error here.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        model = source.saved_at or source.model
        with tidy_if_terminated(), distributed.connect(scheduler) as client:
            if self.output and self._in_parts(self.output, scheduler):
                self._report(distributed.export(model, client, self.output, query, **options))
            else:
                self.stream(distributed.batches(model, client, query, **options))

    def _report(self, rows: int) -> None:
        notice(f"Wrote {counted(rows, 'row')} to {self.output}.")

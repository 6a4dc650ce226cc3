"""The service's log, as text or JSON. It holds no keys, passwords or users' ids."""

import io
import json
import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from datetime import UTC, datetime
from typing import Literal

logger = logging.getLogger("nearkin")

Format = Literal["text", "json"]


def _facts(record: logging.LogRecord) -> dict[str, object]:
    facts = dict(getattr(record, "facts", {}))
    if record.exc_info and (error := record.exc_info[1]):
        # An error's message may quote any of the data, so only its kind and place are told.
        frames = traceback.extract_tb(error.__traceback__)
        facts["error"] = type(error).__name__
        facts["traceback"] = "".join(frames.format())
    return facts


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        facts = _facts(record)
        trace = facts.pop("traceback", "")
        details = "".join(f" {name}={value}" for name, value in facts.items())
        return f"{record.levelname}: {record.getMessage().strip()}{details}\n{trace}".rstrip()


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "pid": record.process}
        return json.dumps(line | {"message": record.getMessage().strip()} | _facts(record))


class _Notices(io.StringIO):
    """Takes the place of standard error, so that the command's notices are JSON too."""

    def write(self, text: str) -> int:
        if text.strip():
            logger.info("%s", text)
        return len(text)


@contextmanager
def configured(format: Format) -> Iterator[None]:
    """Send all of this process's records to standard error. JSON has a line for each request."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Json() if format == "json" else _Text())
    logging.root.addHandler(handler)
    logger.setLevel(logging.INFO if format == "json" else logging.WARNING)
    logging.raiseExceptions = False  # Its report of a failed write would be logged in turn.
    try:
        with redirect_stderr(_Notices() if format == "json" else sys.stderr):
            yield
    finally:
        logging.root.removeHandler(handler)

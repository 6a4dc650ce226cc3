"""The files and reading options of a request. Nothing in it can name a path, address or query."""

import json
import re
import shutil
from dataclasses import fields
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Any, get_args

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from nearkin.errors import unknown
from nearkin.io.options import ReadOptions
from nearkin.server.console.tasks import Upload
from nearkin.server.responses import Refusal
from nearkin.store.writes import Mode

LIMIT_BYTES = 256 << 20
_FORM_BYTES = 1 << 20  # Room for the options and the form's own lines.
_NAME_LENGTH = 60
_ROLES = ("data", "items")

# What a client may set, as the page's form needs it. SQL could read the server's own files.
OPTIONS = {
    each.name: {fact: each.metadata[fact] for fact in ("form", "help", "choices")}
    for each in fields(ReadOptions)
    if "query" not in each.name
} | {
    "mode": {
        "form": "choice",
        "help": "Whether the file adds to earlier imports, or replaces them.",
        "choices": get_args(Mode),
    }
}


async def receive(request: Request) -> tuple[Upload, TemporaryDirectory[str]]:
    """A form with a file `data`, a file `items` or both, and `options` as JSON."""
    request.scope["body_limit"] = LIMIT_BYTES + _FORM_BYTES
    async with request.form(max_files=len(_ROLES), max_fields=1) as form:
        options = _options(form.get("options", "{}"))
        files = _files(form)
        holder = TemporaryDirectory(prefix="nearkin-upload-")
        folder = Path(holder.name)
        names = {
            role: await run_in_threadpool(_save, file, folder, role) for role, file in files.items()
        }
    return Upload(folder, options, options.pop("mode", None), **names), holder


def _files(form: FormData) -> dict[str, UploadFile]:
    files = {role: file for role in _ROLES if isinstance(file := form.get(role), UploadFile)}
    if not files or set(form) - {"options", *files}:
        raise Refusal(422, "Send a file as data, as items or as both.", "data")
    return files


def _options(text: UploadFile | str) -> dict[str, Any]:
    try:
        options = json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        options = None
    if not isinstance(options, dict):
        raise Refusal(422, "Send the options as a JSON object.", "options")
    for name in options:
        if name not in OPTIONS:
            raise unknown("option", name, OPTIONS)
    return options


def _save(file: UploadFile, folder: Path, role: str) -> Path:
    """Keep a harmless form of the file's name, which tells its format and shows in messages."""
    given = PureWindowsPath(file.filename or "").name[-_NAME_LENGTH:]
    name = re.sub(r"[^\w .()-]", "_", given).strip(" .") or role
    if (folder / name).exists():
        name = f"{role}-{name}"
    with (folder / name).open("xb") as saved:
        shutil.copyfileobj(file.file, saved)
    return Path(name)

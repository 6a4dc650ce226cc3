"""Kernels' machine code on disk, each in a file that is named after all that went into it.

Numba's own cache misses changes to the helpers in other files, fails on a damaged file, and does
not read a folder that it cannot write.
"""

import hashlib
import inspect
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

_KERNELS = Path(__file__).parent
_IMPORT = re.compile(rb"^from nearkin\.kernels(?:\.(\w+) import| import ([\w, ]+))", re.MULTILINE)
_DIGEST_SIZE = hashlib.sha256().digest_size

unsaved: set[str] = set()  # The kernels that the next process will have to compile again.


def folders() -> list[Path]:
    """Where kernels are looked for. A new one goes into the first that can be written."""
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR) / "nearkin"]
    own = Path(user_cache_dir("nearkin", False))
    return [_KERNELS / "__pycache__", *([own] if own.is_absolute() else [])]


@cache
def _sources(path: Path) -> frozenset[bytes]:
    """The text of a module, and of the modules of this package that it rests on."""
    text = path.read_bytes()
    names = re.findall(rb"\w+", b" ".join(b"".join(found) for found in _IMPORT.findall(text)))
    return frozenset([text]).union(*(_sources(_KERNELS / f"{n.decode()}.py") for n in names))


class DiskCache(NullCache):  # type: ignore[misc]
    """One kernel's cache. Whatever is wrong with the files, the worst outcome is compiling."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = function.__name__
        # Read now: the file may be replaced by another version before the first call.
        self._sources = _sources(Path(inspect.getfile(function)))

    def _file_name(self, signature: Any, codegen: Any) -> str:
        versions = numba.__version__, sys.implementation.cache_tag
        target = versions, codegen.magic_tuple(), config.BOUNDSCHECK, config.OPT, signature
        digest = hashlib.sha256(b"".join([repr(target).encode(), *sorted(self._sources)]))
        return f"{self._name}-{digest.hexdigest()[:24]}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        name = self._file_name(sig, target_context.codegen())
        for folder in folders():
            with suppress(OSError):
                content = (folder / name).read_bytes()
                digest, code = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
                if hashlib.sha256(code).digest() == digest:
                    return CompileResult._rebuild(target_context, *pickle.loads(code))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        name, code = self._file_name(sig, cres.codegen), serialize.dumps(cres._reduce())
        for folder in folders():
            with suppress(OSError):  # The digest tells readers if the file is not yet whole.
                folder.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(hashlib.sha256(code).digest() + code)
                return
        unsaved.add(self._name)

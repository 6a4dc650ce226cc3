"""The file that a model is saved in: JSON and raw arrays, with no pickle.

Formats 1 and 2 differ only in which arrays and settings they may hold. All is
little-endian: the 8 bytes of `_MAGIC`; the format (uint32); a CRC-32 of everything
after these 32 bytes (uint32); the length of the JSON (uint64); the length of the file (uint64).
Then UTF-8 JSON, whose "arrays" gives each array's dtype, shape and offset. Offsets count from the
first multiple of 64 after the JSON, and are multiples of 64.
"""

import json
import math
import struct
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearkin.errors import FileError
from nearkin.files import PathLike, replacing

FORMAT = 2
_MAGIC = b"\x89NEARKIN"
_PREFIX = struct.Struct("<8sIIQQ")
_ALIGNMENT = 64


def is_saved_model(path: PathLike) -> bool:
    """Whether the file begins, or is named, as a saved model is."""
    file = Path(path).expanduser()
    if file.suffix == ".nearkin" or not file.is_file():
        return file.suffix == ".nearkin"
    try:
        with file.open("rb") as stream:
            return stream.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def write(path: PathLike, meta: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    places, offset = {}, 0
    for name, array in arrays.items():
        places[name] = {"dtype": array.dtype.str, "shape": array.shape, "offset": offset}
        offset += array.nbytes + -array.nbytes % _ALIGNMENT
    header = json.dumps({**meta, "arrays": places}).encode()
    with replacing(path) as file:
        checksum = 0
        file.seek(_PREFIX.size)
        flat: list[Any] = [np.ravel(array).view(np.uint8) for array in arrays.values()]
        for chunk in (header, *flat):
            file.write(chunk)
            padding = bytes(-file.tell() % _ALIGNMENT)
            file.write(padding)
            checksum = zlib.crc32(padding, zlib.crc32(chunk, checksum))
        size = file.tell()
        file.seek(0)
        file.write(_PREFIX.pack(_MAGIC, FORMAT, checksum, len(header), size))


def read(path: PathLike) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The JSON and the arrays. They are copied: a map would crash if the file were overwritten."""
    try:
        with Path(path).expanduser().open("rb") as file:
            prefix = file.read(_PREFIX.size)
            if not prefix or not _MAGIC.startswith(prefix[: len(_MAGIC)]):
                raise FileError(f"{path} is not a saved Nearkin model.")
            file.seek(0)
            content = np.fromfile(file, np.uint8)
    except OSError as error:
        raise FileError(f"Cannot open {path}: {error.strerror}.") from error
    if len(prefix) < _PREFIX.size:
        raise FileError(f"{path} is cut off. Copy or save it again.")
    _, version, checksum, header_size, size = _PREFIX.unpack(prefix)
    if version > FORMAT:
        raise FileError(
            f"{path} was saved in format {version} by a newer Nearkin, and this release reads up "
            f"to format {FORMAT}. Upgrade Nearkin."
        )
    if len(content) < size:
        raise FileError(
            f"{path} is cut off: it has {len(content):,} of {size:,} bytes. Copy or save it again."
        )
    damaged = FileError(f"{path} is damaged. Copy or save it again.")
    # Kernels trust their arrays, so every byte is checked first.
    intact = zlib.crc32(content.data[_PREFIX.size :]) == checksum
    if not (intact and version and len(content) == size):
        raise damaged
    start = _PREFIX.size + header_size
    try:
        meta = json.loads(content[_PREFIX.size : start].tobytes())
    except ValueError as error:
        raise damaged from error
    start += -start % _ALIGNMENT
    return meta, {
        name: np.frombuffer(
            content, at["dtype"], math.prod(at["shape"]), start + at["offset"]
        ).reshape(at["shape"])
        for name, at in meta.pop("arrays").items()
    }

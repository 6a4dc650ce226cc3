"""From a file's bytes to blocks of whole lines in UTF-8."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin import progress
from nearkin.data import limits
from nearkin.errors import DataError, FileError, TooLargeError
from nearkin.io.options import option

CHUNK_BYTES = 4 << 20  # At most `limits.LINE_BYTES`, so a line within one chunk is short enough.

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # In order of preference.
_UNSUSPECTED_BYTES = 32 << 20


class Block(NamedTuple):
    """Lines that each end in a line feed."""

    text: bytes
    line: int  # The number of the first.
    last: bool


def chunks(file: io.BufferedReader, size: int, label: str) -> Iterator[bytes]:
    """A file's bytes, unpacked if they are gzipped. `size` is 0 where it is unknown."""
    packed = file.peek(2).startswith(b"\x1f\x8b")
    stream = gzip.GzipFile(fileobj=file) if packed else file
    unpacked = done = 0
    with progress.task(f"Reading {label}", size) as advance:
        while chunk := _read(stream, label):
            unpacked += len(chunk)
            at = file.tell() if size else unpacked
            if max(size, unpacked) > limits.FILE_BYTES:
                raise TooLargeError(f"{label} is past the limit of {limits.FILE_BYTES >> 30} GB.")
            if unpacked > max(_UNSUSPECTED_BYTES, at * limits.PACKING_RATIO):
                raise TooLargeError(
                    f"{label} unpacks to more than the limit of {limits.PACKING_RATIO} times its "
                    "size. If it is a real table, unpack it first."
                )
            advance(at - done)
            done = at
            yield chunk


def _read(stream: io.BufferedIOBase, label: str) -> bytes:
    try:
        return stream.read(CHUNK_BYTES)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(f"{label} is cut off or damaged: {error}.") from error
    except OSError as error:
        raise FileError(f"Cannot read {label}: {error.strerror}.") from error


def count_lines(text: bytes) -> int:
    """The number of line feeds, several times sooner than `bytes.count` finds it."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


def blocks(
    chunks: Iterator[bytes], encoding: str | None, label: str, remarks: list[str]
) -> Iterator[Block]:
    """Decode chunks, make all line ends alike, and cut at them."""
    decoder = _Decoder(encoding, label, remarks)
    rest, line, after_return, chunk = b"", 1, False, next(chunks, b"")
    while chunk:
        following = next(chunks, b"")
        text = decoder.utf8(chunk, following, line)
        if line == 1 and not rest:
            text = text.removeprefix(codecs.BOM_UTF8)
        if b"\r" in text or after_return:
            # A chunk may end between the halves of a CRLF.
            text, after_return = text.removeprefix(b"\n" * after_return), text.endswith(b"\r")
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not following and not (text or rest).endswith(b"\n"):
            text += b"\n"
        if len(rest) + (text.find(b"\n") + 1 or len(text)) > limits.LINE_BYTES + 1:
            raise TooLargeError(
                f"{label}, line {line:,} is longer than the limit of {limits.LINE_BYTES >> 20} MB."
            )
        chunk = following
        if end := text.rfind(b"\n") + 1:
            text, rest = b"".join([rest, memoryview(text)[:end]]), text[end:]
            yield Block(text, line, not following)
            line += count_lines(text)
        else:
            rest += text


class _Decoder:
    """Leaves the encoding open for as long as the bytes are plain ASCII."""

    def __init__(self, encoding: str | None, label: str, remarks: list[str]) -> None:
        self._encoding, self._label, self._remarks = encoding, label, remarks
        self._decoder: codecs.IncrementalDecoder | None = None

    def utf8(self, chunk: bytes, following: bytes, line: int) -> bytes:
        if self._decoder is None:
            if self._encoding is None and chunk.isascii():
                return chunk
            self._encoding = self._encoding or self._detected(_with_whole_end(chunk, following))
            self._decoder = codecs.getincrementaldecoder(self._encoding)()
        try:
            return self._decoder.decode(chunk, not following).encode()
        except UnicodeError as error:
            line += chunk.count(b"\n", 0, getattr(error, "start", 0))
            raise DataError(
                f"{self._label}, line {line:,} is not {codecs.lookup(self._encoding or '').name} "
                f"text. Give the file's encoding with {option('encoding')}."
            ) from error

    def _detected(self, chunk: bytes) -> str:
        from charset_normalizer import from_bytes

        matches = from_bytes(chunk, cp_isolation=_ENCODINGS, threshold=np.inf)
        fitting = {name for match in matches for name in match.could_be_from_charset}
        encoding = next((name for name in _ENCODINGS if name in fitting), None)
        if encoding is None:
            raise DataError(
                f"{self._label} is not text in UTF-8, UTF-16 or Windows-1252. "
                f"Give its encoding with {option('encoding')}."
            )
        if encoding == "cp1252":
            self._remarks.append(
                f"{self._label} is not UTF-8, and was read as Windows-1252. "
                f"If letters look wrong, pass {option('encoding')}."
            )
        return encoding


def _with_whole_end(chunk: bytes, following: bytes) -> bytes:
    """A chunk and the rest of its last line, so that it does not end within a character."""
    end = following.find(b"\n") + 1 or len(following)
    wide = chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return chunk + following[: end + (wide and end % 2)]

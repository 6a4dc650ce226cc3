"""A file's content: as bytes, as text in UTF-8, or as blocks of whole lines."""

import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from nearkin import memory
from nearkin.data import limits
from nearkin.errors import FileError, QuestionError, TooLargeError
from nearkin.io.options import option

CHUNK_BYTES = 4 << 20

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # In order of preference.
_UNSUSPECTED_BYTES = 32 << 20
_DAMAGE = EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile


class Block(NamedTuple):
    """Lines that each end in a line feed."""

    text: bytes
    line: int  # The number of the first.
    last: bool


@dataclass
class ByteCount:
    """The bytes of all files of one input, which the limits apply to together."""

    label: str
    advance: Callable[[float], None]  # Shows progress.
    stored: float = 0
    unpacked: int = 0

    def add(self, stored: float, unpacked: int) -> None:
        self.stored += stored
        self.unpacked += unpacked
        self.advance(stored)
        if self.unpacked > limits.FILE_BYTES:
            raise TooLargeError(f"{self.label} is past the limit of {limits.FILE_BYTES >> 30} GB.")
        if self.unpacked > max(_UNSUSPECTED_BYTES, self.stored * limits.PACKING_RATIO):
            raise TooLargeError(
                f"{self.label} unpacks to more than the limit of {limits.PACKING_RATIO} times its "
                "size. If it is a real table, unpack it first."
            )


@dataclass
class InputFile:
    """An open file, unpacked if it is gzipped. Its content can be taken once, in one form."""

    label: str
    stream: IO[bytes]
    count: ByteCount
    encoding: str | None
    remarks: list[str]
    path: Path | None = None  # Where a library can open it for itself.
    packing: float = 1  # What it takes up in an archive, for each of its bytes.

    def __post_init__(self) -> None:
        self._chunks = self._read()
        self.start = next(self._chunks, b"")

    def _read(self) -> Iterator[bytes]:
        try:
            raw = self.stream
            packed = raw.peek(2).startswith(b"\x1f\x8b")  # type: ignore[attr-defined]
            stream, done = gzip.GzipFile(fileobj=raw) if packed else raw, 0
            self.path = None if packed else self.path
            while chunk := stream.read(CHUNK_BYTES):
                at = raw.tell() if raw.seekable() else done + len(chunk)
                self.count.add((at - done) * self.packing, len(chunk))
                done = at
                yield chunk
        except _DAMAGE as error:
            raise FileError(f"{self.label} is cut off or damaged: {error}.") from error
        except OSError as error:
            raise FileError(f"Cannot read {self.label}: {error.strerror or error}.") from error

    def whole(self) -> bytes:
        """All the bytes, for a format that cannot be read in order."""
        return self.joined(chain([self.start], self._chunks), 2)

    def joined(self, chunks: Iterator[bytes], swelling: int) -> bytes:
        """Chunks in one piece, if that fits in memory once it swells so many times."""
        content = io.BytesIO()
        for chunk in chunks:
            if content.write(chunk) and content.tell() > limits.WORKBOOK_BYTES:
                raise too_large(self.label)
            memory.require(content.tell() * swelling, f"Reading {self.label}", "Save it as CSV.")
        return content.getvalue()

    @cached_property
    def text_start(self) -> bytes:
        """The first chunk of the text."""
        self._texts = filter(None, self._decoded())
        return next(self._texts, b"").removeprefix(codecs.BOM_UTF8)

    def texts(self) -> Iterator[bytes]:
        """The text in chunks."""
        return chain([self.text_start], self._texts)

    def _decoded(self) -> Iterator[bytes]:
        decoder, line = None, 1
        for chunk, following in with_next(chain([self.start], self._chunks)):
            if decoder is None and self.encoding is None and chunk.isascii():
                text = chunk  # ASCII says nothing about the encoding of the rest.
            else:
                self.encoding = self.encoding or self._detected(chunk + _line_end(following))
                decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                try:
                    text = decoder.decode(chunk, not following).encode()
                except UnicodeError as error:
                    line += chunk.count(b"\n", 0, getattr(error, "start", 0))
                    name = codecs.lookup(self.encoding).name
                    raise _undecodable(f"{self.label}, line {line:,} is not {name} text") from error
            line += count_lines(text) if following else 0
            yield text

    def _detected(self, text: bytes) -> str:
        from charset_normalizer import from_bytes

        # The padding completes the last line feed of UTF-16.
        matches = from_bytes(text + b"\0" * (len(text) % 2), cp_isolation=_ENCODINGS, threshold=1e9)
        fitting = [name for match in matches for name in match.could_be_from_charset]
        if not fitting:
            raise _undecodable(f"{self.label} is not text in UTF-8, UTF-16 or Windows-1252")
        if (encoding := min(fitting, key=_ENCODINGS.index)) == "cp1252":
            self.remarks.append(
                f"{self.label} is not UTF-8, and was read as Windows-1252. "
                f"If letters look wrong, pass {option('encoding')}."
            )
        return encoding

    def blocks(self) -> Iterator[Block]:
        """The text with all line ends alike, and cut at them."""
        rest, line, after_return = b"", 1, False
        for text, following in with_next(self.texts()):
            if b"\r" in text or after_return:
                # A chunk may end between the halves of a CRLF.
                text, after_return = text.removeprefix(b"\n" * after_return), text.endswith(b"\r")
                text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if not following and not (text or rest).endswith(b"\n"):
                text += b"\n"
            if len(rest) + (text.find(b"\n") + 1 or len(text)) > limits.LINE_BYTES + 1:
                raise TooLargeError(
                    f"{self.label}, line {line:,} is longer than the limit of "
                    f"{limits.LINE_BYTES >> 20} MB."
                )
            if end := text.rfind(b"\n") + 1:
                text, rest = b"".join([rest, memoryview(text)[:end]]), text[end:]
                yield Block(text, line, not following)
                line += count_lines(text) if following else 0
            else:
                rest += text


def with_next(chunks: Iterator[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk with the one after it, which is empty at the end."""
    chunk = next(chunks, b"")
    while chunk:
        following = next(chunks, b"")
        yield chunk, following
        chunk = following


def _line_end(text: bytes) -> bytes:
    return text[: text.find(b"\n") + 1 or None]


def _undecodable(fault: str) -> QuestionError:
    return QuestionError(
        f"{fault}. Give its encoding with {option('encoding')}.",
        encoding=["latin-1", "cp1250", "cp1251", "gb18030", "shift_jis"],
    )


def too_large(label: str) -> TooLargeError:
    return TooLargeError(
        f"{label} unpacks to more than the limit of {limits.WORKBOOK_BYTES >> 30} GB for a file "
        "that is held in memory whole. Unpack it, or save it as CSV."
    )


def count_lines(text: bytes) -> int:
    """The number of line feeds, several times sooner than `bytes.count` finds it."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))

"""Quotes in delimited text: making them regular, and finding what lies outside them."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from nearkin.data import limits
from nearkin.errors import DataError
from nearkin.io.formats.streams import Block, count_lines

_QUOTE, _NEWLINE = b'"\n'
_INSIDE = rb'(?:[^"]++|"")*+'


def outside_quotes(text: bytes, character: bytes) -> NDArray[np.intp]:
    """The positions of a character, other than within regular quotes."""
    codes = np.frombuffer(text, np.uint8)
    found = np.flatnonzero(codes == ord(character))
    return np.compress(np.flatnonzero(codes == _QUOTE).searchsorted(found) % 2 == 0, found)


def regular(blocks: Iterator[Block], separator: bytes, label: str) -> Iterator[Block]:
    """Blocks of whole rows, in which any cell with a quote is quoted as RFC 4180 has it."""
    open_row = b""
    for text, line, last in blocks:
        if open_row:
            text, line, open_row = open_row + text, line - count_lines(open_row), b""
        if b'"' in text and not _is_regular(text, separator):
            text = _requoted(text, separator, line, label)
        if b'"' in text and np.count_nonzero(np.frombuffer(text, np.uint8) == _QUOTE) % 2:
            end = outside_quotes(text, b"\n").max(initial=-1) + 1
            text, open_row = text[:end], text[end:]
            if last or len(open_row) > limits.LINE_BYTES:
                text += _requoted(open_row, separator, line + count_lines(text), label, True)
                open_row = b""
        if text:
            yield Block(text, line, last)


def _unclosed(label: str, line: int) -> DataError:
    return DataError(
        f"{label}, line {line:,}: a quote opens a cell and does not close it. "
        'Close it, or write a quote that belongs to the text as "" within a quoted cell.'
    )


def _is_regular(text: bytes, separator: bytes) -> bool:
    codes = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(codes == _QUOTE)
    borders = np.zeros(256, np.bool_)
    borders[[_QUOTE, _NEWLINE, ord(separator)]] = True
    # Before the first byte comes the last, which is a line feed.
    return bool(borders[codes[quotes[::2] - 1]].all() and borders[codes[quotes[1::2] + 1]].all())


def _requoted(text: bytes, separator: bytes, line: int, label: str, final: bool = False) -> bytes:
    """Mend spaces around quotes, backslashes before them and quotes within plain cells.

    Unless the text is `final`, its last quoted cell may be left open, for the next block to close.
    """
    ends, spaces = re.escape(separator) + rb"\n", b"" if separator == b" " else rb" *+"
    forms = (
        rb'%s(?P<quoted>"%s")%s(?=[%s])' % (spaces, _INSIDE, spaces, ends),
        rb'%s"(?P<escaped>(?:[^"\\\n]++|\\.)*+)"%s(?=[%s])' % (spaces, spaces, ends),
        rb'%s(?P<open>"%s%s)' % (spaces, _INSIDE, rb"(?!)" if final else rb"\Z"),
        rb'(?P<plain>[^"%s]*+"[^%s]*+)' % (ends, ends),
    )

    def mended(match: re.Match[bytes]) -> bytes:
        if whole := match["quoted"] or match["open"]:
            return whole
        if match["escaped"] is not None:
            return _in_quotes(re.sub(rb'\\(["\\])', rb"\1", match["escaped"]))
        # Files with tabs are often written without quoting, so there a lone quote is text.
        if separator != b"\t" and match["plain"].lstrip().rfind(b'"') == 0:
            raise _unclosed(label, line + text.count(b"\n", 0, match.start()))
        return _in_quotes(match["plain"])

    return re.sub(rb"(?<![^%s])(?:%s)" % (ends, b"|".join(forms)), mended, text)


def _in_quotes(cell: bytes) -> bytes:
    return b'"' + cell.replace(b'"', b'""') + b'"'


def split(text: bytes, separator: bytes, quoting: bool) -> Iterator[tuple[list[str], int]]:
    """Each row's trimmed cells, and the position at which the row ends."""
    quoted = rb'"(%s)"|' % _INSIDE if quoting else b"(?!)()|"
    ends = re.escape(separator) + rb"\n"
    cells = []
    for match in re.finditer(rb"(?:%s([^%s]*+))([%s])" % (quoted, ends, ends), text):
        cell = match[2] if match[1] is None else match[1].replace(b'""', b'"')
        cells.append(cell.decode().strip())
        if match[3] == b"\n":
            yield cells, match.end()
            cells = []

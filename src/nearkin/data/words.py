"""The words of titles, as search and likeness compare them."""

import re
import unicodedata

import polars as pl

_MARKS = re.compile(r"[\u0300-\u036f'’`]")  # Accents and apostrophes.
_GAPS = re.compile(r"[\0-\t\v-\x1f!-/:-@\[-`{-\xbf\u2000-\u2bff\u3000-\u3003\u3008-\u3011\u30fb]+")
_IDEOGRAPHS = re.compile(r"([\u3400-\u9fff])")  # These are written without spaces.


def folded(text: str) -> str:
    """Words parted by spaces, without case, accents or punctuation. Lines stay lines."""
    text = text.replace("&", " and ")
    if not text.isascii():
        text = _IDEOGRAPHS.sub(r" \1 ", unicodedata.normalize("NFKD", text))
    return _GAPS.sub(" ", _MARKS.sub("", text.casefold()))


def as_lines(texts: pl.Series) -> str:
    """A line for each text, since Python's string functions are quick only on long strings."""
    lines: str = texts.fill_null("").str.replace_all("\n", " ", literal=True).str.join("\n").item()
    return lines


def words_of(texts: pl.Series) -> pl.DataFrame:
    """A `row` and a `word` for each word of each text, in order."""
    lines = pl.Series([folded(as_lines(texts))]).str.split("\n").explode().head(len(texts))
    words = lines.str.split(" ").to_frame("word").with_row_index("row").explode("word")
    return words.filter(pl.col("word") != "")

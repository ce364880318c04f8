"""Finding phrases in a cell, by steps that a database and a spreadsheet can take too.

A cell is lower-cased, its punctuation becomes spaces, runs of spaces become one, and a space is put
at each end. A phrase is then a plain substring: " late " is a word, " not late " two, and " late"
any word that starts so. In a cell of options, their separator takes the place of that space.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np
import polars as pl

from glassfit.core.arrays import Ints

Cells = TypeVar("Cells", pl.Series, pl.Expr)

KEPT_COLUMNS = 64  # whose levels stay ready from one slice of a table to the next
PUNCTUATION = "\t\n\r\xa0!\"'()*,-./:;?[]_’“”…、。，！？،।"
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"


def normalized(cells: Cells, separator: str = "") -> Cells:
    """A blank is an empty text."""
    text = (
        cells.cast(pl.String).fill_null("").str.to_lowercase().str.replace_all("ς", "σ")
    )  # one letter, two forms
    if not separator:
        text = text.str.replace_many(list(PUNCTUATION), [" "] * len(PUNCTUATION))
    text = (separator or " ") + text + (separator or " ")
    text = text.str.replace_all(" {2,}", " ")
    for padded in (f" {separator}", f"{separator} ") if separator else ():
        text = text.str.replace_all(padded, separator, literal=True)
    return text


def occurrences(text: pl.Series, phrases: Sequence[str]) -> tuple[Ints, Ints]:
    """Return the places of each normalized cell and each phrase that it holds, in order."""
    found = text.str.extract_many(list(phrases), overlapping=True)
    which = found.explode(empty_as_null=False).cast(enum_of(tuple(phrases))).to_physical()
    starts = np.repeat(np.arange(len(text)) * len(phrases), found.list.len().to_numpy())
    pairs = np.sort(starts + which.to_numpy())
    return np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(phrases))


@lru_cache(maxsize=KEPT_COLUMNS)
def enum_of(levels: tuple[str, ...]) -> pl.Enum:
    return pl.Enum(levels)

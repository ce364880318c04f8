"""Finding phrases in a cell, by steps that a database and a spreadsheet can take too.

A cell is lower-cased, its punctuation becomes spaces, runs of spaces become one, and a space is put
at each end. A phrase is then a plain substring: " late " is a word, " not late " two, and " late"
any word that starts so. In a cell of options, their separator takes the place of that space.
"""

from collections.abc import Sequence
from typing import TypeVar

import polars as pl

from glassfit.core.arrays import Ints

Cells = TypeVar("Cells", pl.Series, pl.Expr)

PUNCTUATION = "\t\n\r\xa0!\"'()*,-./:;?[]_’“”…、。，！？،।"
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"


def normalized(cells: Cells, separator: str = "") -> Cells:
    """A blank is an empty text."""
    text = cells.fill_null("").str.to_lowercase().str.replace_all("ς", "σ")  # one letter, two forms
    if not separator:
        text = text.str.replace_many(list(PUNCTUATION), [" "] * len(PUNCTUATION))
    text = (separator or " ") + text + (separator or " ")
    text = text.str.replace_all(" {2,}", " ")
    for padded in (f" {separator}", f"{separator} ") if separator else ():
        text = text.str.replace_all(padded, separator, literal=True)
    return text


def occurrences(text: pl.Series, phrases: Sequence[str]) -> tuple[Ints, Ints]:
    """Return the places of each normalized cell and each phrase that it holds, in order."""
    found = text.to_frame("text").select(
        pl.col("text").str.extract_many(list(phrases), overlapping=True).list.unique()
    )
    pairs = found.with_row_index("row").explode("text").drop_nulls()
    places = pairs.select("row", pl.col("text").cast(pl.Enum(phrases)).to_physical())
    rows, which = places.cast(pl.Int64).sort("row", "text").to_numpy().T
    return rows, which

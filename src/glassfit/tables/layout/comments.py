"""Comments among a table's rows, and rows that were commented out."""

import re
from collections.abc import Collection, Iterable, Sequence

import polars as pl

from glassfit.core.diagnostics import shortened
from glassfit.tables.cells import Cells, as_text, has_any, trimmed

_SPREADSHEET_ERROR = r"^#(N/A|[A-Z/0]+[!?]|#+)$"
_MARK = r"(#+|//|%+|;+|--+|\*\*+)"
_MARKED = rf"^\s*{_MARK}"
_REMARK = re.compile(r"(?!#N/A$|#[A-Z/0]+[!?]$)(#|//|%|;).*[^\W\d]")
_COMPARED_ROWS = 1000
_RARE_SHARE = 0.1  # of the rows; more names that start with # are likelier to be tags


def markers_of(cells: Iterable[str]) -> set[str]:
    """What starts a comment in this file, as shown by those of the cells that are remarks."""
    return {found[1] for cell in cells if (found := _REMARK.match(cell))}


def commented_out(first: pl.Series, markers: Collection[str]) -> pl.Series:
    """Which of a first column's cells are like its others, but for a comment's marker in front."""
    prefix = f"^(?:{'|'.join(markers)})+ *"
    marked = first.str.contains(prefix).fill_null(False) & bool(markers)
    if not 0 < 2 * marked.sum() < first.count():
        return marked & False
    is_rare = marked.sum() <= _RARE_SHARE * first.count()
    usual = _shapes(first.filter(~marked).drop_nulls().head(_COMPARED_ROWS), any_word=is_rare)
    own = _shapes(first.filter(marked).str.replace(prefix, ""), any_word=is_rare)
    return marked.clone().scatter(marked.arg_true(), own.is_in(usual.implode()))


def _shapes(text: pl.Series, *, any_word: bool) -> pl.Series:
    """Write each number as 9, so that S12 is like S7, and -5.5 like 20."""
    shapes = text.str.strip_chars().str.replace_all(r"^-?\d[\d.,]*|\d+", "9")
    return shapes.str.replace_all(r"\pL[\pL ]*", "a") if any_word else shapes


def without_comments(cells: Cells, valued: Sequence[int], markers: Collection[str]) -> Cells:
    """`# restarted` is a comment. #ff0000 and #12 are not, unless the file has other comments."""
    first = cells.frame.to_series()
    if first.dtype != pl.String or not has_any(cells.text(first).words, _MARKED):
        return cells
    marked = first.str.contains(_MARKED)
    rows = cells.where(marked.fill_null(False) & ~first.str.contains(_SPREADSHEET_ERROR))
    text = pl.DataFrame([trimmed(as_text(column)) for column in rows.frame])
    is_remark = _are_remarks(text, valued)
    if 2 * (int(marked.sum()) - int(is_remark.sum())) > first.count():
        return cells
    markers = {*markers, *markers_of(text.to_series().filter(is_remark))}
    is_remark = cells.lines.is_in(rows.lines.filter(is_remark).implode())
    is_comment = is_remark | commented_out(first.set(is_remark, None), markers)
    example = shortened(first.filter(is_comment).first())
    why = f', as comments: "{example}"'
    return cells.leaving_out(cells.lines.filter(is_comment), "comment_rows", why)


def _are_remarks(text: pl.DataFrame, valued: Sequence[int]) -> pl.Series:
    """Which of these rows, all of which start with a marker, hold words in place of values."""
    first = text.to_series()
    filled = text.select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    spaced = first.str.contains(f"^{_MARK} ")
    worded = first.str.contains(r"^#|\pL")  # -- and *** are gaps
    if not valued:
        return worded & spaced & (filled < text.width)
    numeric = [text[:, p].str.contains(r"^\W{0,2}\d") for p in valued if p < text.width]
    has_values = pl.DataFrame(numeric).select(pl.any_horizontal(pl.all())).to_series()
    is_remark = ~has_values.fill_null(False) & (spaced | (filled == 1))
    return worded & (is_remark | (spaced & (0 in valued) & ~first.str.contains(r"^# \d+$")))

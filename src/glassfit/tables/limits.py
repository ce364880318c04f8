"""The stated limits on a table. Below them, time and memory grow linearly with the file."""

import polars as pl

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option

MAX_COLUMNS = 20_000
MAX_CELL_LENGTH = 1_000_000
MAX_UNPACKED_BYTES = 2 * 10**9
MAX_EXPANSION = 250  # tables pack some tenfold, and a run of one byte a thousandfold
FREE_EXPANSION_BYTES = 10**8
MAX_BLANK_CELLS = 50_000_000  # cells that take memory, but no room in the file


def check_shape(name: str, rows: int, columns: int, written: int | None = None) -> None:
    """Refuse a table that is too wide, or far larger than the `written` cells of its file."""
    if columns > MAX_COLUMNS:
        raise GlassfitError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Keep the columns "
            f"that you need, or check {option.separator}."
        )
    if written is not None and rows * columns - written > MAX_BLANK_CELLS:
        raise GlassfitError(
            f"{name} spans {rows:,} rows and {columns:,} columns, nearly all blank, and the limit "
            f"is {MAX_BLANK_CELLS:,} blank cells. Delete the stray cells outside the table."
        )


def check_cell_lengths(name: str, frame: pl.DataFrame, lines: pl.Series) -> None:
    for longest in frame.select(pl.col(pl.String).str.len_bytes().max()):
        if (longest.item() or 0) > MAX_CELL_LENGTH:  # bytes are quicker to count than characters
            too_long = lines.filter(frame[longest.name].str.len_chars() > MAX_CELL_LENGTH)
            if len(too_long):
                raise long_cell(name, too_long[0])


def long_cell(name: str, line: int) -> GlassfitError:
    return GlassfitError(
        f"Row {line} of {name} has a cell past the limit of {MAX_CELL_LENGTH:,} characters. "
        "Shorten it, or look there for a quote that is never closed."
    )


def damaged(name: object) -> GlassfitError:
    return GlassfitError(f"{name} is damaged or cut short. Save or fetch it again.")


def long_row(name: str) -> GlassfitError:
    return GlassfitError(f"{name} has a line of many megabytes. Save it with a row on each line.")


def check_unpacked(name: str, packed: int, unpacked: int, *, in_memory: bool = True) -> None:
    limit = max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed)
    if in_memory:
        limit = min(limit, MAX_UNPACKED_BYTES)
    if unpacked > limit:
        raise GlassfitError(
            f"{name} unpacks to more than {limit // 10**6:,} MB, the limit for a file of its size. "
            "Save the table as plain CSV or as Parquet."
        )

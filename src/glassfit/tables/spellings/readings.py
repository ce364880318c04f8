"""Cells that two conventions read differently, such as 1,234 and 01/02/2024."""

import polars as pl


class Readings:
    """Trimmed cells, valued `under` each of two conventions."""

    def __init__(self, under: dict[str, pl.Series]) -> None:
        first, second = under.values()
        self.under = under
        self.readable = first.is_not_null() | second.is_not_null()
        self.ambiguous = (first != second).fill_null(False)
        tied = first.count() == second.count()
        self.likelier = None if tied else max(under, key=lambda way: under[way].count())

"""Months, quarters and weeks, such as 2024 Q1. Each stands for its first day."""

import polars as pl

# The forms that the reader takes for dates, in strftime's codes.
FORMS = (
    *("%Y-%m", "%Y/%m", "%YM%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%Y %b", "%Y-%b"),
    *("%Y Q%q", "%Y-Q%q", "%YQ%q", "Q%q %Y", "Q%q-%Y"),
)
# These could as well be numbers or labels, so they are read only in a column known to hold times.
# Each has its shape, and the same with its parts joined by "/".
AMBIGUOUS_FORMS = {
    "%Y%m": (r"^((?:1[89]|2[01])\d\d)(0[1-9]|1[0-2])$", "$1/$2"),
    "%Y.%m": (r"^(\d{4})\.(0[1-9]|1[0-2])$", "$1/$2"),
    "%Y%m%d": (r"^((?:1[89]|2[01])\d\d)(\d\d)(\d\d)$", "$1/$2/$3"),
    "%G-W%V": (r"^(\d{4})[- ]?[Ww](\d\d?)$", "$1/w$2/1"),
}
_TO_FIRST_DAY = {
    r"^(\d{4})m(\d\d)$": "$1/$2",
    r"^q([1-4])/?(\d{4})$": "${2}q$1",
    **{rf"^(\d{{4}})/?q{n + 1}$": f"${{1}}/{3 * n + 1:02}" for n in range(4)},
    r"^([a-z]+|\d\d)/(\d{4})$": "$2/$1/1",
    r"^\d{4}/(\d\d|[a-z]+)$": "$0/1",
}


def first_days(tidy: pl.Series) -> pl.Series:
    """Write each period as its first day. The cells are in lower case, with "/" between parts."""
    for pattern, replacement in _TO_FIRST_DAY.items():
        tidy = tidy.str.replace(pattern, replacement)
    return tidy


def tidied(text: pl.Series, form: str) -> pl.Series:
    """Put "/" between the parts of the cells that have an ambiguous form. Others become null."""
    shape, replacement = AMBIGUOUS_FORMS[form]
    if form == "%Y.%m":  # a spreadsheet shows October as 2024.1
        text = text.str.replace(r"\.1$", ".10")
    return text.set(~text.str.contains(shape).fill_null(True), None).str.replace(shape, replacement)

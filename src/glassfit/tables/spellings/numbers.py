"""Numbers as people write them: 1,234.5 and 1.234,5, $5, 12 %, 3 kg, (40) and 40-."""

import math

import polars as pl

from glassfit.tables.spellings.readings import Readings

_CURRENCY = (
    r"[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|BRL|SEK|NOK|DKK|PLN|Rs\.?|kr\.?|zł|Kč"
)
_PARTS = (
    rf"^(?<open>\()? ?(?<sign>[-+])? ?(?<before>{_CURRENCY})? ?(?<inner>[-+(])? ?"
    r"(?<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][-+]?[0-9]+)?)(?<trailing>-)? ?"
    rf"(?<after>{_CURRENCY}|%|[\p{{L}}°][\p{{L}}°/.]{{0,11}}[23]?)?(?<close>\))?$"
)
# Currency and percent signs may be left off some cells. A word, as in 5k, may not.
SYMBOL = rf"^(?:{_CURRENCY}|%)$"
_ORDINAL = r"^(?i:st|nd|rd|th)$"
_BEYOND_WORDS = r"[0-9[:^ascii:]]"
OTHER_MARK = {".": ",", ",": "."}


class Spellings(Readings):
    """Trimmed cells, taken apart and valued under either decimal mark."""

    def __init__(self, text: pl.Series) -> None:
        parts = _parts(text.rename("text"))
        self.digits, self.units = parts["digits"], parts["unit"]
        super().__init__({mark: parts.select(_value(mark)).to_series() for mark in ".,"})

    def values(self, decimal: str) -> pl.Series:
        """A stray 2,5 among 1.5 and 3.5 can only mean one thing."""
        return self.under[decimal].fill_null(self.under[OTHER_MARK[decimal]])


def _value(decimal: str) -> pl.Expr:
    digits, thousands = pl.col("digits"), OTHER_MARK[decimal]
    western = rf"[1-9]\d{{0,2}}(?:[{thousands}' ]\d{{3}})+"
    indian = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    whole = rf"(?:\d+|{western}|{indian})"
    # The digits are ASCII by now, and without Unicode the pattern compiles much faster.
    grammar = rf"(?-u)^(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?$"
    bare = digits.str.replace_many([thousands, "'", " ", decimal], ["", "", "", "."])
    value = bare.cast(pl.Float64, strict=False) * pl.when("negative").then(-1.0).otherwise(1.0)
    return pl.when(digits.str.contains(grammar) & value.is_finite()).then(value)


def _parts(text: pl.Series) -> pl.DataFrame:
    if text.str.contains(r"^-?[0-9.,]+$").all():  # far quicker than a pattern with groups
        return text.to_frame().select(
            digits=pl.col("text").str.strip_prefix("-"),
            negative=pl.col("text").str.starts_with("-"),
            unit=pl.lit(None, pl.String),
        )
    plain = text.str.normalize("NFKC").str.replace_many(["−", "–", "’"], ["-", "-", "'"])
    opened = pl.col("open").is_not_null() | pl.col("inner").eq_missing("(")
    minus = pl.any_horizontal(pl.col("sign", "inner", "trailing").eq_missing("-"))
    ordinal = pl.col("after").str.contains(_ORDINAL).fill_null(False)
    hyphenated = pl.col("trailing").is_not_null() & ~pl.col("after").str.contains(SYMBOL)
    sound = (opened == pl.col("close").is_not_null()) & ~ordinal & ~hyphenated.fill_null(False)
    return (
        plain.str.extract_groups(_PARTS)
        .struct.unnest()
        .select(
            digits=pl.when(sound).then("digits"),
            negative=opened | minus,
            unit=pl.when(sound).then(pl.coalesce("after", "before")),
        )
    )


def loosely(text: pl.Series) -> pl.Series:
    """A column's values, for checks that need no certainty."""
    values = text.cast(pl.Float64, strict=False)
    if math.isfinite(values.sum()) and (
        values.count() == text.count()
        or not text.filter(values.is_null()).str.contains(_BEYOND_WORDS).any()  # such as NA
    ):
        return values
    found = Spellings(text.str.strip_chars())
    return found.values(found.likelier or ".")


def clock_hours(text: pl.Series) -> pl.Series:
    """Read a time of day as hours: both 18:30 and 6:30 PM are 18.5."""
    parts = text.str.extract_groups(
        r"^(?<h>[0-9]{1,3}):(?<m>[0-5]\d)(?::(?<s>[0-5]\d(?:\.\d+)?))?\s?(?i:(?<half>[ap])\.?m\.?)?$"
    ).struct.unnest()
    hour, minute, second = (pl.col(name).cast(pl.Float64) for name in "hms")
    afternoon = pl.col("half").str.to_lowercase() == "p"
    hour = (
        pl.when(afternoon.is_null()).then(hour).otherwise(hour % 12 + 12 * afternoon.cast(pl.Int8))
    )
    return parts.select(hour + minute / 60 + second.fill_null(0) / 3600).to_series()

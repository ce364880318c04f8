"""What people write around a number to qualify it: <0.3, 143.9#, 350K, 12.50 DR, 2200 p."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class Mark:
    pattern: str  # of a whole cell, with the groups `number`, `mark`, and perhaps `rest`
    reading: str  # for a finding
    factors: Mapping[str, float] = field(default_factory=dict)  # by the mark, in lower case

    def found(self, text: pl.Series) -> pl.Series:
        """Each cell's mark, or null."""
        return text.str.extract_groups(self.pattern).struct["mark"].str.to_lowercase()

    def removed(self, text: pl.Series) -> pl.Series:
        return text.str.replace(self.pattern, "${number}${rest}")

    def factor(self, text: pl.Series) -> pl.Series:
        factors = dict(self.factors)
        return self.found(text).replace_strict(factors, default=1.0, return_dtype=pl.Float64)


_POWERS = {"k": 1e3, "m": 1e6, "mn": 1e6, "mio": 1e6, "b": 1e9, "bn": 1e9, "t": 1e12, "tn": 1e12}
_POWERS |= {"thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}

# Statistics offices put a status after a figure: p for provisional, b for a break in the series.
# The letters that are mostly units or magnitudes (g, h, k, l, m, t, w) are not among them.
_LETTER = "[a-fijnopqrsuvxyzA-FOPRSUX]"
FLAG = rf"(?:{_LETTER}(?:, ?{_LETTER})*|[bcdefinprsu]{{2,4}}|[a-z]{{0,4}}@[A-Z])"
# A laboratory marks a result as high, low or normal. These may be units too: L is also litres.
HIGH, LOW = "(?:HH?|CH|HI|(?i:high))[*!]?", "(?:LL?|CL|LO|(?i:low))[*!]?"
LAB_FLAG = f"(?:{HIGH}|{LOW}|N)"

# From the outside in, which is the order in which they are taken off.
MARKS = {
    "footnotes": Mark(
        r"^(?<number>.*?[0-9%]) ?"
        rf"(?<mark>[#*†‡§↑↓¹²³⁰⁴-⁹]+|\[\w{{1,2}}\]|\((?:[a-zEPR]|{HIGH}|{LOW})\))$",
        "without their footnote marks",
    ),
    "estimates": Mark(r"^(?<mark>[~≈]|ca?\.|approx\.?) ?(?<number>.*\d.*)$", "as if exact"),
    "limits": Mark(r"^(?<mark>[<>]=?|[≤≥]) ?(?<number>.*\d.*)$", "at their limit"),
    "debits": Mark(
        r"^(?<number>.*[0-9\p{Sc}]) ?(?<mark>(?i:cr|dr))\.?$",
        "with CR as positive and DR as negative",
        {"dr": -1.0},
    ),
    "credits": Mark(
        r"^(?<number>.*[0-9\p{Sc}]) ?(?<mark>CR|DR)\.?$", "with CR as negative", {"cr": -1.0}
    ),
    "magnitudes": Mark(
        rf"^(?<number>.*[0-9]) ?(?<mark>(?i:{'|'.join(_POWERS)}))\.?(?<rest> ?\p{{Sc}}|\))?$",
        "with K as thousands, M as millions and so on",
        _POWERS,
    ),
    "flags": Mark(
        rf"^(?<number>.*[0-9%])\s+(?<mark>{FLAG}|{LAB_FLAG})$", "without their status letters"
    ),
    "letters": Mark(
        rf"^(?<number>.*[0-9%])(?<mark>{_LETTER}(?:,{_LETTER})*|{HIGH}|{LOW})$",
        "without their footnote letters",
    ),
}

"""Which spellings are one category: "Rome" and "rome ", yes and Y, 1 and 1.0."""

from collections.abc import Collection, Sequence

import polars as pl

from glassfit.tables.cells import NEVER_A_LEVEL, SELDOM_A_LEVEL, is_any_of, nulled
from glassfit.tables.spellings.numbers import clock_hours

YES = ("yes", "y", "true", "1", "ja", "oui", "sí", "wahr", "vrai")
_NO = ("no", "n", "false", "0", "nein", "non", "falsch", "faux")
_ANSWERS = dict.fromkeys([*YES, "t"], "1") | dict.fromkeys([*_NO, "f"], "0")


def keys(text: pl.Series) -> pl.Series:
    """What is left of each trimmed spelling without its case, its spacing and a final period."""
    plain = pl.lit(text).str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    plain = plain.str.replace_many(["’", "–"], ["'", "-"])  # as a word processor writes them
    return pl.select(plain.str.replace(r"^(-?\d+)\.0+$|^(.*\pL)\.$", "$1$2")).to_series()


def answers(text: pl.Series) -> pl.Series:
    """ "1" for a way to say yes, "0" for no, and null for all else."""
    return keys(text).replace_strict(_ANSWERS, default=None, return_dtype=pl.String)


def is_yes_or_no(text: pl.Series) -> bool:
    if not 0 < len(spellings := text.drop_nulls()) <= 40:
        return False
    found = set(keys(spellings))
    are_initials = found & {"t", "f"} and found & {"y", "n"} and len(found) < 4  # such as T, F, N
    return found <= _ANSWERS.keys() and not are_initials


def mean_missing(text: pl.Series, among_numbers: Collection[str]) -> pl.Series:
    """Which spellings mean missing. NA does if the file's numbers use it, but not beside EU."""
    suspect = is_any_of(text, NEVER_A_LEVEL | SELDOM_A_LEVEL)
    if not suspect.any() or (others := text.filter(~suspect)).is_empty() or is_yes_or_no(others):
        return suspect
    as_numbers = suspect & text.is_in(list(among_numbers))
    if 2 * others.str.contains(r"^[A-Z]{2,5}$").sum() > len(others):
        as_numbers &= ~text.str.contains(r"^[A-Z]{2}$")
    return as_numbers | is_any_of(text, NEVER_A_LEVEL)


def looked_up(keys: pl.Series, known: pl.Series, values: pl.Series) -> pl.Series:
    """The value at each key's place among the `known` ones, or else null."""
    return keys.replace_strict(known, values, default=None, return_dtype=values.dtype)


def merged(
    text: pl.Series, counts: pl.Series, apart: Collection[str] | pl.Series = ()
) -> tuple[pl.Series, tuple[str, ...]]:
    """Each spelling's level, which is its commonest variant; and the levels, commonest first.

    The spellings in `apart` are levels of their own.
    """
    key = answers(text) if is_yes_or_no(text) else keys(text)
    if key.drop_nulls().n_unique() == 1 and text.drop_nulls().n_unique() == 3:
        key = text  # case is all that tells the genotypes AA, Aa and aa apart
    if len(apart):
        key = ("=" + text).zip_with(text.is_in(list(apart)).fill_null(False), key)
    spelled = pl.DataFrame({"text": text, "key": key, "count": counts}).with_columns(
        uses=pl.col("count").sum().over("text")
    )
    levels = (
        spelled.drop_nulls()
        .sort("uses", "text", descending=[True, False])
        .group_by("key")
        .agg(pl.col("text").first(), pl.col("count").sum())
        .sort("count", "text", descending=[True, False])
    )
    return looked_up(key, levels["key"], levels["text"]), tuple(levels["text"])


def matched(text: pl.Series, levels: Sequence[str]) -> pl.Series:
    """The stored level for each spelling, by ever looser keys; else the spelling itself."""
    known = pl.Series(levels, dtype=pl.String)
    found = nulled(text, ~text.is_in(known.implode()))
    for key in (keys, _loose_keys, *([answers] if is_yes_or_no(known) else [])):
        if found.count() == text.count():
            return found
        table = pl.DataFrame({"key": key(known), "level": known})
        table = table.unique("key", keep="none").drop_nulls()
        found = found.fill_null(looked_up(key(text), table["key"], table["level"]))
    return found.fill_null(nulled(text, is_any_of(text, NEVER_A_LEVEL | SELDOM_A_LEVEL)))


def without(text: pl.Series, codes: Sequence[str]) -> pl.Series:
    """Null in place of these codes for missing, however they are spelled."""
    if not codes:
        return text
    return nulled(text, keys(text).is_in(keys(pl.Series(codes, dtype=pl.String)).implode()))


def _loose_keys(text: pl.Series) -> pl.Series:
    """A spreadsheet turns the code 007 into 7, 1.50 into 1,5, and 8:00 into 08:00:00."""
    bare = keys(text).str.replace_all(" ", "", literal=True)
    number = bare.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    number = number.fill_null(clock_hours(text))
    exact = (number.abs() < 2**53).fill_null(False)
    return number.cast(pl.String).zip_with(exact, bare)

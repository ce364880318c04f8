"""Which spellings are one category: "Rome" and "rome ", yes and Y, 1 and 1.0."""

import re
from collections.abc import Collection, Sequence

import polars as pl

from glassfit.tables.cells import NEVER_A_LEVEL, SELDOM_A_LEVEL, nulled
from glassfit.tables.columns.numbers import clock_hours

_ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "t", "1", "ja", "oui", "sí", "wahr", "vrai"], "1"),
    **dict.fromkeys(["no", "n", "false", "f", "0", "nein", "non", "falsch", "faux"], "0"),
}


def keys(text: pl.Series) -> pl.Series:
    """What is left of each trimmed spelling without its case, its spacing and a final period."""
    plain = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ")
    return plain.str.replace(r"^(-?\d+)\.0+$|^(.*\pL)\.$", "$1$2")


def answers(text: pl.Series) -> pl.Series:
    """ "1" for a way to say yes, "0" for no, and null for all else."""
    return keys(text).replace_strict(_ANSWERS, default=None, return_dtype=pl.String)


def is_yes_or_no(text: pl.Series) -> bool:
    if not 0 < len(spellings := text.drop_nulls()) <= 40:
        return False
    found = set(keys(spellings))
    are_initials = found & {"t", "f"} and found & {"y", "n"} and len(found) < 4  # such as T, F, N
    return found <= _ANSWERS.keys() and not are_initials


def missing_words(text: pl.Series, among_numbers: Collection[str]) -> list[str]:
    """The spellings that mean missing. NA does if the file's numbers use it, but not beside EU."""
    suspect = text.str.to_lowercase().is_in(sorted(NEVER_A_LEVEL | SELDOM_A_LEVEL))
    suspects, others = text.filter(suspect), text.filter(~suspect)
    if suspects.is_empty() or others.is_empty() or is_yes_or_no(others):
        return suspects.to_list()
    are_codes = 2 * others.str.contains(r"^[A-Z]{2,5}$").sum() > len(others)
    return [
        word
        for word in suspects
        if word.lower() in NEVER_A_LEVEL
        or (word in among_numbers and not (are_codes and re.fullmatch("[A-Z]{2}", word)))
    ]


def merged(text: pl.Series, counts: pl.Series) -> tuple[pl.Series, tuple[str, ...]]:
    """Each spelling's level, which is its commonest variant; and the levels, commonest first."""
    key = answers(text) if is_yes_or_no(text) else keys(text)
    if key.drop_nulls().n_unique() == 1 and text.drop_nulls().n_unique() == 3:
        key = text  # case is all that tells the genotypes AA, Aa and aa apart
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
    chosen = key.replace_strict(levels["key"], levels["text"], default=None, return_dtype=pl.String)
    return chosen, tuple(levels["text"])


def matched(text: pl.Series, levels: Sequence[str]) -> pl.Series:
    """The stored level for each spelling, by ever looser keys; else the spelling itself."""
    known = pl.Series(levels, dtype=pl.String)
    found = nulled(text, ~text.is_in(known.implode()))
    for key in (keys, _loose_keys, *([answers] if is_yes_or_no(known) else [])):
        if found.count() == text.count():
            return found
        table = (
            pl.DataFrame({"key": key(known), "level": known})
            .unique("key", keep="none")
            .drop_nulls()
        )
        found = found.fill_null(
            key(text).replace_strict(
                table["key"], table["level"], default=None, return_dtype=pl.String
            )
        )
    no_value = text.str.to_lowercase().is_in(sorted(NEVER_A_LEVEL | SELDOM_A_LEVEL))
    return found.fill_null(nulled(text, no_value))


def without(text: pl.Series, codes: Sequence[str]) -> pl.Series:
    """Null in place of these codes for missing, however they are spelled."""
    if not codes:
        return text
    coded = keys(text).is_in(keys(pl.Series(codes, dtype=pl.String)).implode())
    return nulled(text, coded)


def _loose_keys(text: pl.Series) -> pl.Series:
    """A spreadsheet turns the code 007 into 7, 1.50 into 1,5, and 8:00 into 08:00:00."""
    bare = keys(text).str.replace_many([" ", "’", "–"], ["", "'", "-"])
    number = bare.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    number = number.fill_null(clock_hours(text))
    exact = (number.abs() < 2**53).fill_null(False)
    return number.cast(pl.String).zip_with(exact, bare)

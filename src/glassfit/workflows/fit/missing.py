"""Act on the codes for missing that a table shows: blank in the target, and known in a feature."""

from collections import defaultdict
from dataclasses import replace

import polars as pl

from glassfit.core.diagnostics import Finding, quoted
from glassfit.model.features.missing_codes import CodesByColumn, blanked, listed
from glassfit.model.report import Settled
from glassfit.tables.spellings.numbers import loosely
from glassfit.tables.table import Column, Table


def _codes_of(target: Column) -> list[float]:
    if not (target.missing and target.kind == "number"):
        return []
    return loosely(pl.Series(target.missing)).drop_nulls().to_list()


def target_values(table: Table, target: Column) -> pl.Series:
    """Return the target, blank at its codes, which may have been found after it was read."""
    return blanked(table.frame[target.name], _codes_of(target))


def showing_codes(target: Column) -> Column:
    """Return how to read a later target so that its codes can still be told from its blanks."""
    if not _codes_of(target):
        return target
    words = pl.Series(target.missing)
    return replace(target, missing=tuple(words.filter(loosely(words).is_null())))


def why_no_target(table: Table, target: Column) -> str:
    """Return what the rows without a target have in its place, as the end of a sentence."""
    values, codes = table.frame[target.name], _codes_of(target)
    # Codes that the user named were blanked by the reader, so any blank may have been one.
    unseen = _codes_of(table.columns[target.name]) if values.has_nulls() else []
    if not (codes := [code for code in codes if code in unseen or (values == code).any()]):
        return "is blank"
    return f"is {'blank or ' if values.has_nulls() else ''}{listed(codes)}, which counts as missing"


def code_findings(codes: CodesByColumn) -> list[Finding]:
    """Say which values of the features were taken for codes."""
    columns = defaultdict(list)
    for name, own in codes.items():
        columns[own].append(name)

    def finding(own: tuple[float, ...], names: list[str]) -> Finding:
        like = 'a code for missing or for "none"' if 0 in own else "a code for missing"
        message = (
            f"{listed(own)} in {quoted(names)} stands apart like {like}. The model may give it "
            "an effect of its own, and learns the effect of the other values without it."
        )
        return Settled("missing_code", tuple(names), message)

    return [finding(*pair) for pair in columns.items()]

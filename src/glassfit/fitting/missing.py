"""Act on the codes for missing that a table shows: blank in the target, and known in a feature."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.diagnostics import Finding, quoted
from glassfit.features.codes import spelled
from glassfit.features.missing_codes import CodesByColumn, blanked, codes_in
from glassfit.model.report import Settled
from glassfit.tables.spellings.numbers import loosely
from glassfit.tables.table import Column, Table

# A round loss such as -100 or -1 may be a stake. In more rows than this it is too costly to guess.
LARGEST_DOUBTFUL_SHARE = 1 / 3


def target_values(table: Table, target: Column) -> pl.Series:
    """Return the target, blank at its codes, which may have been found after it was read."""
    values = table.frame[target.name]
    if not (target.missing and values.dtype.is_numeric()):
        return values
    return blanked(values, loosely(pl.Series(target.missing)).drop_nulls().to_list())


def with_target_blanked(table: Table, name: str, keep: bool) -> tuple[Table, list[Finding]]:
    """Return the table with blanks for its target's codes, unless the user asked to `keep` rows."""
    values, column = table.frame[name], table.columns[name]
    if not (codes := codes_in(values, zeros=False)):
        return table, []
    rest, named = blanked(values, codes), _listed(codes)
    if min(codes) > 0 and _are_prices(rest):
        return table, []
    count = rest.null_count() - values.null_count()
    stakes = all(code < 0 and set(spelled(code)) <= set("-1250") for code in codes)
    if keep or (stakes and count > LARGEST_DOUBTFUL_SHARE * values.count()):
        flags = " ".join(f"--missing={spelled(code)}" for code in codes)
        message = (
            f'{named} in "{name}" may be a code for missing, but was learned from as a number in '
            f"{count:,} rows. If it is one, add {flags}, which applies to every column."
        )
        return table, [Finding("missing_code", (name,), message)]
    low, high = np.nanmin(rest.to_numpy()).item(), np.nanmax(rest.to_numpy()).item()
    missing = (*column.missing, *map(spelled, codes))
    column = replace(column, missing=missing, span=(low, high), largest=max(-low, high))
    message = (
        f'{named} in "{name}" stands apart like a code for missing, so it counts as a blank, and '
        "its rows are left out. If it is a true value, add --wild keep."
    )
    frame = table.frame.with_columns(rest)
    table = replace(table, frame=frame, columns=table.columns | {name: column})
    return table, [Settled("missing_code", (name,), message)]


def _are_prices(values: pl.Series) -> bool:
    """Beside 19, 29 and 49.99, there is nothing odd about 999."""
    distinct = values.drop_nulls().unique().head(1000)
    return 2 * sum(spelled(value).endswith("9") for value in distinct) > len(distinct)


def code_findings(codes: CodesByColumn) -> list[Finding]:
    """Say which values of the features were taken for codes."""
    columns = defaultdict(list)
    for name, own in codes.items():
        columns[own].append(name)

    def finding(own: tuple[float, ...], names: list[str]) -> Finding:
        like = 'a code for missing or for "none"' if 0 in own else "a code for missing"
        message = (
            f"{_listed(own)} in {quoted(names)} stands apart like {like}. The model may give it "
            "an effect of its own, and learns the effect of the other values without it."
        )
        return Settled("missing_code", tuple(names), message)

    return [finding(*pair) for pair in columns.items()]


def _listed(codes: Sequence[float]) -> str:
    return " or ".join(map(spelled, codes))

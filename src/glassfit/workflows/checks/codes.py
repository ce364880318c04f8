"""Blank the codes for missing in some of a table's columns, and say what was done and why."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from glassfit.core.diagnostics import Finding, quoted
from glassfit.core.remedies import Option, option
from glassfit.model.features.code_evidence import Evidence, Ruling
from glassfit.model.features.codes import spelled
from glassfit.model.features.missing_codes import blanked, listed
from glassfit.model.report import Settled
from glassfit.tables.table import Table

_KEEP_CODES = option.keep_codes(True)


def with_codes_blanked(
    table: Table, names: Iterable[str], keep: bool, keeper: Option = _KEEP_CODES
) -> tuple[Table, list[Finding]]:
    """Return the table with blanks for these columns' codes, unless the user asked to `keep` them.

    Each column remembers its codes, so that a later table is read alike. A finding is `Settled`
    unless it leaves a doubt. `keeper` is how the user asks to keep them.
    """
    evidence = Evidence(table.frame)
    columns = defaultdict[tuple[Ruling, ...], list[str]](list)
    for name in names:
        rulings = list(evidence.rulings(name))
        for kind in dict.fromkeys(ruling[1:] for ruling in rulings):
            columns[tuple(ruling for ruling in rulings if ruling[1:] == kind)].append(name)
        if not keep and (codes := [ruling.value for ruling in rulings if ruling.blank]):
            table = _blanked(table, name, codes)
    return table, [_finding(alike, own, keep, keeper) for alike, own in columns.items()]


def _blanked(table: Table, name: str, codes: Sequence[float]) -> Table:
    rest, column = blanked(table.frame[name], codes), table.columns[name]
    low, high = np.nanmin(rest.to_numpy()).item(), np.nanmax(rest.to_numpy()).item()
    missing = (*column.missing, *map(spelled, codes))
    column = replace(column, missing=missing, span=(low, high), largest=max(-low, high))
    frame = table.frame.with_columns(rest)
    return replace(table, frame=frame, columns=table.columns | {name: column})


def _finding(alike: Sequence[Ruling], names: Sequence[str], keep: bool, keeper: Option) -> Finding:
    (_, blank, sure, reason), codes = alike[0], [ruling.value for ruling in alike]
    what = f"{listed(codes)} in {quoted(names)}"
    missing = option.missing([spelled(code) for code in codes])
    if_code = (
        f"If it is a code, blank those cells, or add {missing}, which applies to every column."
    )
    if_true = f"If it is a true value, add {keeper}."
    if keep and (blank or not sure):
        message = f"{what} may be a code for missing, but is kept as a number, as asked. {if_code}"
        settled = not (blank and sure)
    elif blank and sure:
        message = f"{what} is taken for a code for missing, and counts as a blank: {reason}. "
        message, settled = message + if_true, True
    elif blank:
        message = f"{what} looks like a code for missing and counts as a blank, though {reason}. "
        message, settled = f"{message}{if_true} If it is a code, say so with {missing}.", False
    elif sure:
        message, settled = f"{what} is kept as a true value: {reason}. {if_code}", True
    else:
        message = f"{what} is kept as a number, but may be a code for missing: {reason}. "
        message, settled = f"{message}{if_code} {if_true}", False
    return (Settled if settled else Finding)("missing_code", tuple(names), message)

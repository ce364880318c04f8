"""Which columns of a table are worth learning from."""

from collections.abc import Collection, Sequence

from glassfit.core.diagnostics import Finding, GlassfitError, quoted
from glassfit.core.remedies import option
from glassfit.model.features.variable import FEW_MISSING
from glassfit.tables.table import Table

_REASONS = {
    "id": "an identifier says nothing about a new row",
    "text": "only the additive model of `fit` learns from free text",
    "empty": "there are no values",
    "constant": "every row has the same value",
}


def choose_features(
    table: Table,
    features: Sequence[str] | None = None,
    drop: Sequence[str] | None = None,
    reserved: Collection[str] = (),
    use_text: bool = False,
) -> tuple[list[str], list[Finding]]:
    """The usable columns among those asked for, and a finding for each kind that is set aside.

    `reserved` columns, such as the target, have another job and are left out unless asked for.
    """
    if features is not None and drop:
        raise GlassfitError(f"Give {option.features} or {option.drop}, not both.")
    if features is None:
        left_out = {*reserved, *table.resolve_all(drop or ())}
        asked = [name for name in table.columns if name not in left_out]
    else:
        asked = list(dict.fromkeys(table.resolve_all(features)))
    faults = {name: _fault(table, name) for name in asked}
    faults = {name: None if use_text and why == "text" else why for name, why in faults.items()}
    findings = [
        set_aside(fault, names)
        for fault in _REASONS
        if (names := [name for name in asked if faults[name] == fault])
    ]
    usable = [name for name in asked if faults[name] is None]
    if not usable:
        reasons = "".join(f" {finding.marked}" for finding in findings)
        raise GlassfitError(f"{table.name} has no column to learn from.{reasons}")
    return usable, findings


def _fault(table: Table, name: str) -> str | None:
    column, kind = table.frame[name], table.columns[name].kind
    if kind in _REASONS:
        return kind
    if column.count() == 0:
        return "empty"
    # One value and many blanks is a ticked box, which does vary.
    same = column.min() == column.max() and column.null_count() < FEW_MISSING
    return "constant" if same else None


def set_aside(fault: str, names: list[str]) -> Finding:
    remedy = (
        f" To use such a column, name it in {option.features}." if fault in ("id", "text") else ""
    )
    message = f"Set aside {quoted(names)}: {_REASONS[fault]}.{remedy}"
    return Finding(f"{fault}_column", tuple(names), message)

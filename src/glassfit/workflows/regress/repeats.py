"""Rows of one person are not independent, so the errors must allow for them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from glassfit.core.arrays import Mask
from glassfit.core.diagnostics import Finding
from glassfit.core.remedies import option
from glassfit.model.report import Settled
from glassfit.tables.table import Table
from glassfit.workflows.checks.people import people, to_split_by

REPEATED_PEOPLE = "repeated_people"


def repeated_people(
    table: Table,
    kept: Mask,
    among: Sequence[str],
    levelled: Collection[str],
    cluster: str | None,
    se: str | None,
) -> tuple[str | None, list[Finding]]:
    """Return the column of people to cluster the errors by, if any, and what to say of it.

    Errors that the user chose are left as they are. The `levelled` columns have an effect for each
    of their values, which takes up what a person's rows share.
    """
    if not (who := people(table, among)):
        return None, []
    rows = table.frame.filter(kept)
    if (name := to_split_by(replace(table, frame=rows), who)) is None:
        return None, []
    named = rows.filter(rows[name].is_not_null())

    def within(inner: str, outer: str) -> bool:
        return inner == outer or named[[inner, outer]].n_unique() == named[inner].n_unique()

    if any(within(one, name) for one in levelled):
        return None, []
    if cluster and (within(name, cluster) or (within(cluster, name) and people(table, [cluster]))):
        return None, []
    count = named[name].n_unique()
    repeats = f'"{name}" has {count:,} values in {named.height:,} rows'
    if cluster is None and se is None:
        message = (
            f"{repeats}, and rows that share one are seldom independent. So the errors are "
            f"clustered by it, as with {option.cluster(name)}. For others, give {option.se} or "
            f"{option.cluster}."
        )
        return name, [Settled(REPEATED_PEOPLE, (name,), message)]
    given = option.cluster(cluster) if cluster else option.se(se)
    message = (
        f"{repeats}, but these errors take rows that share one to be independent, so they may be "
        f"far too small. Give {option.cluster(name)} in place of {given}."
    )
    return None, [Finding(REPEATED_PEOPLE, (name,), message)]

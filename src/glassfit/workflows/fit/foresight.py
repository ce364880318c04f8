"""What a fit would say about its table, found before any model is fitted."""

from glassfit.core.diagnostics import Finding, GlassfitError
from glassfit.core.remedies import option
from glassfit.selection.dataset import Dataset
from glassfit.selection.families import family
from glassfit.selection.family import Unsuited
from glassfit.tables.table import Table
from glassfit.workflows.checks.leaks import find_leaks, leak_finding
from glassfit.workflows.checks.table import about_the_table
from glassfit.workflows.fit.options import FitOptions
from glassfit.workflows.fit.roles import Roles, labelled


def foreseen(table: Table, options: FitOptions) -> list[Finding]:
    schema, set_aside = options.as_(Roles).settled(table)
    dataset, _, left_out = labelled(schema, table)
    if not len(dataset):
        return [*set_aside, *left_out]
    for name in options.models or ():
        _check_suits(name, dataset)
    leaks = [leak_finding(names, dataset.task.target)] if (names := find_leaks(dataset)) else []
    return [*leaks, *about_the_table(dataset, []), *set_aside, *left_out]


def _check_suits(name: str, dataset: Dataset) -> None:
    try:
        family(name).check(dataset)
    except Unsuited as reason:
        raise GlassfitError(
            f"The {name} model will not do here, as {reason}. Choose another {option.models}."
        ) from reason

"""What a fit would say about its table, found before any model is fitted."""

from glassfit.checks.table import about_the_table
from glassfit.diagnostics import Finding
from glassfit.fitting.options import FitOptions
from glassfit.fitting.roles import Roles, labelled
from glassfit.tables.table import Table


def foreseen(table: Table, options: FitOptions) -> list[Finding]:
    schema, set_aside = options.as_(Roles).settled(table)
    dataset, _, left_out = labelled(schema, table)
    return [*(about_the_table(dataset, []) if len(dataset) else ()), *set_aside, *left_out]

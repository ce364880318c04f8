"""Read the table that a formula speaks of, and keep the rows that have all that it needs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.core.diagnostics import Finding, GlassfitError, counted, quoted
from glassfit.core.remedies import Option, option
from glassfit.model.features.codes import spelled
from glassfit.model.features.missing_codes import listed
from glassfit.tables import reader
from glassfit.tables.coding import CodedColumn, coded
from glassfit.tables.formats.sources import Source, load
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Table, resolve
from glassfit.workflows.checks.codes import with_codes_blanked
from glassfit.workflows.checks.people import people
from glassfit.workflows.regress.formula.syntax import Node, Sides, parse
from glassfit.workflows.regress.formula.terms import FACTORS, Formula, expand, leaves
from glassfit.workflows.regress.options import RegressOptions
from glassfit.workflows.regress.repeats import repeated_people

_UNUSABLE = ("id", "text", "empty")


@dataclass(frozen=True, eq=False)
class EstimationSample:
    table: Table
    formula: Formula
    jobs: dict[str, str]  # the columns that are the weight, the count and so on
    references: dict[str, str]
    kept: Mask
    findings: tuple[Finding, ...]

    @cached_property
    def frame(self) -> pl.DataFrame:
        return self.table.frame if self.kept.all() else self.table.frame.filter(self.kept)

    @cached_property
    def lines(self) -> pl.Series:
        return self.table.lines if self.kept.all() else self.table.lines.filter(self.kept)

    @cached_property
    def coded(self) -> Callable[[str], CodedColumn]:
        """Codes a column once, though it may be both a category and the clusters."""
        frame = self.frame
        return cache(lambda name: coded(frame[name]))

    def amounts(self, job: str) -> Floats:
        """Return the values of the column that has this job, or 1 for each row if none has."""
        name = self.jobs.get(job)
        return np.ones(self.frame.height) if name is None else self.frame[name].to_numpy()

    @cached_property
    def clusters(self) -> Ints | None:
        if (name := self.jobs.get("cluster")) is None:
            return None
        if (blank := (codes := self.coded(name).codes) < 0).any():
            # A row that names nobody is a cluster of its own.
            codes = np.where(blank, codes.max() + np.cumsum(blank), codes)
        if codes.max() == 0:
            raise GlassfitError(
                f'{option.cluster} needs at least two clusters, but "{name}" has one.'
            )
        return np.asarray(codes)


def read_sample(source: Source, options: RegressOptions, reading: ReadOptions) -> EstimationSample:
    sides = parse(options.formula)
    mentioned = [name for side in sides for leaf in leaves(side) for name in leaf.names()]
    cells = load(source, reading)
    names = cells.frame.columns
    column_of = partial(_column, names, cells.name)
    jobs = {job: resolve(name, names, cells.name) for job, name in options.jobs.items()}
    table = reader.with_kinds(cells, reading, [*map(column_of, mentioned), *jobs.values()])

    taken = {*(column_of(name) for name in sides.left.names()), *jobs.values()}
    others, set_aside = _for_the_dot(table, sides, taken)
    formula = expand(sides, column_of, others)
    needed = [*(name.text for name in formula.response.names()), *formula.predictors]
    # In factor() a code is a level with an effect of its own, which bends nothing.
    calls = (leaf for leaf in leaves(sides.right) if leaf.kind == "call" and leaf.text in FACTORS)
    factors = {column_of(name) for call in calls for name in call.names()}
    amounts = [name for name in dict.fromkeys(needed) if name not in factors]
    as_read = table.frame
    table, blanked = with_codes_blanked(table, amounts, options.keep_codes)
    levelled = {
        *factors,
        *(name for name in formula.predictors if as_read[name].dtype == pl.String),
    }
    needed = list(dict.fromkeys([*needed, *jobs.values()]))
    kept, dropped = _usable_rows(table, as_read, needed, jobs)
    free = [name for name in table.columns if name not in taken]
    person, repeats = repeated_people(table, kept, free, levelled, jobs.get("cluster"), options.se)
    jobs |= {"cluster": person} if person else {}
    noticed = [f for f in table.findings if not f.columns or set(f.columns) & set(needed)]
    references = {
        table.resolve(name): spelled(level) if isinstance(level, float) else str(level)
        for name, level in options.reference.items()
    }
    findings = (*noticed, *set_aside, *blanked, *dropped, *repeats)
    return EstimationSample(table, formula, jobs, references, kept, findings)


def _column(names: list[str], table: str, node: Node) -> str:
    try:
        return resolve(node.text, names, table)
    except GlassfitError as error:
        raise node.mistake(error.marked) from None


def _for_the_dot(table: Table, sides: Sides, taken: set[str]) -> tuple[list[str], list[Finding]]:
    if not any(leaf.kind == "." for leaf in leaves(sides.right)):
        return [], []
    free = [name for name in table.columns if name not in taken]
    who = people(table, free)
    unusable = [name for name in free if table.columns[name].kind in _UNUSABLE or name in who]
    message = (
        f"The dot leaves out {quoted(unusable)}: identifiers, free text and empty columns are no "
        "predictors. To use such a column, name it in the formula."
    )
    findings = [Finding("set_aside", tuple(unusable), message)] if unusable else []
    return [name for name in free if name not in unusable], findings


def _usable_rows(
    table: Table, as_read: pl.DataFrame, needed: list[str], jobs: dict[str, str]
) -> tuple[Mask, list[Finding]]:
    """`as_read` has the columns as they were before their codes for missing were blanked."""
    faults = {}
    for name in needed:
        if not table.frame[name].has_nulls():
            continue
        faults[name, "blank"] = as_read[name].is_null().to_numpy()
        code = table.frame[name].is_null() & as_read[name].is_not_null()
        faults[name, listed(as_read[name].filter(code).unique().sort().to_list())] = code.to_numpy()
    for job, name in jobs.items():
        if job != "cluster":
            _check_amounts(table, job, name)
            faults[name, "0"] = (table.frame[name] == 0).fill_null(False).to_numpy()
    faults = {cause: where for cause, where in faults.items() if where.any()}
    kept = ~np.any([np.zeros(table.frame.height, dtype=bool), *faults.values()], axis=0)
    causes = "; ".join(
        f'"{name}" is {what} in {where.sum():,}' for (name, what), where in faults.items()
    )
    if not kept.any():
        raise GlassfitError(f"No row of {table.name} has all that the model needs: {causes}.")
    message = (
        f"Left out {(~kept).sum():,} of {counted(len(kept), 'row')}: {causes}. Nothing is imputed, "
        "so the estimates describe the rows that remain."
    )
    columns = tuple(dict.fromkeys(name for name, _ in faults))
    return kept, [Finding("dropped_rows", columns, message)] if faults else []


def _check_amounts(table: Table, job: str, name: str) -> None:
    if (kind := table.columns[name].kind) != "number":
        raise GlassfitError(
            f'{Option(job)} needs a number in each row, but "{name}" was read as {kind}. `glassfit '
            f"inspect` shows why, and {option.kinds} overrides it."
        )
    values = table.frame[name]
    if len(lines := table.lines.filter(values < 0)):
        raise GlassfitError(f'The {job} "{name}" is negative in row {lines[0]}.')
    if job == "count" and len(lines := table.lines.filter(values != values.round())):
        raise GlassfitError(
            f'{option.count} says how often each row occurred, but "{name}" is not a whole number '
            f"in row {lines[0]}. For rows of unequal precision, use {option.weight}."
        )

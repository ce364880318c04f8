"""Each column's job in a fit, and how a table's rows become a problem to learn or to score."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from glassfit.diagnostics import Finding, GlassfitError, quoted
from glassfit.features.choice import choose_features
from glassfit.features.dates import epoch_days
from glassfit.features.numbers import columns
from glassfit.modeling.options import FitOptions
from glassfit.modeling.target import Target, task_findings
from glassfit.numerics.arrays import Floats, Ints
from glassfit.selection.problem import Problem
from glassfit.storage import stored
from glassfit.tables.formats.sources import Source
from glassfit.tables.options import ReadOptions
from glassfit.tables.reader import read_as
from glassfit.tables.table import Column, Table


class Labelled(NamedTuple):
    problem: Problem
    rows: Ints  # where its rows stand in the table
    findings: list[Finding]


@stored("schema")
@dataclass(frozen=True)
class Schema:
    target: Target
    features: tuple[Column, ...]
    weight: Column | None
    group: Column | None
    time: Column | None

    @classmethod
    def of(cls, table: Table, options: FitOptions) -> tuple[Self, list[Finding]]:
        name, weight, group, time = (
            None if given is None else table.resolve(given)
            for given in (options.target, options.weight, options.group, options.time)
        )
        assert name is not None
        target = Target.of(table, name, options.task, options.positive)
        reserved = [job for job in (name, weight, group) if job is not None]
        features, findings = choose_features(table, options.features, options.drop, reserved)
        if name in (*features, weight, group, time):
            raise GlassfitError(f'"{name}" is the target, so it cannot have another job as well.')
        if options.task is None:
            findings += task_findings(target, table.frame[name])
        schema = cls(
            target,
            tuple(table.columns[feature] for feature in features),
            weight=_column(table, weight, "--weight", ["number"]),
            group=None if group is None else table.columns[group],
            time=_column(table, time, "--time", ["date", "number"]),
        )
        return schema, findings

    @property
    def optional(self) -> list[Column]:
        """Columns that a table to be scored may have, but need not."""
        jobs = (self.weight, self.group, self.time)
        return list(dict.fromkeys(c for c in jobs if c is not None and c not in self.features))

    @property
    def labelled_columns(self) -> list[Column]:
        return [*self.features, self.target.column, *self.optional]

    def read(self, source: Source, reading: ReadOptions) -> Table:
        return read_as(source, self.features, reading)

    def inputs(self, table: Table) -> pl.DataFrame:
        return columns(table.frame, [column.name for column in self.features])

    def labelled(self, table: Table, seed: int = 0) -> Labelled:
        """The rows that have a known target and, where they apply, a weight and a time."""
        weight, group, time = (
            None if column is None else table.frame.get_column(column.name, default=None)
            for column in (self.weight, self.group, self.time)
        )
        given = table.frame[self.target.name]
        y = self.target.encode(given)
        new = given.is_not_null() & y.is_null()
        faults = [
            ("blank_target", given.is_null(), "is blank"),
            (
                "unseen_class",
                new,
                f"is a class the model lacks ({quoted(given.filter(new).unique())})",
            ),
        ]
        if weight is not None:
            _check_weights(table, weight)
            faults.append(("no_weight", weight.fill_null(0) == 0, "is blank or zero"))
        if time is not None:
            faults.append(("no_time", time.is_null(), "is blank"))
        rows = np.flatnonzero(~np.any([where.to_numpy() for _, where, _ in faults], axis=0))
        problem = Problem(
            self.inputs(table)[rows],
            y[rows].to_numpy(),
            len(self.target.classes),
            w=None if weight is None else weight[rows].to_numpy(),
            groups=None if group is None else _group_codes(group[rows]),
            times=None if time is None else _times(time[rows]),
            time_column=None if time is None else time.name,
            seed=seed,
        )
        findings = [_left_out(table, *fault) for fault in faults if fault[1].any()]
        return Labelled(problem, rows, findings)


def _column(table: Table, name: str | None, flag: str, kinds: list[str]) -> Column | None:
    if name is None:
        return None
    if (column := table.columns[name]).kind not in kinds:
        raise GlassfitError(
            f'{flag} needs a {" or ".join(kinds)} in each row, but "{name}" was read as '
            f"{column.kind}. `glassfit inspect` shows why, and --kind overrides it."
        )
    return column


def _check_weights(table: Table, weight: pl.Series) -> None:
    if len(lines := table.lines.filter(weight < 0)):
        raise GlassfitError(f'The weight "{weight.name}" is negative in row {lines[0]}.')


def _group_codes(group: pl.Series) -> Ints:
    """A row with no group is a group of its own."""
    codes = group.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
    return np.where(codes > 0, codes, -np.arange(len(codes)))


def _times(time: pl.Series) -> Floats:
    return epoch_days(time) if time.dtype.is_temporal() else time.to_numpy()


def _left_out(table: Table, code: str, where: pl.Series, reason: str) -> Finding:
    lines = table.lines.filter(where)
    rows = f"row {lines[0]}" if len(lines) == 1 else f"{len(lines):,} rows, from row {lines[0]} on"
    return Finding(code, (where.name,), f'Left out {rows}: "{where.name}" {reason}.')

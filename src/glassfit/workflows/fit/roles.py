"""Give each column its job, and turn a table's rows into a dataset to learn from or to score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Ints
from glassfit.core.diagnostics import Finding, GlassfitError, quoted
from glassfit.core.disclosure import Shareable
from glassfit.core.remedies import Option, option
from glassfit.model.expressions.evaluator import as_numbers
from glassfit.model.features.choice import choose_features
from glassfit.model.features.encoder import columns
from glassfit.model.features.missing_codes import blanked, codes_by_column
from glassfit.model.features.outliers import Fence
from glassfit.model.features.phrases import is_prose
from glassfit.model.report import Settled
from glassfit.model.schema import Schema
from glassfit.model.tasks.task import Task
from glassfit.selection.dataset import Dataset
from glassfit.selection.rare_levels import had_by_enough
from glassfit.tables.table import Column, Table
from glassfit.workflows.checks.codes import with_codes_blanked
from glassfit.workflows.checks.headings import names_things
from glassfit.workflows.checks.people import people, to_split_by, twins
from glassfit.workflows.checks.repeats import grouping
from glassfit.workflows.checks.wild import why_wild
from glassfit.workflows.fit.event_target import censoring_findings, event_task
from glassfit.workflows.fit.missing import code_findings, target_values, why_no_target
from glassfit.workflows.fit.target import quantile_task, task_findings, task_of

MOST_CASES = 10_000_000


class Labelled(NamedTuple):
    dataset: Dataset
    rows: Ints  # where its rows stand in the table
    findings: list[Finding]


@dataclass(frozen=True)
class Roles:
    """The columns' jobs, as the user named them."""

    target: str
    event: str | None
    quantiles: tuple[float, ...] | None
    task: str | None
    positive: str | float | None
    features: Sequence[str] | None
    drop: Sequence[str] | None
    weight: str | None
    group: str | None
    time: str | None
    count: str | None
    exposure: str | None
    family: str
    increasing: Sequence[str] | None
    decreasing: Sequence[str] | None
    wild: str

    @property
    def named(self) -> list[str]:
        names = [self.target, self.group, self.time, self.weight, self.count, self.exposure]
        names.append(self.event)
        return [name for name in (*names, *(self.features or ())) if name is not None]

    def settled(self, table: Table) -> tuple[Schema, list[Finding]]:
        jobs = self.target, self.weight, self.group, self.time, self.count, self.exposure
        name, weight, group, time, count, exposure = (job and table.resolve(job) for job in jobs)
        assert name is not None
        table, task, on_task = self._posed(table, name)
        targets = [name, *(column.name for column in task.companions)]
        reserved = [job for job in (*targets, weight, group, count) if job is not None]
        who = self._people(table)
        aside = [] if self.features else [one for one in who if table.columns[one].kind != "id"]
        doubles = [one for one in self._twins_of_group(table) if one not in who]
        features, findings = _features(
            table, self.features, self.drop, [*reserved, *doubles], aside
        )
        if doubles:
            message = (
                f'Set aside {quoted(doubles)}: another label for each "{group}" says nothing about '
                f"a new one. To use such a column, name it in {option.features}."
            )
            findings.append(Settled("id_column", tuple(doubles), message))
        split, split_findings = self.tie(table)
        features = list(dict.fromkeys([*features, *filter(None, [exposure])]))
        for one in (one for one in targets if one in (*features, weight, group, time, count)):
            what = "the target" if one == name else "a part of the target"
            raise GlassfitError(f'"{one}" is {what}, so it cannot have another job as well.')
        codes = self._codes(table, [f for f in features if f not in (time, exposure)])
        schema = Schema(
            task,
            tuple(_feature(table, feature) for feature in features),
            weight=_column(table, weight, option.weight, ["number"]),
            group=table.columns[group] if group else _as_labels(table, split),
            time=_column(table, time, option.time, ["date", "number"]),
            count=_column(table, count, option.count, ["number"]),
            exposure=_column(table, exposure, option.exposure, ["number"]),
            codes=codes,
        )
        return schema, [*findings, *split_findings, *on_task, *code_findings(codes)]

    def _posed(self, table: Table, name: str) -> tuple[Table, Task, list[Finding]]:
        """Return the table with a blank for each of the target's codes, and the task."""
        if self.event:  # the end of a study is a time that many rows share, and is no code
            return table, *event_task(table, name, table.resolve(self.event), self.positive)
        table, coded = with_codes_blanked(table, [name], self.wild == "keep", option.wild("keep"))
        if self.quantiles:
            return table, quantile_task(table, name, self.quantiles), coded
        # Only amounts have an exposure or a family, so then even 0 and 1 are counts.
        amounts = (self.exposure or self.family != "auto") and table.columns[name].kind == "number"
        asked = self.task or ("regression" if amounts else None)
        task = task_of(table, name, asked, self.positive)
        guessed = [] if asked else task_findings(task, table.frame[name])
        censored = censoring_findings(table, name) if task.predicts_mean and not asked else []
        return table, task, [*guessed, *coded, *censored]

    def _free(self, table: Table) -> list[str]:
        """The columns that the user has given no job."""
        named = {*table.resolve_all(self.named), *self._directed(table)}
        return [name for name in table.columns if name not in named]

    def _directed(self, table: Table) -> list[str]:
        return [*map(table.resolve, [*(self.increasing or ()), *(self.decreasing or ())])]

    def _people(self, table: Table) -> list[str]:
        return people(table, self._free(table), table.resolve(self.target))

    def _twins_of_group(self, table: Table) -> list[str]:
        """Return the columns that would be features, but only repeat --group in other labels."""
        if self.features or not self.group:
            return []
        dropped = table.resolve_all(self.drop or ())
        kept = (one for one in self._free(table) if one not in dropped)
        labels = (one for one in kept if table.columns[one].kind != "id")
        return twins(table, table.resolve(self.group), labels)

    def shareable(self, table: Table, schema: Schema) -> Shareable:
        """Return what enough people have of each feature's labels, if people have several rows.

        A group is taken for a person unless its heading says otherwise. A column of people that
        the user made a feature has one person to a level by design, so it is not limited.
        """
        labels = [c for c in schema.features if table.frame[c.name].dtype == pl.String]
        if not labels:
            return {}
        group = self.group and table.resolve(self.group)
        asked = table.resolve_all(self.features or ())
        among = dict.fromkeys([*self._free(table), *asked])
        named = people(table, among, schema.task.column.name)
        person = to_split_by(table, named) or (group if group and not names_things(group) else None)
        if person is None:
            return {}
        wanted = {person, *named, *twins(table, person, asked)}
        who = _group_codes(table.frame[person])
        return {
            column.name: had_by_enough(table.frame[column.name], who, column.kind == "text")
            for column in labels
            if column.name not in wanted
        }

    def tie(self, table: Table) -> tuple[str | None, list[Finding]]:
        """Return a column outside the model whose rows must stay on one side of every split.

        It names people, or it names things that the features would let a model recognise.
        """
        target = table.resolve(self.target)
        if self.group or self.time or people(table, [target]):
            return None, []
        code, name = "person_column", to_split_by(table, self._people(table))
        if name is None and (self.features or self.drop) and not self.count:
            dropped = self._free(table) if self.features else table.resolve_all(self.drop or ())
            others = {*dropped, target}
            kept = table.resolve_all(self.features or ()) or table.columns
            features = columns(table.frame, (one for one in kept if one not in others))
            unused = (table.frame[one] for one in dropped if one != target)
            code, name = "ungrouped", grouping(unused, features, table.frame[target], described=1)
        message = (
            f'Rows with the same "{name}" stay on one side of every split of this table, so that '
            "no model scores well by recognising one. To predict for known ones, name the column "
            f"in {option.features}."
        )
        return name, [Settled(code, (name,), message)] if name else []

    def _codes(self, table: Table, names: Sequence[str]) -> dict[str, tuple[float, ...]]:
        """Where a column may only raise or only lower the prediction, that holds from 0 on."""
        return codes_by_column(columns(table.frame, names), keep_zeros=self._directed(table))


def _features(
    table: Table,
    asked: Sequence[str] | None,
    drop: Sequence[str] | None,
    reserved: Sequence[str],
    who: Sequence[str],
) -> tuple[list[str], list[Finding]]:
    """Choose the features, without the columns in `who`, which name people."""
    dropped = table.resolve_all(drop or ())
    if not (aside := [name for name in who if name not in dropped]):
        return choose_features(table, asked, drop, reserved, use_text=True)
    message = (
        f"Set aside {quoted(aside)}: what names a person or a case says nothing about a new one. "
        f"To use such a column, name it in {option.features}."
    )
    if any(table.columns[name].kind == "date" for name in aside):
        message += " In place of a birth date, add a column of ages."
    try:
        features, findings = choose_features(table, asked, drop, [*reserved, *aside], use_text=True)
    except GlassfitError as error:  # no other column is of use
        raise GlassfitError(f"{error.marked} {message}") from error
    return features, [Settled("person_column", tuple(aside), message), *findings]


def _as_labels(table: Table, name: str | None) -> Column | None:
    """A group's cells need only be told apart, so the model keeps none of them."""
    if name is None:
        return None
    column = table.columns[name]
    return Column(column.name, "id", missing=column.missing, place=column.place)


def labelled(schema: Schema, table: Table, seed: int = 0, fences: Sequence[Fence] = ()) -> Labelled:
    """The rows that have a known target and, where they apply, a weight, a time and an exposure.

    Those outside a fence are left out. A row is repeated for each case that it stands for.
    """
    weight, group, time, count, exposure = (
        None if column is None else table.frame.get_column(column.name, default=None)
        for column in (schema.weight, schema.group, schema.time, schema.count, schema.exposure)
    )
    given = target_values(table, schema.task.column)
    y = schema.task.encode(given)
    new = given.is_not_null() & y.is_null()
    faults = [
        ("blank_target", given.is_null(), why_no_target(table, schema.task.column)),
        (
            "unseen_class",
            new,
            f"is a class the model lacks ({quoted(given.filter(new).unique())})",
        ),
    ]
    y = schema.task.completed(y, table)
    for column in schema.task.companions:
        faults.append(("blank_target", table.frame[column.name].is_null(), "is blank"))
    if weight is not None:
        _check_weights(table, weight)
        faults.append(("no_weight", weight.fill_null(0) == 0, "is blank or zero"))
    if time is not None:
        faults.append(("no_time", time.is_null(), "is blank"))
    if exposure is not None:
        none = exposure.fill_null(0) <= 0
        faults.append(("no_exposure", none, _no_exposure(given.filter(none))))
    if count is not None:
        faults.append(("no_count", count.is_null(), "is blank"))
    for fence in fences:
        cells = given if fence.column == given.name else table.frame[fence.column]
        cells = blanked(cells, (schema.codes or {}).get(fence.column, ()))
        wild = pl.Series(cells.name, fence.excludes(as_numbers(cells)))
        faults.append(("wild_cell", wild, why_wild(fence, cells.filter(wild))))
    rows = np.flatnonzero(~np.any([where.to_numpy() for _, where, _ in faults], axis=0))
    rows = rows if count is None else rows.repeat(_cases(table, count)[rows])
    frame = schema.inputs(table)
    dataset = Dataset(
        frame if count is None and len(rows) == frame.height else frame[rows],
        y[rows].to_numpy(),
        schema.task,
        w=None if weight is None else weight[rows].to_numpy(),
        groups=None if group is None else _group_codes(group[rows]),
        times=None if time is None else as_numbers(time[rows]),
        time_column=None if time is None else time.name,
        seed=seed,
        texts=tuple(column.name for column in schema.features if column.kind == "text"),
        codes=schema.codes or {},
        exposure=None if exposure is None else exposure.name,
    )
    findings = [_left_out(table, *fault) for fault in faults if fault[1].any()]
    return Labelled(dataset, rows, findings)


def _no_exposure(targets: pl.Series) -> str:
    """Return the reason for leaving these rows out, and what of the target goes with them."""
    reason = "is blank, or not above zero"
    if not targets.dtype.is_numeric() or (lost := targets.filter(targets > 0)).is_empty():
        return reason
    return (
        f'{reason}. Yet "{targets.name}" is above zero in {len(lost):,} of these, and comes to '
        f"{lost.sum():,.10g} there, which no rate or score includes. If that is real, correct the "
        "exposure"
    )


def _feature(table: Table, name: str) -> Column:
    """A column that was named is read as categories, which sentences that hardly repeat are not."""
    column = table.columns[name]
    prose = column.kind == "category" and column.meaning is None and is_prose(table.frame[name])
    return replace(column, kind="text") if prose else column


def _cases(table: Table, count: pl.Series) -> Ints:
    if len(lines := table.lines.filter((count < 0) | (count != count.round()))):
        raise GlassfitError(
            f'The count "{count.name}" is negative or not whole in row {lines[0]}. For shares of a '
            f"case, use {option.weight}."
        )
    if count.sum() > MOST_CASES:
        raise GlassfitError(
            f'"{count.name}" adds up to more than {MOST_CASES:,} cases. Use {option.weight} '
            "instead."
        )
    return count.fill_null(0).cast(pl.Int64).to_numpy()


def _column(table: Table, name: str | None, job: Option, kinds: list[str]) -> Column | None:
    if name is None:
        return None
    if (column := table.columns[name]).kind not in kinds:
        raise GlassfitError(
            f'{job} needs a {" or ".join(kinds)} in each row, but "{name}" was read as '
            f"{column.kind}. `glassfit inspect` shows why, and {option.kinds} overrides it."
        )
    return column


def _check_weights(table: Table, weight: pl.Series) -> None:
    if len(lines := table.lines.filter(weight < 0)):
        raise GlassfitError(f'The weight "{weight.name}" is negative in row {lines[0]}.')


def _group_codes(group: pl.Series) -> Ints:
    """A row with no group is a group of its own."""
    codes = group.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
    return np.where(codes > 0, codes, -np.arange(len(codes)))


def _left_out(table: Table, code: str, where: pl.Series, reason: str) -> Finding:
    lines = table.lines.filter(where)
    rows = f"row {lines[0]}" if len(lines) == 1 else f"{len(lines):,} rows, from row {lines[0]} on"
    return Finding(code, (where.name,), f'Left out {rows}: "{where.name}" {reason}.')

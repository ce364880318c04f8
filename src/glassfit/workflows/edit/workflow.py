"""`edit` and `fit --like`. Both are the ordinary fit, with an earlier model's terms as family."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError, collect_warnings, quoted
from glassfit.core.files import bare_name
from glassfit.core.ownership import marks_of
from glassfit.core.remedies import Option, flags, option
from glassfit.model.edits import ACTIONS, Constraint, Edit, Revision
from glassfit.model.features.numbers import Amount
from glassfit.model.fitted_model import FittedModel
from glassfit.model.report import Score
from glassfit.model.table_model import TableModel
from glassfit.model.terms.term import Term
from glassfit.numerics.threads import one_blas_thread, parallel_map
from glassfit.selection.dataset import Dataset
from glassfit.selection.families.additive.given import GivenTerms
from glassfit.selection.metrics import resampled_weights
from glassfit.selection.pipeline import ModelSpec, fit_spec
from glassfit.selection.search import SearchPlan
from glassfit.tables.formats.sources import Source, files_of
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Table
from glassfit.workflows.edit.asking import Asked, as_texts
from glassfit.workflows.edit.checking import check_against, check_rows, moved_too, worded
from glassfit.workflows.edit.lineage import Lineage
from glassfit.workflows.edit.serving import given_in, with_given
from glassfit.workflows.fit.choosing import Posed
from glassfit.workflows.fit.options import FitOptions
from glassfit.workflows.fit.scan import TableScan
from glassfit.workflows.fit.study import Splitting
from glassfit.workflows.fit.workflow import fit_table, posed

# What `fit --like` may be told. All else shapes the model, and so is the earlier one's to say.
FREE = {"test", "test_size", "folds", "validation_size", "group", "time", "weight", "count"}
FREE |= {"metric", "wild", "out_of_fold", "seed", "scheduler", "budget", "like"}
RIVALS = {"test": "test_size", "folds": "validation_size", "group": "time"}


class _SameRows(Exception):
    """The table has turned out to hold the very rows on which the terms were chosen."""


def fit_like(
    earlier: TableModel, source: Source, given: Mapping[str, Any], reading: ReadOptions
) -> TableModel:
    """Fit the earlier model's terms to this table. `given` has the options that the user set."""
    lineage, same_file = Lineage(earlier), _is_same_file(earlier, source)
    revision, own, narrow = (
        lineage.revision,
        lineage.options,
        _for_other_rows(lineage.options, earlier),
    )
    for name in given.keys() - FREE:
        if _differs(own, name, given[name]) and _differs(narrow, name, given[name]):
            raise GlassfitError(
                f"{option.like} takes its target, its terms and their shapes from the model, so it "
                f"excludes {'another ' * (name == 'target')}{Option(name)}."
            )
    constraints = tuple(edit.constraint for edit in revision.edits)

    def run(seen: bool) -> TableModel:
        def planner(asked: FitOptions, table: Table, scan: TableScan, rows: Dataset) -> SearchPlan:
            lineage.check_columns(rows)
            whole = all(column.name in table.columns for column in earlier.schema.features)
            if (
                not (seen or revision.borrowed)
                and whole
                and _are_same_rows(earlier, scan.rows, rows)
            ):
                raise _SameRows  # to choose terms again, a fold needs all the columns
            return lineage.plan(constraints, seen, asked, table, scan, rows)

        replaced = {name for pair in RIVALS.items() if given.keys() & pair for name in pair}
        options = {k: v for k, v in (own if seen else narrow).items() if k not in replaced}
        asked = FitOptions(**options | {name: given[name] for name in given.keys() & FREE})
        fitted = fit_table(source, asked, lineage.reading(reading, same_file), planner)
        _check_same_task(earlier, fitted)
        command = fitted.report.command
        return replace(fitted, revision=replace(revision, command=command, borrowed=not seen))

    try:
        return run(seen=same_file and not revision.borrowed)
    except _SameRows:
        return run(seen=True)


def _differs(options: dict[str, Any], name: str, value: Any) -> bool:
    rivals: dict[str, Any] = dict.fromkeys(["features", "drop"])
    before, after = FitOptions(**options), FitOptions(**options | rivals | {name: value})
    return bool(getattr(before, name) != getattr(after, name))


def _are_same_rows(earlier: TableModel, count: int, rows: Dataset) -> bool:
    """A frame leaves no mark, so it is known by its length and by the medians of its numbers."""
    read, measured = earlier.model.columns, rows.measured
    amounts = (v for v in earlier.model.variables if type(v) is Amount and v.column in read)
    return count == earlier.report.rows and all(
        np.isclose(np.nanmedian(measured[v.column].to_numpy()), v.fill) for v in amounts
    )


def _is_same_file(earlier: TableModel, source: Source) -> bool:
    marks = marks_of(files_of(source))
    return bool(marks) and set(marks[1::2]) <= set(earlier.origin)


def _for_other_rows(options: dict[str, Any], earlier: TableModel) -> dict[str, Any]:
    """Another table need have only the columns that the terms read, and poses the same task."""
    task, read = earlier.task, earlier.model.columns
    options = options | {"features": list(read), "drop": None}
    for name in ("increasing", "decreasing"):
        named = getattr(FitOptions(**options), name) or ()
        options[name] = [c for c in read if c.casefold() in map(str.casefold, named)] or None
    if task.positive is not None:
        options["positive"] = task.classes[task.positive]
    if task.name in ("regression", "classification"):
        options["task"] = task.name
    return options


def _check_same_task(earlier: TableModel, fitted: TableModel) -> None:
    before, now = earlier.task.classes, fitted.task.classes
    if set(before) != set(now):
        raise GlassfitError(
            f'In this table "{fitted.task.target}" is {quoted(now)}, but the model tells apart '
            f"{quoted(before)}."
        )


class Preview(NamedTuple):
    """What some edits would do. The terms are fitted without the test rows."""

    edits: tuple[Edit, ...]  # the new ones, each with its cost
    terms: tuple[Term, ...]  # all that the model would have


@dataclass(frozen=True)
class Editor:
    """A model with its table, which is read once, however many edits are tried."""

    earlier: TableModel
    source: Source
    reading: ReadOptions
    test: Source | None = None

    @cached_property
    def _lineage(self) -> Lineage:
        return Lineage(self.earlier)

    @cached_property
    def _asked(self) -> tuple[FitOptions, ReadOptions]:
        options = self._lineage.options
        if self.test is not None:
            options |= {"test": self.test, "test_size": None}
        same_file = _is_same_file(self.earlier, self.source)
        return FitOptions(**options), self._lineage.reading(self.reading, same_file)

    @cached_property
    def _posed(self) -> Posed:
        return posed(self.source, *self._asked, partial(self._lineage.plan, self._old, False))

    @property
    def _old(self) -> tuple[Constraint, ...]:
        return tuple(edit.constraint for edit in self._lineage.revision.edits)

    @cached_property
    def _divided(self) -> tuple[list[Dataset], list[Dataset]]:
        """The rows to learn from and the rows to test on, just as `fit` divides them."""
        rows, test = self._posed.dataset, self._posed.test
        if test is not None:
            return [rows], [test]
        splits = self._asked[0].as_(Splitting).for_test(rows)
        return [rows.take(s.train) for s in splits], [rows.take(s.test) for s in splits]

    @cached_property
    def _unedited(self) -> list[FittedModel]:
        return self._fitted(())

    def _family(self, new: tuple[Constraint, ...]) -> GivenTerms:
        (family,) = self._posed.plan.families
        return given_in(family).obeying((*self._old, *new))

    def _fitted(self, new: tuple[Constraint, ...]) -> list[FittedModel]:
        given, (family,) = self._family(new), self._posed.plan.families
        spec = ModelSpec(with_given(family, given), given.preparation, {})
        with collect_warnings():
            return [fit_spec(spec, rows) for rows in self._divided[0]]

    def _terms(self, new: tuple[Constraint, ...]) -> tuple[Term, ...]:
        return self._family(new).terms(self._posed.dataset)

    def _checked(self, edits: Mapping[str, Any]) -> dict[Constraint, str]:
        """Return each new constraint, in words that name the other terms that go with it."""
        options, rows = self._asked[0], self._posed.dataset
        dates = [column.name for column in self.earlier.schema.features if column.kind == "date"]
        standing = [
            Constraint(action, name)
            for action in ("increasing", "decreasing")
            for name in rows.frame.columns
            if name.casefold() in map(str.casefold, getattr(options, action) or ())
        ]
        if rows.exposure and rows.exposure in as_texts(edits.get("drop")):
            raise GlassfitError(f'"{rows.exposure}" is the exposure, which the model cannot lose.')
        found: dict[Constraint, str] = {}
        for one in Asked(self._terms(()), dates).constraints(edits):
            before, dated = self._terms(tuple(found)), one.subject in dates
            check_against(one, [*standing, *self._old, *found], before, dated)
            check_rows(one, rows.measured, rows.n_classes, dated)
            if not (after := self._terms((*found, one))):
                raise GlassfitError(f"To {worded(one, dated)} would leave the model no term.")
            kept = {one.subject, *(term.title for term in after)}
            gone = [t.title for t in before if t.columns[1:] and t.title not in kept]
            also = moved_too(one, [*self._old, *found], after)
            words = worded(one, dated) + (f", along with {quoted(also, most=1000)}" if also else "")
            found[one] = words + (f", which removes {quoted(gone)}" if gone else "")
        return found

    def preview(self, why: str = "", **edits: Any) -> Preview:
        """Refit with each edit in turn, and measure what it adds to the loss on the test rows."""
        if unknown := edits.keys() - set(ACTIONS):
            raise TypeError(f"There is no edit {quoted(sorted(unknown))}. Use {quoted(ACTIONS)}.")
        words, metric, tests = self._checked(edits), self._posed.metric, self._divided[1]
        new = tuple(words)
        with one_blas_thread():
            stages = parallel_map(
                lambda n: self._fitted(new[:n]) if n else self._unedited, range(len(new) + 1)
            )
        tested = tests[0] if len(tests) == 1 else Dataset.joined(tests)
        weightings = resampled_weights(tested)
        losses = []
        for models in stages:
            predicted = [model.predict(t.frame) for model, t in zip(models, tests, strict=True)]
            losses.append(metric.sign * metric.under(weightings, tested, np.concatenate(predicted)))
        made = [
            Edit(one, words[one], why, metric.name, _with_interval(gaps))
            for one, gaps in zip(new, np.diff(losses, axis=0), strict=True)
        ]
        return Preview(tuple(made), stages[-1][0].terms)

    def edited(self, why: str, model_name: str, **edits: Any) -> TableModel:
        """Return the model with these edits: refitted, tested and described as `fit` would."""
        if not isinstance(why, str) or not why.strip():
            raise GlassfitError(f"{option.why} must give the reason for the edit, for its log.")
        earlier = self._lineage.revision
        log = (*earlier.edits, *self.preview(why.strip(), **edits).edits)
        constraints = tuple(edit.constraint for edit in log)
        planner = partial(self._lineage.plan, constraints, not earlier.borrowed)
        fitted = fit_table(self.source, *self._asked, planner)
        _check_same_task(self.earlier, fitted)
        asked = [w for a in ACTIONS for text in as_texts(edits.get(a)) for w in flags({a: text})]
        asked += flags({"test": None if self.test is None else bare_name(self.test, "TEST")})
        files = model_name, bare_name(self.source, "TABLE")
        command = [
            "glassfit",
            "edit",
            *files,
            *asked,
            *flags({"why": why, "out": "edited.glassfit"}),
        ]
        return replace(
            fitted,
            report=replace(fitted.report, command=shlex.join([*command, *self.reading.flags()])),
            revision=Revision(fitted.report.command, earlier.source, earlier.borrowed, log),
        )


def _with_interval(gaps: Floats) -> Score:
    """The first gap is that of the rows themselves, and the rest are those of bootstrap samples."""
    finite = gaps[1:][np.isfinite(gaps[1:])]
    lower, upper = np.quantile(finite, [0.025, 0.975]) if len(finite) else (np.nan, np.nan)
    return Score(float(gaps[0]), float(lower), float(upper))

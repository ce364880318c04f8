"""Contributions in words: `tenure is 2 (typically 29): raises the chance …, from 24% to 46%`.

The second figure is the row's prediction. The first is what it would be if those columns had only
their average effect.
"""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from glassfit.core.arrays import Ints, Mask
from glassfit.core.formatting import amount
from glassfit.model.adverse import Adverse
from glassfit.model.profile import LevelSummary, WordSummary
from glassfit.model.terms.view import FormulaView
from glassfit.model.wording import chance, in_units, listed, spoken
from glassfit.predict.contributions import Contributions, Explainer
from glassfit.predict.telling_words import weightiest, words_by_column
from glassfit.predict.typical import typical_row
from glassfit.tables.table import Column

TYPICAL_SHARE = 0.2  # of the rows, that the commonest level needs to be called typical
NEGLIGIBLE = 1e-12  # of the sizes of all that is added up: rounding, and no reason


class Reasons:
    def __init__(self, explainer: Explainer, features: Sequence[Column]) -> None:
        self._explainer, self._features = explainer, {column.name: column for column in features}
        self._summaries = {summary.column: summary for summary in explainer.profile.columns}
        self._words = words_by_column(explainer.model.terms)
        self._typical = typical_row(explainer.model, explainer.profile)

    def columns(
        self, frame: pl.DataFrame, found: Contributions, count: int, adverse: Adverse | None = None
    ) -> list[pl.Series]:
        """Return the columns of reasons, which are blank where a row has fewer."""
        found, allowed = self._explainer.grouped(found), None
        if adverse:  # of two classes, what lowers the one raises the other
            sign = np.where(found.classes == adverse.column, adverse.sign, -adverse.sign)
            allowed = (sign[:, None] * found.values > 0) & citable(self._explainer)
        ranked, texts = largest(found, count, allowed), np.full((frame.height, count), None)
        for group in np.unique(ranked[ranked >= 0]).tolist():
            rows, ranks = np.nonzero(ranked == group)
            texts[rows, ranks] = self.sentences(frame, found, group, rows)
        return [pl.Series(f"reason_{i + 1}", texts[:, i].tolist(), pl.String) for i in range(count)]

    def sentences(
        self, frame: pl.DataFrame, found: Contributions, group: int, rows: Ints
    ) -> list[str]:
        """`found` has a value for each of the explainer's groups."""
        facts = self.facts(frame, found, group, rows, compared=True)
        hedge = "" if self._explainer.model.readable else " (estimated)"
        changes = self._changes(found, group, rows)
        return [f"{fact}: {change}{hedge}" for fact, change in zip(facts, changes, strict=True)]

    def _changes(self, found: Contributions, group: int, rows: Ints) -> list[str]:
        explainer, steps, classes = self._explainer, found.values[rows, group], found.classes[rows]
        task, scale = explainer.task, explainer.scale
        verbs = np.where(steps > 0, "raises", "lowers").tolist()
        if scale.kind == "score" and task.width > 1:  # it has no probabilities
            each = zip(verbs, classes.tolist(), np.abs(steps).tolist(), strict=True)
            return [f'{verb} the score of "{scale.name(k)}" by {amount(x)}' for verb, k, x in each]
        subjects = {k: task.subject(k) for k in np.unique(classes).tolist()}
        held = [j for j, one in enumerate(explainer.groups) if not one.columns]
        values = found.values[rows]
        with np.errstate(all="ignore"):  # a prediction may overflow
            after = found.base[rows] + values.sum(axis=1)
            # What the limits held back of this prediction is no part of the other.
            before = found.base[rows] + np.delete(values, [group, *held], axis=1).sum(axis=1)
        starts = explainer.predictions(before) if group not in held else scale.inverse(before)
        spans = map(self._span, starts.tolist(), explainer.predictions(after).tolist())
        told = zip(verbs, classes.tolist(), spans, strict=True)
        return [f"{verb} {subjects[k]}{span}" for verb, k, span in told]

    def _span(self, start: float, end: float) -> str:
        """Write both with as many digits as it takes to tell them apart, within reason."""
        task = self._explainer.task
        if not math.isfinite(start + end):
            return ""
        for extra in range(3):
            if task.gives_chances:
                a, b = chance(start, extra), chance(end, extra)
            else:
                a, b = (in_units(value, task.column, 3 + extra) for value in (start, end))
            if a != b:
                return f", from {a} to {b}"
        return f", though it is {b} either way"

    def facts(
        self, frame: pl.DataFrame, found: Contributions, group: int, rows: Ints, compared: bool
    ) -> list[str]:
        """What these rows hold in a group's columns; if `compared`, beside what is typical."""
        if not (names := self._explainer.groups[group].columns):
            return ["the prediction is held within its limits"] * len(rows)
        if view := self._words.get(names):
            toward = found.weights[rows] * np.sign(found.values[rows, group, None])
            return weightiest(view, frame[view.column][rows], toward)
        each = [self._values(frame[name][rows], compared and len(names) == 1) for name in names]
        return each[0] if len(each) == 1 else [*map(listed, zip(*each, strict=True))]

    def _values(self, values: pl.Series, compared: bool) -> list[str]:
        name, summary = values.name, self._summaries[values.name]
        column, typical = self._features[name], self._typical[name]
        beside, usual = f" (typically {spoken(typical)})", " (as is typical)"
        if isinstance(summary, LevelSummary) and typical is not None:
            place = summary.levels.index(typical)
            if summary.shares[place] < TYPICAL_SHARE:
                beside, usual = f" (most often {spoken(typical)})", " (the commonest)"
                compared &= place == 0
        elif typical is None:
            compared &= not isinstance(summary, WordSummary) and summary.shares[-1] >= TYPICAL_SHARE
        if not compared:
            beside = usual = ""
        facts = {
            value: f"{name} is {spoken(value, column)}{usual if value == typical else beside}"
            for value in values.unique().to_list()
        }
        return [facts[value] for value in values.to_list()]


def citable(explainer: Explainer) -> Mask:
    """Say which groups can count against a row. Its exposure and the model's limits cannot."""
    views = (term.view() for term in explainer.model.terms)
    given = {(view.exposure,) for view in views if isinstance(view, FormulaView)} | {()}
    return np.array([group.columns not in given for group in explainer.groups], dtype=bool)


def largest(found: Contributions, count: int, allowed: Mask | None = None) -> Ints:
    """Return each row's `allowed` parts by falling size, with −1 for one that adds nothing."""
    sizes = np.abs(found.values)
    finite = np.where(np.isfinite(sizes), sizes, 0)
    sizes = sizes if allowed is None else np.where(allowed, sizes, 0)
    ranked = np.argsort(-sizes, axis=1, kind="stable")[:, :count]
    noise = NEGLIGIBLE * (np.abs(found.base) + finite.sum(axis=1))
    return np.where(np.take_along_axis(sizes, ranked, axis=1) > noise[:, None], ranked, -1)

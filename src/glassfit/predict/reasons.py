"""Contributions in words: `tenure is 2 months (typically 29): odds of Yes × 3.1`."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import polars as pl

from glassfit.core.arrays import Ints
from glassfit.model.profile import LevelSummary, WordSummary
from glassfit.model.wording import spoken
from glassfit.predict.contributions import Contributions, Explainer
from glassfit.predict.telling_words import weightiest, words_by_column
from glassfit.tables.table import Column

TYPICAL_SHARE = 0.2  # of the rows, that the commonest level needs to be called typical
NEGLIGIBLE = 1e-12  # of the sizes of all that is added up: rounding, and no reason


class Reasons:
    def __init__(self, explainer: Explainer, features: Sequence[Column]) -> None:
        self._explainer, self._features = explainer, {column.name: column for column in features}
        self._summaries = {summary.column: summary for summary in explainer.profile.columns}
        self._words = words_by_column(explainer.model.terms)

    def columns(self, frame: pl.DataFrame, found: Contributions, count: int) -> list[pl.Series]:
        """Return the columns of reasons, which are blank where a row has fewer."""
        ranked, texts = largest(found, count), np.full((frame.height, count), None)
        for part in np.unique(ranked[ranked >= 0]).tolist():
            rows, ranks = np.nonzero(ranked == part)
            texts[rows, ranks] = self.sentences(frame, found, part, rows)
        return [pl.Series(f"reason_{i + 1}", texts[:, i].tolist(), pl.String) for i in range(count)]

    def sentences(
        self, frame: pl.DataFrame, found: Contributions, part: int, rows: Ints
    ) -> list[str]:
        scale, facts = self._explainer.scale, self.facts(frame, found, part, rows, compared=True)
        subjects = {k: scale.subject(k) for k in np.unique(found.classes[rows]).tolist()}
        changes = map(cache(scale.change), found.values[rows, part].tolist())
        hedge = "" if self._explainer.model.readable else " (estimated)"
        return [
            f"{fact}: {subjects[k]} {change}{hedge}"
            for fact, k, change in zip(facts, found.classes[rows].tolist(), changes, strict=True)
        ]

    def facts(
        self, frame: pl.DataFrame, found: Contributions, part: int, rows: Ints, compared: bool
    ) -> list[str]:
        """What these rows hold in a part's columns; if `compared`, beside what is typical."""
        if not (names := self._explainer.names[part]):
            return ["the prediction is held within its limits"] * len(rows)
        if view := self._words.get(names):
            toward = found.weights[rows] * np.sign(found.values[rows, part, None])
            return weightiest(view, frame[view.column][rows], toward)
        each = [self._values(frame[name][rows], compared) for name in names]
        return [" together with ".join(facts) for facts in zip(*each, strict=True)]

    def _values(self, values: pl.Series, compared: bool) -> list[str]:
        name, summary = values.name, self._summaries[values.name]
        column = self._features[name]
        typical = None if isinstance(summary, WordSummary) else summary.typical
        beside, usual = f" (typically {spoken(typical)})", " (as is typical)"
        if isinstance(summary, LevelSummary) and summary.shares[0] < TYPICAL_SHARE:
            beside, usual = f" (most often {spoken(typical)})", " (the commonest)"
        if typical is None or not compared:
            beside = usual = ""
        facts = {
            value: f"{name} is {spoken(value, column)}{usual if value == typical else beside}"
            for value in values.unique().to_list()
        }
        return [facts[value] for value in values.to_list()]


def largest(found: Contributions, count: int) -> Ints:
    """Return each row's parts by falling size, with −1 for one that adds nothing."""
    sizes = np.abs(found.values)
    ranked = np.argsort(-sizes, axis=1, kind="stable")[:, :count]
    finite = np.where(np.isfinite(sizes), sizes, 0)
    noise = NEGLIGIBLE * (np.abs(found.base) + finite.sum(axis=1))
    return np.where(np.take_along_axis(sizes, ranked, axis=1) > noise[:, None], ranked, -1)

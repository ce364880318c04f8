"""The seasonal baseline: next year, week or day will be like the last one."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Certificate
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.features.dates import WEEKDAYS, DatePart, Weekday, cycles_of
from glassfit.model.fitted_model import FittedModel
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.term import Term
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Family, ModelForm, Setting, Training, Unsuited, setting

DAYS = {"year": 365, "week": 7, "day": 1}


class Seasonal(Family):
    name = "seasonal"
    titles: ClassVar = {"regression": "a repeat of the latest season"}
    words: ClassVar = {"season": "repeats the last {}"}
    form = ModelForm.REFERENCE

    def by_default(self, dataset: Dataset) -> bool:
        return self.serves(dataset) and bool(_seasons(dataset))

    def settings(self, training: Training) -> list[Setting]:
        if not (seasons := _seasons(training.dataset)):
            raise Unsuited(
                "it needs a time column, with dates that go round a year, a week or a day"
            )
        return [setting(season=season) for season in seasons]

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        dataset, season = training.dataset, params["season"]
        if season not in _seasons(dataset):
            raise Unsuited(f"the rows don't go round a {season}")
        # A second's grace, as days are not exact in binary.
        start = dataset.known_times.max() - DAYS[season] + 1 / 86400
        latest = dataset.take(np.flatnonzero(dataset.known_times > start))
        mean = latest.average()
        latest = replace(latest, y=latest.y - mean)
        term = _by_weekday(latest) if season == "week" else _by_calendar(latest, season)
        claim = (
            f"Every prediction is the average at that time of the latest {season}, which has "
            f"{len(latest):,} training rows."
        )
        return training.model([term], Certificate(True, claim), mean)


def _seasons(dataset: Dataset) -> list[str]:
    time = dataset.frame.get_column(dataset.time_column or "", default=None)
    if dataset.times is None or time is None or not time.dtype.is_temporal():
        return []
    return [cycle for cycle in cycles_of(time) if cycle in DAYS]


def _by_weekday(rows: Dataset) -> Term:
    source = Weekday(str(rows.time_column), None)
    days, place = np.unique(Evaluator(rows.frame)(source.place(WEEKDAYS)), return_inverse=True)
    names, none = tuple(WEEKDAYS[int(day)] for day in days), np.zeros(0, dtype=np.int64)
    return Levels(source, names, _means(rows, place.ravel()), np.zeros(1), np.zeros(1), none, None)


def _by_calendar(rows: Dataset, season: str) -> Term:
    reading = DatePart(str(rows.time_column), "month" if season == "year" else "hour")
    when = Evaluator(rows.frame)(reading.formula())[:, 0].round(6)
    knots, place = np.unique(when, return_inverse=True)
    if len(knots) < 2:
        raise Unsuited(f"the latest {season} has only one time in it")
    return Curve(reading, knots, _means(rows, place), None, "flat", np.zeros(1))


def _means(rows: Dataset, place: Ints) -> Floats:
    return (np.bincount(place, rows.weights * rows.y) / np.bincount(place, rows.weights))[:, None]

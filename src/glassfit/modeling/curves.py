"""Training and validation error, against a model's complexity and against the number of rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from glassfit.diagnostics import collect_warnings
from glassfit.modeling.results import ErrorCurve
from glassfit.numerics.threads import parallel_map
from glassfit.selection.family import Family
from glassfit.selection.predictor import PROBE_ROWS, Recipe, fit_recipe
from glassfit.selection.search import Search
from glassfit.selection.splits import Split
from glassfit.selection.validation import Validation

SHARES = (1, 1 / 2, 1 / 4, 1 / 8)
ENOUGH_JUDGED_ROWS = 150


def complexity_curve(search: Search, family: Family) -> ErrorCurve | None:
    """Along the family's knob, with all else as in its best model."""
    used = {
        name
        for tried in search.tried
        if tried.recipe.family is family
        for name in tried.recipe.params
    }
    if (knob := next((name for name in family.knobs if name in used), None)) is None:
        return None
    best = search.best(family).recipe
    fixed = best.params | family.drawn_with
    points = [
        (recipe.params[knob], training, value)
        for recipe, value, training in search.tried
        if knob in recipe.params
        and recipe == replace(best, params=fixed | {knob: recipe.params[knob]})
    ]
    return ErrorCurve(family.name, knob, *np.array(points).T) if len(points) > 1 else None


def learning_curve(validation: Validation, recipe: Recipe) -> ErrorCurve | None:
    """The chosen model fitted to ever fewer rows, on as many folds as give a steady score."""
    count = -(-ENOUGH_JUDGED_ROWS // len(validation.splits[-1].judge))
    splits = validation.splits[-count:]
    points = np.array(parallel_map(partial(_point, validation, recipe, splits), SHARES))[::-1]
    points = points[np.isfinite(points).all(axis=1)]
    return ErrorCurve(recipe.family.name, "rows", *points.T) if len(points) > 1 else None


def _point(
    validation: Validation, recipe: Recipe, splits: list[Split], share: float
) -> tuple[float, ...]:
    """Rows, training score and validation score; NaN where the model needs more rows."""
    scores = []
    for split in splits:
        learn, judge = map(validation.problem.take, split)
        count = round(share * len(learn))
        learn = learn.take(
            learn.some_rows(count) if learn.times is None else np.argsort(-learn.times)[:count]
        )
        if count < 3:
            return (np.nan,) * 3
        try:
            with collect_warnings():
                predictor = fit_recipe(recipe, learn)
        except ValueError:
            return (np.nan,) * 3
        parts = (learn.take(learn.some_rows(PROBE_ROWS)), judge)
        scores.append([count, *(validation.metric(p, predictor.predict(p.frame)) for p in parts)])
    rows, training, unseen = np.mean(scores, axis=0)
    return round(rows), training, unseen

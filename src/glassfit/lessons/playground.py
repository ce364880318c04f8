"""One learner at one setting, on points that a student has painted in the unit square."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError, collect_warnings, suggestion
from glassfit.estimators.perceptron import Perceptron
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.neural.mlp import MLPClassifier, MLPRegressor
from glassfit.numerics.threads import one_thread
from glassfit.present.report.words import figure
from glassfit.selection.dataset import Dataset
from glassfit.selection.families import family
from glassfit.selection.families.additive.family import Additive
from glassfit.selection.families.additive.model import Shape
from glassfit.selection.family import Unsuited
from glassfit.selection.pipeline import ModelSpec, Preparation, fit_spec
from glassfit.tables.table import Column

CELLS = 64  # along each side of the square
CLASSES = 3
FEWEST_POINTS = 4


class ClickedPoint(NamedTuple):
    x: float
    y: float
    colour: int
    held_out: bool


@dataclass(frozen=True)
class PlaygroundLearner:
    """Its `values` for the `parameter` run from the simplest model to the most flexible."""

    name: str
    title: str
    setting: str = ""
    parameter: str = ""
    values: Sequence[Any] = (None,)
    fixed: Mapping[str, Any] = field(default_factory=dict)  # its other parameters


_LASSO = PlaygroundLearner(
    "lasso", "Lasso", "Penalty α", "alpha", (1, 0.5, 0.3, 0.2, 0.1, 0.03, 0.001)
)
_SPLINE = PlaygroundLearner("spline", "Spline", "Knots", "n_knots", (3, 4, 5, 6, 8, 12, 20))
_KNN = PlaygroundLearner("knn", "Nearest neighbours", "k", "n_neighbors", (50, 25, 15, 9, 5, 3, 1))
_VOTES = {"weights": "uniform", "smoothing": 1e-9}
_PENALTY = {"C": 1000.0}  # without one, colours that don't overlap have no best fit
_MLP = PlaygroundLearner("mlp", "Neural network", "Hidden units", "units", (1, 2, 3, 5, 8, 16, 32))
_PERCEPTRON = PlaygroundLearner(
    "perceptron", "Perceptron", "Passes, at most", "max_iter", (1, 2, 5, 10, 20, 40)
)
LEARNERS = {
    "classes": (
        PlaygroundLearner(
            "polynomial", "Polynomial logistic", "Degree", "degree", range(1, 8), _PENALTY
        ),
        PlaygroundLearner(
            "linear", "Logistic regression", "C", "C", (0.001, 0.003, 0.01, 0.1, 1, 100)
        ),
        _LASSO,
        _PERCEPTRON,
        replace(_SPLINE, fixed=_PENALTY),
        PlaygroundLearner(
            "additive", "Additive model", "Pairs of columns, at most", "pairs", (0, 1)
        ),
        replace(_KNN, fixed=_VOTES),
        _MLP,
    ),
    "curve": (
        PlaygroundLearner("polynomial", "Polynomial", "Degree", "degree", range(1, 16)),
        PlaygroundLearner(
            "linear", "Ridge regression", "Penalty α", "alpha", (1000, 300, 100, 30, 10, 1, 0)
        ),
        _LASSO,
        _SPLINE,
        PlaygroundLearner("curve", "Growth curve", "Form", "form", ("exponential", "logistic")),
        PlaygroundLearner("additive", "Additive model"),
        replace(_KNN, fixed={"weights": "uniform"}),
        _MLP,
    ),
}


def play(task: str, name: str, step: int, points: Sequence[ClickedPoint]) -> dict[str, Any]:
    """The errors in words, and the `fit`: a height for each x, or for each cell each colour's
    probability, by rows from the top.
    """
    learners = {learner.name: learner for learner in LEARNERS[task]}
    if (learner := learners.get(name)) is None:
        raise GlassfitError(f'There is no learner "{name}". {suggestion(name, learners)}')
    if step not in range(len(learner.values)):
        raise GlassfitError(f"{learner.title} has no setting number {step}.")
    held = np.array([point.held_out for point in points], dtype=bool)
    if (solid := int((~held).sum())) < FEWEST_POINTS:
        raise GlassfitError(
            f"Paint more points. The learner needs at least {FEWEST_POINTS} solid ones, and has "
            f"{solid}: the hollow ones are kept for its test."
        )
    rows, grid = _dataset(task, points), _grid(task)
    if task == "classes" and len(set(rows.y[~held])) < 2:
        raise GlassfitError("Paint some points in a second colour.")
    training, queries = rows.take(np.flatnonzero(~held)), pl.concat([rows.frame, grid])
    try:
        with collect_warnings(), one_thread():  # failing to converge is part of the lesson
            predicted = _predicted(learner, learner.values[step], training, queries)
    except Unsuited as reason:
        raise GlassfitError(f"{learner.title} cannot fit these points: {reason}.") from reason
    own, fit = np.split(predicted, [len(rows)])
    return {
        "fit": fit.round(3).tolist(),
        "train": _error(rows.y[~held], own[~held]),
        "test": _error(rows.y[held], own[held]) if held.any() else "no test points",
    }


def _dataset(task: str, points: Sequence[ClickedPoint]) -> Dataset:
    x, y, colour, _ = map(np.array, zip(*points, strict=True))
    if task == "curve":
        return Dataset(pl.DataFrame({"x": x}), y, Regression(Column("y", "number")))
    colours = Classification(Column("colour", "category"), tuple(map(str, range(CLASSES))))
    return Dataset(pl.DataFrame({"x": x, "y": y}), colour, colours)


def _grid(task: str) -> pl.DataFrame:
    if task == "curve":
        return pl.DataFrame({"x": np.linspace(0, 1, 8 * CELLS)})
    centres = (np.arange(CELLS) + 0.5) / CELLS
    return pl.DataFrame({"x": np.tile(centres, CELLS), "y": centres[::-1].repeat(CELLS)})


def _predicted(
    learner: PlaygroundLearner, value: Any, training: Dataset, queries: pl.DataFrame
) -> Floats:
    if learner is _MLP:  # the family would choose its own size
        return _by_a_network(value, training, queries)
    if learner is _PERCEPTRON:  # and its own number of passes
        line = Perceptron(max_iter=value, random_state=0).fit(training.frame.to_numpy(), training.y)
        return np.asarray(np.eye(CLASSES)[line.predict(queries.to_numpy())])
    kind, params = family(learner.name), {learner.parameter: value} if learner.parameter else {}
    if isinstance(kind, Additive):
        kind = replace(kind, shape=Shape(value))
    elif learner.name == "knn":
        params = {"n_neighbors": min(value, len(training))}
    params |= learner.fixed
    return fit_spec(ModelSpec(kind, Preparation(), params), training).predict(queries)


def _by_a_network(units: int, training: Dataset, queries: pl.DataFrame) -> Floats:
    kind = training.task.pick({Regression: MLPRegressor, Classification: MLPClassifier})
    network = kind((units,), activation="tanh", solver="lbfgs", max_iter=200, random_state=0)
    network.fit(training.frame.to_numpy(), training.y)
    if isinstance(network, MLPRegressor):
        return network.predict(queries.to_numpy())
    return np.asarray(network.predict_proba(queries.to_numpy()) @ np.eye(CLASSES)[network.classes_])


def _error(actual: Floats, predicted: Floats) -> str:
    if predicted.ndim == 2:
        return f"{np.mean(predicted.argmax(axis=1) != actual):.1%} wrong"
    return f"RMSE {figure('rmse', float(np.sqrt(np.mean((predicted - actual) ** 2))), 3)}"

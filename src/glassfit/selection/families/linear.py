"""Linear, polynomial and spline models: least squares or logistic regression under three bases."""

import math
from functools import partial
from typing import Any, ClassVar

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.learners.linear.curves.polynomial_basis import PolynomialBasis
from glassfit.learners.linear.curves.spline_basis import SplineBasis
from glassfit.model.features.encoder import Encoder
from glassfit.model.fitted_model import FittedModel
from glassfit.model.terms.polynomial import monomial
from glassfit.numerics.blocks import ArrayRows, Rows, transformed
from glassfit.selection.dataset import Dataset
from glassfit.selection.families import bases
from glassfit.selection.families.bases import features
from glassfit.selection.families.linear_losses import LOSSES, LinearLoss
from glassfit.selection.family import Family, Fold, Setting, Training, Unsuited, setting

MOST_PRODUCTS = 1e9  # rows × terms², for degrees past 2
MOST_CELLS = 6e7  # rows × terms × sums

Basis = PolynomialBasis | SplineBasis


class _WeightedSums(Family):
    tries: ClassVar[tuple[str, ...]] = ("log_target", "log_inputs", "integer_categories")
    words: ClassVar = {
        "degree": "degree {}",
        "n_knots": "{} knots",
        "alpha": "ridge alpha = {:g}",
        "C": "C = {:g}",
    }
    bend: ClassVar[Any] = staticmethod(bases.lines)

    def basis(self, training: Training, params: dict[str, Any]) -> Basis | None:
        return None

    def streams_on(self, dataset: Dataset) -> bool:
        return True

    def rank(self, params: dict[str, Any]) -> tuple[int, ...]:
        """Without a penalty a model can be read with standard errors, so that comes first."""
        return (params.get("degree", 0), params.get("n_knots", 0), _penalised(params))

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        encoder, task = training.encoder, training.dataset.task
        basis = self.basis(training, params)
        plain = basis is None and not _penalised(params)
        names = encoder.names(encoder.indicators) + _names(encoder, basis)
        rows = training.rows(partial(features if plain else _standard_features, encoder, basis))
        coef, intercept, proof, errors = _loss(training).solve(rows, params, names)
        if basis is None and not plain:
            coef, intercept = bases.in_user_units(encoder, coef, intercept)
        terms, inference = (
            bases.as_terms(encoder, coef, basis, self.bend),
            errors if plain else None,
        )
        return training.model(terms, proof, intercept, link=task.link, inference=inference)


class Linear(_WeightedSums):
    name = "linear"
    titles: ClassVar = {
        "regression": "a linear regression",
        "classification": "a logistic regression",
    }
    knobs: ClassVar = {
        "alpha": "ridge alpha (less is more complex)",
        "C": "C (more is more complex)",
    }

    def path(self, fold: Fold) -> dict[Setting, Floats]:
        rows, queries = _design(fold, None)
        loss, whole = _loss(fold), {setting(): rows.n_features}
        return dict([*loss.prefixes(fold, rows, queries, whole), *loss.plain(fold, rows, queries)])


class Polynomials(_WeightedSums):
    """Powers and products of the numbers; categories only shift the surface."""

    name = "polynomial"
    titles: ClassVar = {
        "regression": "a polynomial regression",
        "classification": "a polynomial logistic regression",
    }
    knobs: ClassVar = {"degree": "degree"}
    bend = staticmethod(bases.polynomials)

    def outrun(self, dataset: Dataset) -> str | None:
        return (
            "the additive model has curves and pairs too, so on this many rows it runs only by name"
        )

    def basis(self, training: Training, params: dict[str, Any]) -> PolynomialBasis:
        return PolynomialBasis.learn(_numbers(training), params["degree"])

    def path(self, fold: Fold) -> dict[Setting, Floats]:
        count, room = _numbers(fold).n_features, _room(fold)
        highest = _loss(fold).highest_degree
        terms = {d: math.comb(count + d, d) - 1 for d in range(2, highest + 1)}
        if terms[2] > room:
            raise Unsuited(f"degree 2 has {terms[2]:,} terms, and this table has room for {room:,}")
        quick = min(room, math.sqrt(MOST_PRODUCTS / len(fold.dataset)))
        degrees = [d for d in terms if d == 2 or terms[d] <= quick]
        basis = self.basis(fold, {"degree": degrees[-1]})
        rows, queries = _design(fold, basis)
        spare = {setting(degree=d): (basis.exponents.sum(axis=1) > d).sum() for d in degrees}
        widths = {degree: int(rows.n_features - n) for degree, n in spare.items()}
        return dict(_loss(fold).prefixes(fold, rows, queries, widths))


class Splines(_WeightedSums):
    """A smooth curve for each number, added up."""

    name = "spline"
    titles: ClassVar = {
        "regression": "an additive spline regression",
        "classification": "an additive spline logistic regression",
    }
    knobs: ClassVar = {"n_knots": "knots"}
    bend = staticmethod(bases.splines)
    tries = ("log_target", "log_inputs")

    def outrun(self, dataset: Dataset) -> str | None:
        return "on so many rows the additive model finds the same curves"

    def basis(self, training: Training, params: dict[str, Any]) -> SplineBasis:
        return SplineBasis.learn(_numbers(training), params["n_knots"])

    def path(self, fold: Fold) -> dict[Setting, Floats]:
        count, room = _numbers(fold).n_features, _room(fold)
        options = _loss(fold).knot_counts
        if not (knots := [n for n in options if count * (n + 1) <= room]):
            raise Unsuited(f"it needs {4 * count:,} terms, and this table has room for {room:,}")
        path: dict[Setting, Floats] = {}
        for n_knots in knots:
            rows, queries = _design(fold, self.basis(fold, {"n_knots": n_knots}))
            path.update(
                _loss(fold).prefixes(
                    fold, rows, queries, {setting(n_knots=n_knots): rows.n_features}
                )
            )
        return path


def _standard_features(encoder: Encoder, basis: Basis | None, X: Floats) -> Floats:
    """A penalty must not depend on units. A basis has none; plain numbers are standardised."""
    return features(encoder, basis, X if basis else encoder.standardize(X))


def _names(encoder: Encoder, basis: Basis | None) -> list[str]:
    """Return the names of the numbers' columns, for a certificate that has to point at one."""
    names = encoder.names(encoder.numbers)
    if isinstance(basis, PolynomialBasis):
        return [monomial(zip(names, powers, strict=True)) for powers in basis.exponents]
    if basis is None:
        return names
    pieces = zip(names, basis.widths, strict=True)
    return [f"{name}, piece {k + 1}" for name, width in pieces for k in range(width)]


def _loss(training: Training) -> LinearLoss:
    return training.dataset.task.pick(LOSSES)


def _penalised(params: dict[str, Any]) -> bool:
    return "alpha" in params or "C" in params


def _numbers(training: Training) -> Rows:
    if not training.encoder.numbers.any():
        raise Unsuited("there is no number column to bend")
    numbers = np.ascontiguousarray(training.X[:, training.encoder.numbers])
    return ArrayRows.of(numbers, None, training.dataset.w)


def _room(training: Training) -> int:
    """How many terms a basis may have: two rows for each, and a fit in about a second."""
    rows, sums = len(training.dataset), max(training.dataset.task.width - 1, 1)
    return int(min(rows / 2, _loss(training).most_terms, MOST_CELLS / (rows * sums)))


def _design(fold: Fold, basis: Basis | None) -> tuple[ArrayRows, Floats]:
    expand, dataset = partial(_standard_features, fold.encoder, basis), fold.dataset
    queries = expand(fold.queries)
    if len(dataset) * queries.shape[1] <= _loss(fold).most_kept_cells:
        return ArrayRows.of(expand(fold.X), dataset.y, dataset.w), queries
    rows = ArrayRows.of(fold.X, dataset.y, dataset.w)
    return rows.map(partial(transformed, expand), queries.shape[1]), queries

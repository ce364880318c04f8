"""Linear, polynomial and spline models: least squares or logistic regression under three bases."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar

import numpy as np

from glassfit.diagnostics import Certificate
from glassfit.families import bases
from glassfit.families.bases import features
from glassfit.features.encoder import Encoder
from glassfit.linear.curves.polynomial_basis import PolynomialBasis
from glassfit.linear.curves.spline_basis import SplineBasis
from glassfit.linear.glm.logistic_fit import fit_logistic
from glassfit.linear.glm.logistic_path import logistic_steps, unpenalised
from glassfit.linear.least_squares.fit import fit_least_squares
from glassfit.linear.least_squares.paths import ridge_path
from glassfit.model.fitted_model import FittedModel, Inference
from glassfit.model.terms.polynomial import monomial
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import ArrayRows, Rows, transformed
from glassfit.selection.dataset import Dataset
from glassfit.selection.family import Family, Fold, Setting, Training, Unsuited, setting

ALPHAS = (0.0, 0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 3e3, 1e4)
CS = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0, 1000.0)
MOST_TERMS = 500
MOST_CLASS_TERMS = 200
MOST_PRODUCTS = 1e9  # rows × terms², for degrees past 2
MOST_CELLS = 6e7  # rows × terms × sums
MOST_KEPT_CELLS = 4e6
LARGE = 1e5  # cells from which a logistic path ends once its score worsens
MOST_PLAIN_WEIGHTS = 200  # for logistic regression without a penalty

Basis = PolynomialBasis | SplineBasis
Solved = tuple[Floats, Floats, Certificate, Inference]  # after the coefficients and intercepts
Path = Iterator[tuple[Setting, Floats]]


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
        solve = _logistic if task.classes else _least_squares
        coef, intercept, proof, errors = solve(rows, params, names)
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
        if not fold.dataset.n_classes:
            return dict(_ridges(rows, queries, {setting(): rows.n_features}))
        return dict([*_logistics(fold, rows, queries, setting()), *_plain(fold, rows, queries)])


class Polynomials(_WeightedSums):
    """Powers and products of the numbers; categories only shift the surface."""

    name = "polynomial"
    titles: ClassVar = {
        "regression": "a polynomial regression",
        "classification": "a polynomial logistic regression",
    }
    knobs: ClassVar = {"degree": "degree"}
    bend = staticmethod(bases.polynomials)

    def basis(self, training: Training, params: dict[str, Any]) -> PolynomialBasis:
        return PolynomialBasis.learn(_numbers(training), params["degree"])

    def path(self, fold: Fold) -> dict[Setting, Floats]:
        count, room = _numbers(fold).n_features, _room(fold)
        highest = 4 if fold.dataset.n_classes else 9
        terms = {d: math.comb(count + d, d) - 1 for d in range(2, highest + 1)}
        if terms[2] > room:
            raise Unsuited(f"degree 2 has {terms[2]:,} terms, and this table has room for {room:,}")
        quick = min(room, math.sqrt(MOST_PRODUCTS / len(fold.dataset)))
        degrees = [d for d in terms if d == 2 or terms[d] <= quick]
        basis = self.basis(fold, {"degree": degrees[-1]})
        rows, queries = _design(fold, basis)
        spare = {setting(degree=d): (basis.exponents.sum(axis=1) > d).sum() for d in degrees}
        widths = {degree: int(rows.n_features - n) for degree, n in spare.items()}
        return dict(_prefixes(fold, rows, queries, widths))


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

    def basis(self, training: Training, params: dict[str, Any]) -> SplineBasis:
        return SplineBasis.learn(_numbers(training), params["n_knots"])

    def path(self, fold: Fold) -> dict[Setting, Floats]:
        count, room = _numbers(fold).n_features, _room(fold)
        options = (3, 6) if fold.dataset.n_classes else (3, 5, 8, 12, 20)
        if not (knots := [n for n in options if count * (n + 1) <= room]):
            raise Unsuited(f"it needs {4 * count:,} terms, and this table has room for {room:,}")
        path: dict[Setting, Floats] = {}
        for n_knots in knots:
            rows, queries = _design(fold, self.basis(fold, {"n_knots": n_knots}))
            path.update(_prefixes(fold, rows, queries, {setting(n_knots=n_knots): rows.n_features}))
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


def _penalised(params: dict[str, Any]) -> bool:
    return "alpha" in params or "C" in params


def _least_squares(rows: Rows, params: dict[str, Any], names: list[str]) -> Solved:
    fit = fit_least_squares(rows, params.get("alpha", 0.0), names)
    inference = Inference(fit.stderr[:, 0], fit.noise.df, fit.noise.statistics(0))
    return fit.values[1:].T, fit.values[0], fit.certificate, inference


def _logistic(rows: Rows, params: dict[str, Any], names: list[str]) -> Solved:
    fit = fit_logistic(rows, params.get("C", math.inf), names)
    stderr = None if fit.likelihood.stderr is None else fit.likelihood.stderr.ravel()
    inference = Inference(stderr, math.inf, fit.likelihood.statistics())
    return fit.coef, fit.intercept, fit.certificate, inference


def _numbers(training: Training) -> Rows:
    if not training.encoder.numbers.any():
        raise Unsuited("there is no number column to bend")
    numbers = np.ascontiguousarray(training.X[:, training.encoder.numbers])
    return ArrayRows.of(numbers, None, training.dataset.w)


def _room(training: Training) -> int:
    """How many terms a basis may have: two rows for each, and a fit in about a second."""
    rows, n_classes = len(training.dataset), training.dataset.n_classes
    most = MOST_CLASS_TERMS if n_classes else MOST_TERMS
    return int(min(rows / 2, most, MOST_CELLS / (rows * max(n_classes - 1, 1))))


def _design(fold: Fold, basis: Basis | None) -> tuple[ArrayRows, Floats]:
    """Least squares passes over its rows only once or twice, so it need not keep many of them."""
    expand, dataset = partial(_standard_features, fold.encoder, basis), fold.dataset
    queries = expand(fold.queries)
    if dataset.n_classes or len(dataset) * queries.shape[1] <= MOST_KEPT_CELLS:
        return ArrayRows.of(expand(fold.X), dataset.y, dataset.w), queries
    rows = ArrayRows.of(fold.X, dataset.y, dataset.w)
    return rows.map(partial(transformed, expand), queries.shape[1]), queries


def _prefixes(fold: Fold, rows: ArrayRows, queries: Floats, widths: dict[Setting, int]) -> Path:
    """Every penalty, on the first so many columns for each setting."""
    if not fold.dataset.n_classes:
        yield from _ridges(rows, queries, widths)
        return
    for point, width in widths.items():
        first = ArrayRows.of(np.ascontiguousarray(rows.data.X[:, :width]), *rows.data[1:3])
        yield from _logistics(fold, first, queries[:, :width], point)


def _ridges(rows: Rows, queries: Floats, widths: dict[Setting, int]) -> Path:
    alphas: Sequence[float] = ALPHAS if rows.n_features < rows.n_rows else ALPHAS[1:]
    coef, intercept = ridge_path(rows, alphas, list(widths.values()))
    for point, predictions in zip(widths, coef @ queries.T + intercept[..., None], strict=True):
        for alpha, predicted in zip(alphas, predictions, strict=True):
            yield point + (setting(alpha=alpha) if alpha else ()), predicted


def _logistics(fold: Fold, rows: ArrayRows, queries: Floats, point: Setting) -> Path:
    """Weak penalties cost the most, so on a large table they are tried only while they help."""
    if rows.n_features > rows.n_rows:  # penalised weights lie in the span of the rows
        span = np.linalg.qr(rows.data.X.T).Q
        rows, queries = ArrayRows.of(rows.data.X @ span, *rows.data[1:3]), queries @ span
    n_classes = fold.dataset.n_classes
    large, least = rows.n_rows * rows.n_features * (n_classes - 1) > LARGE, np.inf
    for C, (coef, intercept) in zip(CS, logistic_steps(rows, n_classes, CS), strict=False):
        probabilities = fold.probabilities(queries @ coef.T + intercept)
        yield point + setting(C=C), probabilities
        loss = fold.log_loss(probabilities)
        if large and loss > 1.005 * least:
            return
        least = min(least, loss)


def _plain(fold: Fold, rows: Rows, queries: Floats) -> Path:
    """Logistic regression without a penalty, where that has an optimum."""
    n_classes = fold.dataset.n_classes
    few = rows.n_features * (n_classes - 1) <= min(MOST_PLAIN_WEIGHTS, rows.n_rows / 2)
    if few and (fit := unpenalised(rows, n_classes)):
        coef, intercept = fit
        yield setting(), fold.probabilities(queries @ coef.T + intercept)

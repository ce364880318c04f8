"""A weighted mean of the other families' best models, fitted to their out-of-fold predictions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import scipy

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import Certificate
from glassfit.model.fitted_model import FittedModel
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.model.weighted_mean import WeightedMean
from glassfit.selection.dataset import Dataset
from glassfit.selection.families import FAMILIES, family
from glassfit.selection.family import ModelForm, Training, Unsuited
from glassfit.selection.pipeline import ModelSpec, Preparation, fit_spec
from glassfit.selection.search import AdaptiveFamily, Search
from glassfit.selection.validation import Candidate

LEAST_WEIGHT = 0.05
EM_STEPS = 200


@dataclass(frozen=True, eq=False)
class Blend(AdaptiveFamily):
    members: tuple[ModelSpec, ...] = ()

    name = "blend"
    titles: ClassVar = dict.fromkeys(["regression", "classification"], "a blend of models")
    words: ClassVar = {name: f"{{:.0%}} {name}" for name in FAMILIES}
    form = ModelForm.BLEND
    accepts = ("text",)

    def candidates(self, search: Search, preparation: Preparation) -> Iterator[Candidate]:
        """Each part of the held-out rows is scored with weights that the other parts chose."""
        found, validation = _ingredients(search), search.validation
        rows, predictions = validation.held_out, np.stack([c.predictions for c in found], axis=-1)
        sizes = [len(split.test) for split in validation.splits]
        sizes = sizes if len(sizes) > 1 else [len(rows) // 2, len(rows) - len(rows) // 2]
        part, blended = np.repeat(np.arange(len(sizes)), sizes), np.empty(predictions.shape[:-1])
        for j in range(len(sizes)):
            others = np.flatnonzero(part != j)
            blended[part == j] = predictions[part == j] @ _mix(
                rows.take(others), predictions[others]
            )
        weights = _mix(rows, predictions)
        if len(used := [found[j] for j in np.flatnonzero(weights)]) < 2:
            raise Unsuited("one model alone does as well as any blend")
        shares = dict(
            zip((c.spec.family.name for c in used), weights[weights > 0].tolist(), strict=True)
        )
        spec = ModelSpec(Blend(tuple(c.spec for c in used)), Preparation(), shares)
        yield Candidate(spec, blended, validation.metric(rows, blended), np.nan)

    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel:
        members = tuple(fit_spec(spec, training.dataset) for spec in self.members)
        claim = "Nothing is claimed for the blend. " + " ".join(
            f"{name}: {member.certificate.claim}"
            for name, member in zip(params, members, strict=True)
        )
        term = WeightedMean(members, np.array(list(params.values())))
        return training.model([term], Certificate(False, claim))


def _ingredients(search: Search) -> list[Candidate]:
    """The best of each family that ran; where blend alone was named, of those that run unasked."""
    if not any(one.form.reads_features for one in search.ran()):
        usual = [
            one
            for one in map(family, FAMILIES)
            if one.form not in (ModelForm.BLEND, ModelForm.ROWS)
        ]
        search = Search(
            search.validation, replace(search.plan, families=usual, named=False, prefer="best")
        )
        search.run()
    return [search.best(one) for one in search.ran() if search.plan.may_ship(one)]


def _mix(rows: Dataset, predictions: Floats) -> Floats:
    """Weights that add up to 1. A model that would add little is left out."""
    solve = rows.task.pick({Regression: _least_squares, Classification: _likeliest})
    kept = solve(rows, predictions) >= min(LEAST_WEIGHT, 1 / predictions.shape[-1]) - 1e-12
    weights = np.zeros(len(kept))
    weights[kept] = solve(rows, predictions[..., kept])
    return weights


def _least_squares(rows: Dataset, predictions: Floats) -> Floats:
    """Under the constraint, the errors mix as the predictions do; and a mixture of the least
    norm is found, up to its scale, by non-negative least squares with one more row.
    """
    errors = (predictions - rows.y[:, None]) * np.sqrt(rows.weights)[:, None]
    errors /= np.abs(errors).max() or 1
    square = np.asarray(np.linalg.qr(errors, mode="r"))
    square /= np.linalg.norm(square, axis=0).min() or 1
    weights = scipy.optimize.nnls(
        np.vstack([square, np.ones(square.shape[1])]), np.eye(len(square) + 1)[-1]
    )[0]
    return np.asarray(weights / weights.sum())


def _likeliest(rows: Dataset, predictions: Floats) -> Floats:
    """Return the weights of the likeliest mixture, by expectation maximisation."""
    chances = predictions[np.arange(len(rows)), rows.y] + 1e-15
    weights = np.full(chances.shape[1], 1 / chances.shape[1])
    for _ in range(EM_STEPS):
        weights *= (rows.weights / (chances @ weights)) @ chances / rows.weights.sum()
    return weights

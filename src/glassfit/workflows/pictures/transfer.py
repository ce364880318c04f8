"""Logistic regression on the features of a published network, averaged over the picture.

The score is linear in that average, so it is also the average of a score for each cell of the
feature map: the class activation map, which shows exactly where the evidence lay.
"""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, ClassVar

import numpy as np
from scipy.special import log_softmax

from glassfit.core.arrays import Array, Floats, Ints, Singles
from glassfit.core.diagnostics import Certificate
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats, OneOf, PositiveFloat
from glassfit.workflows.pictures import weights
from glassfit.workflows.pictures.classifier import shuffled_positions
from glassfit.workflows.pictures.decoding import Pixels, resized
from glassfit.workflows.pictures.resnet import ResNet

CELL, CELLS, MOST_ACROSS = 32, 49, 14  # as many cells as in the 224 × 224 that it was trained on
PENALTIES = np.logspace(-2, 2, 9)  # values of C
FOLDS = 5


@cache
def _network() -> ResNet:
    return ResNet(weights.tensors())


class Features:
    def __init__(self) -> None:
        self._network = _network()

    def map(self, pixels: Pixels) -> Singles:
        """Of the whole picture, at about its own proportions: a crop might lose the subject."""
        rows = np.sqrt(CELLS * pixels.shape[0] / pixels.shape[1])
        height, width = (CELL * min(max(round(n), 3), MOST_ACROSS) for n in (rows, CELLS / rows))
        return self._network(resized(pixels, height, width))

    def __call__(self, pixels: Pixels) -> Array:
        return np.asarray(self.map(pixels).mean(axis=(0, 1), dtype=np.float64))

    def fit(self, X: Array, y: Ints, groups: Ints, seed: int) -> "Transfer":
        from glassfit.estimators.logistic import LogisticRegression

        fold = (FOLDS * shuffled_positions(y, groups, seed)).astype(int)
        losses = sum(_losses(X, y, fold == k) for k in np.unique(fold))
        C = float(PENALTIES[np.argmin(losses)])
        fitted = LogisticRegression(C=C).fit(X, y)
        certificate = Certificate(fitted.certificate_.proved, fitted.certificate_.claim)
        return Transfer(
            weights.REPOSITORY, *_each_class(fitted.coef_, fitted.intercept_), C, certificate
        )


def _losses(X: Array, y: Ints, held: Array) -> Floats:
    """The log loss on the held rows, under each of `PENALTIES`."""
    from glassfit.learners.linear.glm.logistic_path import logistic_steps
    from glassfit.numerics.blocks import ArrayRows

    path = logistic_steps(ArrayRows.of(X[~held], y[~held]), int(y.max()) + 1, PENALTIES)
    logs = (_log_probabilities(X[held], *_each_class(*step)) for step in path)
    return np.array([-log[np.arange(len(log)), y[held]].sum() for log in logs])


def _each_class(coef: Floats, intercept: Floats) -> tuple[Floats, Floats]:
    """Two classes come as one row: the second's log odds."""
    if len(coef) > 1:
        return coef, intercept
    return np.vstack([0 * coef, coef]), np.append(0.0, intercept)


def _log_probabilities(X: Array, coef: Floats, intercept: Floats) -> Floats:
    return np.asarray(log_softmax(X @ coef.T + intercept, axis=1))


@stored("picture-transfer")
@dataclass(frozen=True)
class Transfer:
    # `features`: whose weights, which are not in the model's file.
    features: Annotated[str, OneOf("timm/resnet18.a1_in1k")]
    coef: Annotated[FiniteFloats, Dims("classes", 512)]
    intercept: Annotated[FiniteFloats, Dims("classes")]
    C: PositiveFloat
    certificate: Annotated[Certificate, OneOf("certificate")]

    name: ClassVar = "pretrained"
    title: ClassVar = "logistic regression on the features of a pretrained ResNet-18"
    evidence_note: ClassVar = (
        "The model's score is the average of a score for each part of the picture. The orange "
        "parts raised the score of its answer most above those of the other classes."
    )

    @property
    def params(self) -> dict[str, object]:
        source = {"weights": self.features, "revision": weights.REVISION}
        return {"C": self.C, **source, "licence": weights.LICENCE}

    @property
    def n_classes(self) -> int:
        return len(self.coef)

    def encoder(self) -> Features:
        return Features()

    def probabilities(self, X: Array) -> Floats:
        return np.exp(_log_probabilities(X, self.coef, self.intercept))

    def evidence(self, pixels: Pixels, answer: int) -> Floats:
        others = np.delete(self.coef, answer, axis=0).mean(axis=0)
        return np.asarray(Features().map(pixels) @ (self.coef[answer] - others))

"""How certain a logistic fit is, and how much each row has to do with it.

A row of weight w counts as w identical rows. Past two classes, each estimate compares one class
with the first.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Self

import numpy as np
from scipy.special import xlogy

from glassfit.core.arrays import Floats
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, Ge, NonNegativeInt
from glassfit.learners.linear.design import Design
from glassfit.learners.linear.glm.logistic_loss import (
    LogisticObjective,
    fitted,
    probabilities,
    reported,
)
from glassfit.numerics.blocks import Block
from glassfit.optimize.line_search import Point
from glassfit.optimize.newton import damped_cholesky
from glassfit.stats.covariance import Covariance, Meat
from glassfit.stats.influence import Hat
from glassfit.stats.likelihoods import criteria


@stored("logistic-likelihood")
@dataclass(frozen=True)
class Likelihood:
    """What `summary()` needs once the rows are gone."""

    totals: Annotated[Floats, Dims("classes"), Ge(0)]  # each class's weight
    log_likelihood: float
    n_parameters: NonNegativeInt
    # `stderr`: a row per class after the first: the intercept's, then the features'.
    stderr: Annotated[Floats | None, Dims("classes-1", "features+1")]

    @classmethod
    def at(
        cls, design: Design, objective: LogisticObjective, point: Point, inferable: bool
    ) -> Self:
        loss = point.value - np.sum(objective.ridge * reported(point.x) ** 2) / 2
        stderr = Uncertainty.at(design, objective, point).stderr() if inferable else None
        return cls(objective.totals, float(-loss * objective.totals.sum()), point.x.size, stderr)

    def statistics(self) -> dict[str, float]:
        weight = float(self.totals.sum())
        null = float(xlogy(self.totals, self.totals / weight).sum())
        figures = {
            "rows": round(weight) if math.isclose(weight, round(weight)) else weight,
            "log_likelihood": self.log_likelihood,
            "pseudo_r2": 1 - self.log_likelihood / null,
        }
        if self.stderr is not None:
            figures |= criteria(self.log_likelihood, self.n_parameters, weight)
        return figures


@dataclass(frozen=True, eq=False)
class LogisticInfluence:
    """One entry per training row."""

    leverage: Floats  # the diagonal of the hat matrix, which sums to the number of parameters
    cooks_distance: Floats  # how far the estimates move without the row, by one Newton step


@dataclass(frozen=True)
class Uncertainty:
    """An unpenalised fit at its optimum. θ's covariance is `root`·`root`ᵀ."""

    design: Design
    objective: LogisticObjective
    theta: Floats
    root: Floats

    @classmethod
    def at(cls, design: Design, objective: LogisticObjective, point: Point) -> Self:
        assert point.hessian is not None
        root = np.linalg.inv(damped_cholesky(point.hessian)) / np.sqrt(objective.totals.sum())
        return cls(design, objective, point.x, root)

    def stderr(self, cov_type: str = "nonrobust") -> Floats:
        """HC0 is the sandwich. HC3 first enlarges each residual as leaving its row out would."""
        root = self.root
        if cov_type != "nonrobust":
            meat = self.objective.rows.reduce(partial(_meat, self.theta, root, cov_type == "HC3"))
            root = Covariance.sandwich(root, meat, np.inf).root
        coef, intercept = self.design.coefficients(root.T.reshape(len(root), *self.theta.shape))
        errors = np.hypot.reduce(np.dstack([intercept, coef]), axis=0, initial=0)
        errors[:, list(self.design.undetermined)] = np.nan
        return np.asarray(errors)

    def influence(self) -> LogisticInfluence:
        parts = self.objective.rows.reduce(partial(_influence, self.theta, self.root))
        return LogisticInfluence(*np.hstack(parts))


def _rows(theta: Floats, root: Floats, block: Block) -> tuple[Hat, Floats, Floats]:
    """Return the hat matrix's blocks, each row's scores, and the weight of it that is left out.

    That is one of a row's w copies, or all of it if there is less than one.
    """
    _, residuals, right = fitted(theta, block)
    p = probabilities(block, residuals, right)[1:].T[:, :, None]
    whitened = (block.X @ root.reshape(*theta.shape, -1)).transpose(1, 0, 2)
    share = np.minimum(block.weights, 1)
    information = share[:, None, None] * p * (np.eye(len(theta)) - p.mT)
    return Hat(whitened, information), -residuals[1:].T, share


def _meat(theta: Floats, root: Floats, left_out: bool, block: Block) -> Meat:
    hat, score, _ = _rows(theta, root, block)
    return Meat.of(hat, score, block.w, left_out)


def _influence(theta: Floats, root: Floats, block: Block) -> list[Floats]:
    hat, score, share = _rows(theta, root, block)
    return [np.array([hat.leverage, hat.cooks_distance(score * share[:, None], theta.size)])]

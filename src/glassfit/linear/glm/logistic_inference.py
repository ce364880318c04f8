"""How certain a logistic fit is, and how much each row has to do with it.

A row of weight w counts as w identical rows. Past two classes, each estimate compares one class
with the first.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.special import xlogy

from glassfit.linear.design import Design
from glassfit.linear.glm.logistic_loss import Objective, fitted, probabilities, reported
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import Block
from glassfit.optimize.line_search import Point
from glassfit.optimize.newton import damped_cholesky
from glassfit.stats.likelihoods import criteria
from glassfit.storage import stored


@stored("logistic-likelihood")
@dataclass(frozen=True)
class Likelihood:
    """What `summary()` needs once the rows are gone."""

    totals: Floats  # each class's weight
    log_likelihood: float
    n_parameters: int
    stderr: Floats | None  # a row per class after the first: the intercept's, then the features'

    @classmethod
    def at(cls, design: Design, objective: Objective, point: Point, inferable: bool) -> Self:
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
    objective: Objective
    theta: Floats
    root: Floats

    @classmethod
    def at(cls, design: Design, objective: Objective, point: Point) -> Self:
        assert point.hessian is not None
        root = np.linalg.inv(damped_cholesky(point.hessian)) / np.sqrt(objective.totals.sum())
        return cls(design, objective, point.x, root)

    def stderr(self, cov_type: str = "nonrobust") -> Floats:
        """HC0 is the sandwich. HC3 first enlarges each residual as leaving its row out would."""
        root = self.root
        if cov_type != "nonrobust":
            meat = self.objective.rows.reduce(partial(_meat, self.theta, root, cov_type == "HC3"))
            root = root @ root.T @ damped_cholesky(meat).T
        coef, intercept = self.design.coefficients(root.T.reshape(len(root), *self.theta.shape))
        errors = np.hypot.reduce(np.dstack([intercept, coef]), axis=0, initial=0)
        errors[:, list(self.design.undetermined)] = np.nan
        return np.asarray(errors)

    def influence(self) -> LogisticInfluence:
        parts = self.objective.rows.reduce(partial(_influence, self.theta, self.root))
        return LogisticInfluence(*np.hstack(parts))


def _left_out(theta: Floats, root: Floats, block: Block) -> tuple[Floats, Floats, Floats]:
    """Per row: the covariance of its scores, its leverage, and its residuals after one Newton step
    on the other rows. With two classes the last are h = p(1 − p)·zᵀH⁻¹z and (p − y) / (1 − h).
    """
    _, residuals, right = fitted(theta, block)
    p, unit = probabilities(block, residuals, right)[1:].T[:, :, None], np.eye(len(theta))
    reach = (block.X @ root.reshape(*theta.shape, -1)).transpose(1, 0, 2)
    covariance = reach @ reach.mT
    hat = (p * (unit - p.mT)) @ covariance
    if block.w is not None:
        hat *= np.minimum(block.w, 1)[:, None, None]  # one of w rows is left out, or all there is
    enlarged = np.asarray(np.linalg.solve(unit - hat, residuals[1:].T[:, :, None]))[:, :, 0]
    return covariance, np.trace(hat, axis1=1, axis2=2), enlarged


def _meat(theta: Floats, root: Floats, enlarge: bool, block: Block) -> Floats:
    residuals = _left_out(theta, root, block)[2] if enlarge else fitted(theta, block)[1][1:].T
    if block.w is not None:
        residuals = residuals * np.sqrt(block.w)[:, None]
    gradients = np.einsum("ik,ij->ikj", residuals, block.X).reshape(len(block.X), -1)
    return np.asarray(np.dot(gradients.T, gradients))


def _influence(theta: Floats, root: Floats, block: Block) -> list[Floats]:
    covariance, leverage, residuals = _left_out(theta, root, block)
    moved = residuals if block.w is None else residuals * np.minimum(block.w, 1)[:, None]
    return [np.array([leverage, np.vecdot(moved, np.matvec(covariance, moved)) / theta.size])]

"""A fitted curve, with its certificate and the standard errors of its linearisation."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, row_norms
from glassfit.core.diagnostics import GlassfitWarning, warn
from glassfit.learners.linear.curves.curve_search import ShapeFit, search
from glassfit.learners.linear.least_squares.inference import Noise
from glassfit.learners.linear.least_squares.inverse import Inverse, factor
from glassfit.model.certificates import CurveCertificate
from glassfit.numerics.blocks import Block, Rows
from glassfit.numerics.curve_shapes import FORMS, ParametricCurve

STATIONARY = 1e-6


class CurveFit(NamedTuple):
    path: list[ParametricCurve]  # the curve after each step, of which the last is the fit
    parameters: Floats
    stderr: Floats
    noise: Noise
    certificate: CurveCertificate


def fit_curve(
    rows: Rows, form: str, column: int = 0, category: type[GlassfitWarning] = GlassfitWarning
) -> CurveFit:
    """Fit a curve of one column. A fit that is not proved gives a warning of this `category`."""
    path = search(rows.map(partial(_one_column, column), 1), FORMS[form])
    point, inverse = path[-1], Inverse.of(path[-1].scatter, 0)
    certificate = _certify(point, inverse, form)
    noise = Noise.of(point.scatter, inverse.root, np.array([point.rss]))
    with np.errstate(all="ignore"):  # a parameter may have no finite value
        values = point.curve.parameters()
        spread = row_norms(_sensitivity(point.curve) @ factor(point.scatter, inverse.root))
    stderr = spread * (noise.sigma if certificate.proved else np.nan)
    if not certificate.proved:
        warn(f"{certificate.claim} It still predicts, but another form may suit better.", category)
    return CurveFit([step.curve for step in path], values, stderr, noise, certificate)


def _certify(point: ShapeFit, inverse: Inverse, form: str) -> CurveCertificate:
    shape, scatter = point.curve.values[2:], point.scatter
    flat = scatter.norms[-1] <= 1e-15 * scatter.sizes[-1]
    settled = np.linalg.norm(point.step(0)) <= 1e-4 * (1 + np.linalg.norm(shape))
    if flat or inverse.undetermined[1:].any():
        fault = f"The data has too few distinct values to determine the {form} curve's parameters."
    elif abs(shape[0]) < 1e-6:
        fault = f"The best {form} curve is a straight line, which no finite parameters give."
    elif point.offset > STATIONARY or not settled:
        fault = (
            f"The {form} curve was still improving when the search ended, so its parameters "
            "may have no finite best values."
        )
    else:
        claim = (
            f"The sum of squares is stationary at this {form} curve, the best from a grid of "
            "starting values; a better one elsewhere is not ruled out."
        )
        return CurveCertificate(True, claim, point.offset)
    return CurveCertificate(False, fault, point.offset)


def _sensitivity(curve: ParametricCurve) -> Floats:
    """Derivatives of the named parameters in the weights of (1, φ, ∂φ), by the complex step."""
    nudges = 1e-30 * np.maximum(np.abs(curve.values), 1e-100)
    moved = [replace(curve, values=curve.values + 1j * nudge) for nudge in np.diag(nudges)]
    derivatives: Floats = np.transpose([other.parameters().imag for other in moved]) / nudges
    derivatives[:, 2:] /= curve.values[1]
    return derivatives


def _one_column(column: int, block: Block) -> Block:
    """Keep one column, and drop the rows of weight 0, at which the curve might overflow."""
    block = block._replace(X=block.X[:, [column]])
    return block if block.w is None else block.take(block.w > 0, block.start)

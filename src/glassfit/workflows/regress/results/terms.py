"""A fitted formula as a sum of terms, which predicts and exports like any other model."""

from itertools import product

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.features.calculated import Operation
from glassfit.model.features.variable import Variable
from glassfit.model.fitted_model import FittedModel
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.line import Line
from glassfit.model.terms.product import Product
from glassfit.model.terms.term import Term
from glassfit.workflows.regress.analysis import Analysis
from glassfit.workflows.regress.formula.atoms import Factor, Numeric
from glassfit.workflows.regress.formula.design import TermColumns
from glassfit.workflows.regress.results.target import Target


def fitted_model(analysis: Analysis, target: Target) -> FittedModel:
    design, theta = analysis.design, analysis.theta
    terms = [_term(block, theta[places]) for block, places in design.places.items()]
    terms += [Product((offset,), (), np.ones((1, 1, 1))) for offset in design.offsets]
    indicators = {factor.indicators.column: factor.indicators for factor in design.factors}
    # The others add no caution of their own.
    variables = [v for v in design.variables if v.cautions()]
    return FittedModel(
        (*variables, *indicators.values()),
        theta[:1],
        tuple(terms),
        target.link,
        analysis.fit.certificate,
        class_rows=target.task.among(target.y)[1],
    )


def _term(block: TermColumns, theta: Floats) -> Term:
    factors = [atom for atom in block.atoms if isinstance(atom, Factor)]
    numerics = [atom for atom in block.atoms if isinstance(atom, Numeric)]
    values = _cells(block, theta, factors, numerics)
    if not numerics and len(factors) == 1:
        return _levels(factors[0], values[:, 0], block.contrasted[0])
    amounts = [_product(parts) for parts in product(*(a.variables for a in numerics)) if parts]
    if not factors and len(amounts) == 1 and amounts[0].continuous:
        return Line(amounts[0], theta)
    return Product(tuple(amounts), tuple(factor.indicators for factor in factors), values)


def _cells(
    block: TermColumns, theta: Floats, factors: list[Factor], numerics: list[Numeric]
) -> Floats:
    """As `Product.values`. A blank or an unseen level gets the average over the levels."""
    grid = np.zeros([len(atom.names) for atom in block.atoms])
    grid[tuple(np.transpose(block.choices))] = theta
    grid = grid.transpose([block.atoms.index(atom) for atom in (*factors, *numerics)])
    for axis, factor in enumerate(factors):
        average = np.average(grid, axis, factor.indicators.shares, keepdims=True)
        grid = np.concatenate([grid, average], axis)
    return grid.reshape(int(np.prod(grid.shape[: len(factors)])), -1, 1)


def _levels(factor: Factor, values: Floats, contrasted: bool) -> Levels:
    reference = factor.reference if contrasted else None
    estimated = np.array([k for k in range(len(factor.levels)) if k != reference])
    source, other = factor.indicators.source, values[-1]
    return Levels(source, factor.levels, values[:-1], other, other, estimated, reference)


def _product(parts: tuple[Variable, ...]) -> Variable:
    result, *others = parts
    for part in others:
        label = f"{result.labels[0]} × {part.labels[0]}"
        result = Operation(result.column, label, "multiply", (result, part))
    return result

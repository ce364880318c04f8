"""Say where the table's own rows lie in a term that was fitted to derived ones."""

from dataclasses import replace

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.learners.additive.axes import number_axis
from glassfit.learners.additive.parts import incidence
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.steps import Steps
from glassfit.model.terms.term import Term
from glassfit.selection.dataset import Dataset


def recounted(term: Term, rows: Dataset) -> Term:
    """Return a term of one column with the shares of these rows. Any other stays as it is."""
    evaluate, w = Evaluator(rows.frame), rows.weights / rows.weights.sum()
    if isinstance(term, Levels):
        places = evaluate(term.source.place(term.levels))[:, 0].astype(np.int64)
        shares = np.bincount(places, w, len(term.levels) + 2).astype(np.float64)
        return replace(term, shares=shares[:-2], rare_share=float(shares[-1]))
    if not isinstance(term, Curve | Steps):
        return term
    x = evaluate(term.variable.expression)
    if isinstance(term, Steps):
        bands = np.searchsorted(term.cuts, x[:, 0], side="right")
        in_bands = np.bincount(bands, w * ~np.isnan(x[:, 0]), len(term.knots))
        return replace(term, shares=in_bands.astype(np.float64))

    def about(knots: Floats) -> Floats:
        return np.asarray(w @ incidence([number_axis(0, knots)], x))[:-1]

    drawn = term.support and replace(term.support, shares=about(term.support.knots[0]))
    return replace(term, shares=about(term.knots), support=drawn)

"""A number that the formula gives a slope, though it may be a code for categories.

Nothing in a column of 1s, 2s and 3s says which it is. But the values of a code have effects in no
particular order, so a slope is taken as meant where the effects line up better than that explains.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Finding
from glassfit.model.features.codes import spelled
from glassfit.model.features.numbers import Amount
from glassfit.workflows.regress.analysis import Analysis
from glassfit.workflows.regress.formula.atoms import Numeric

FEW_VALUES = 12  # as many as the months. Up to this, a column is doubted unless it lines up
MOST_VALUES = 60  # as many as a country's regions. Up to this, it is doubted if a slope misses
ROWS_PER_VALUE = 3  # a code repeats
LINED_UP = 0.05  # the chance with which effects in no order may pass for a line
MISSED = 0.002  # as for the other checks, which speak up on about one sound model in 500
LISTED_VALUES = 5


def coded_slopes(analysis: Analysis) -> Iterator[Finding]:
    for name in _plain_slopes(analysis):
        column = analysis.sample.frame[name].to_numpy()
        if (column != column.round()).any():
            continue
        values, codes = np.unique(column, return_inverse=True)
        most = min(MOST_VALUES, analysis.data.n // ROWS_PER_VALUE)
        if not 3 <= len(values) <= most:
            continue
        misfit, df = _lack_of_fit(analysis, codes)
        if not df:  # other terms give each value an effect of its own already
            continue
        # Under clustering the test takes shocks to whole clusters for a misfit.
        missed = analysis.sample.clusters is None and special.chdtrc(df, misfit) < MISSED
        if missed or (len(values) <= FEW_VALUES and not _lines_up(analysis, name, misfit, df)):
            yield Finding("coded_slope", (name,), _message(name, values, missed))


def _plain_slopes(analysis: Analysis) -> Iterator[str]:
    """Yield the columns that the formula reads as they stand, and in no other way."""
    for name in analysis.design.readers:
        atom, *others = (atom for atom in analysis.design.atoms if name in atom.columns)
        if not others and isinstance(atom, Numeric) and isinstance(atom.variables[0], Amount):
            yield name


def _lack_of_fit(analysis: Analysis, codes: Ints) -> tuple[float, int]:
    """Return Rao's χ² for giving each value an effect of its own, and its degrees of freedom."""
    data, influence = analysis.data, analysis.influence
    w = data.w * influence.information
    roots = np.sqrt(np.bincount(codes, w))
    fitted = influence.whitened_sums(w / roots[codes], codes)
    shares, directions = np.linalg.eigh(np.eye(len(roots)) - fitted @ fitted.T)
    new = shares > 1e-8
    scores = np.bincount(codes, data.w * analysis.fit.score) / roots @ directions[:, new]
    scale = (
        influence.pearson_dispersion if analysis.response.may_overdisperse else influence.dispersion
    )
    return float(np.sum(scores**2 / shares[new]) / (scale or 1)), int(new.sum())


def _lines_up(analysis: Analysis, name: str, misfit: float, df: int) -> bool:
    """Return whether the slope explains far more than the values' scatter about it, or chance."""
    test = analysis.test(*analysis.design.readers[name])
    explained = test.statistic * (1 if np.isinf(test.df_denominator or 0) else test.df)
    scatter = max(misfit / df, 1)
    return not special.fdtrc(1, df, explained / scatter) >= LINED_UP


def _message(name: str, values: Floats, missed: bool) -> str:
    *first, last = map(spelled, values.tolist())
    listed = f"the values {', '.join(first)} and {last}"
    if len(values) > LISTED_VALUES:
        listed = f"{len(values)} whole values, from {first[0]} to {last}"
    written = name if name.isidentifier() else f"`{name}`"
    doubt = ", and the rows clearly depart from that line" if missed else ""
    amounts = f"If they are amounts, try poly({written}, 2)." if missed else ""
    return (
        f'"{name}" has only {listed}. The formula gives it a slope, which takes each step to have '
        f"the same effect{doubt}. If the values are codes for categories, write "
        f"factor({written}). {amounts}"
    ).rstrip()

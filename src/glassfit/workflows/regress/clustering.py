"""Which clustered errors a fit gets, given its terms and its size."""

from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Ints
from glassfit.stats.clusters import holding_its_level
from glassfit.stats.covariance import Covariance
from glassfit.workflows.regress.estimation.absorbed import AbsorbedInfluence
from glassfit.workflows.regress.estimation.absorbed_clusters import AbsorbedClusters, is_nested
from glassfit.workflows.regress.estimation.inference import RowInfluence
from glassfit.workflows.regress.formula.atoms import Factor
from glassfit.workflows.regress.formula.design import MOST_LISTED, FormulaDesign, TermColumns

MOST_WORK = 1e9  # rows × columns², up to which every coefficient's test is worked out
MOST_INFLATION = 1.15  # of a variance, at which a 5% test would reject only 3.5% of the time


class Errors(NamedTuple):
    covariance: Covariance
    untested: tuple[TermColumns, ...] = ()  # fixed effects that were partialled out
    uncounted: TermColumns | None = None  # those that are not counted among the parameters


def is_costly(rows: int, columns: int) -> bool:
    return rows * columns**2 > MOST_WORK


def clustered_errors(
    influence: RowInfluence, design: FormulaDesign, places: Ints, codes: Ints, hc1: bool
) -> Errors:
    """Return `vcovCL`'s, or CR2 where its tests would not hold and HC1 was not asked for.

    The default of `vcovCL` is HC1 for a linear model, and HC0 for the others.
    """
    count, data = int(codes.max()) + 1, influence.data
    inflation, uncounted = count / (count - 1), None
    if hc1 or influence.is_linear:
        uncounted, spared = (None, 0) if hc1 else _uncounted(design, places, codes, data.df)
        inflation *= (data.n - 1) / (data.df + spared)
    gain, df = np.sqrt(inflation), count - 1 if influence.is_linear else np.inf
    found, untested = _conventional(influence, design, places, codes, gain, df)
    return Errors(found if hc1 else holding_its_level(found), untested, uncounted)


def _uncounted(
    design: FormulaDesign, places: Ints, codes: Ints, df: int
) -> tuple[TermColumns | None, int]:
    """Return a term whose levels each lie in one cluster, and its parameters, if they matter.

    They hide none of a cluster's score. HC1 counts them even so, which in a panel of two periods
    doubles every variance.
    """
    for block in sorted(design.blocks, key=lambda block: -block.width):
        own = int(np.isin(design.places[block], places).sum())
        if block.is_dummies and df + own > MOST_INFLATION * df and is_nested(block.hot, codes):
            return block, own
    return None, 0


def _conventional(
    influence: RowInfluence,
    design: FormulaDesign,
    places: Ints,
    codes: Ints,
    gain: float,
    df: float,
) -> tuple[Covariance, tuple[TermColumns, ...]]:
    """Return it, and the terms whose coefficients it leaves without errors to save time."""
    if not isinstance(influence, AbsorbedInfluence):
        return influence.conventional(codes, gain, df), ()
    clusters, absorption = AbsorbedClusters(influence, codes, gain, df), influence.absorption
    levels = absorption.layout.levels.max()
    (absorbed,) = (block for block in design.blocks if levels in design.places[block])
    untested = tuple(b for b in design.blocks if b is not absorbed and _are_fixed_effects(b))
    if not (design.intercept and is_nested(absorbed.hot, codes)):
        untested = (absorbed, *untested)
    elif not (untested and is_costly(absorbed.width, len(absorption.root))):
        if found := clusters.if_evenly_spread():
            return found, ()
        if not (untested and is_costly(len(codes), len(absorption.root))):
            return clusters.in_full(), ()
    # A level that lies in one cluster has no error in any case.
    lone = [block for block in design.blocks if block.is_dummies and is_nested(block.hot, codes)]
    apart = np.concatenate([[0], *(design.places[block] for block in (*lone, *untested))])
    untested = tuple(block for block in untested if block not in lone)
    return clusters.partialled(~np.isin(places, apart)), untested


def _are_fixed_effects(block: TermColumns) -> bool:
    """Periods crossed with a category of two levels are an event study, whose tests are wanted."""
    many = all(isinstance(atom, Factor) and len(atom.levels) > 2 for atom in block.atoms)
    return many and block.width > MOST_LISTED

"""What a term's view holds where the training rows lie, for sentences and charts."""

from typing import NamedTuple, assert_never

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.expressions.tree import phrases
from glassfit.model.features.codes import spelled
from glassfit.model.features.phrases import STEM
from glassfit.model.terms.view import (
    NO_ROWS,
    CategoricalAxis,
    CodeValue,
    CurveView,
    FormulaView,
    LevelsView,
    NoView,
    PairView,
    TermView,
    WordsView,
)
from glassfit.present.explain.units import knot_names

RARE_LEVELS = "(rare levels)"
BULK = 0.95
WIDENING = (BULK, 0.99, 0.998, 1.0)


class NamedValues(NamedTuple):
    """Levels or words. A blank's name is None."""

    names: list[str | None]
    values: Floats  # entries × outputs
    shares: Floats
    stderr: Floats | None = None


def middle_knots(curve: CurveView, share: float) -> Ints:
    """Return the places of two or more knots that hold about this share of the rows.

    Where the curve does its work in the tails, as over a column that is nearly all zeros, they
    are all the knots that have rows.
    """
    shares = curve.shares / curve.shares.sum()
    held = np.flatnonzero(shares > NO_ROWS)
    tail = max((1 - share) / 2, NO_ROWS)
    first, last = np.searchsorted(np.cumsum(shares), [tail, 1 - tail])
    spread = np.sqrt(shares @ (curve.values - shares @ curve.values) ** 2).max()
    if np.ptp(curve.values[first : last + 1], axis=0).max() > spread:
        return np.arange(first, last + 1)
    return np.arange(held[0], held[-1] + 1) if len(held) > 1 else np.arange(len(shares))


def main_knots(curve: CurveView) -> Ints:
    """Return the knots of most rows, and more if most of the curve's variance lies beyond them."""
    shares = curve.shares
    work = shares * (curve.values[:, 0] - shares @ curve.values[:, 0] / shares.sum()) ** 2
    wider = (middle_knots(curve, share) for share in WIDENING)
    enough = (places for places in wider if work[places].sum() >= work.sum() / 2)
    return next(enough, np.arange(len(shares)))


def beside(curve: CurveView) -> list[CodeValue]:
    """Return what lies off a curve's axis: its codes, and a blank if the rows had any."""
    if curve.blank is None or not curve.blank_share:
        return [*curve.coded]
    names = [*map(spelled, curve.axis.codes), "blank"]
    return [*curve.coded, *(CodeValue(name, curve.blank, curve.blank_share) for name in names)]


def entries(view: LevelsView | WordsView) -> NamedValues:
    return _level_entries(view) if isinstance(view, LevelsView) else _word_entries(view)


def _level_entries(view: LevelsView) -> NamedValues:
    """Return the levels that had rows, then the rare ones together, and the blank last."""
    shares = np.r_[view.shares, view.other_share, view.blank_share]
    names, held = [*view.axis.levels, RARE_LEVELS, None], np.flatnonzero(shares > 0)
    values = np.vstack([view.values, view.other, view.blank])
    stderr = None if view.stderr is None else np.vstack([view.stderr, values[-2:] * np.nan])[held]
    return NamedValues([names[i] for i in held], values[held], shares[held], stderr)


def _word_entries(view: WordsView) -> NamedValues:
    """Return what a cell of just each word gets, which takes in the weight of the word's start.

    A start that some word speaks for is left out, and so is a phrase that adds little to its words.
    """
    cells = pl.DataFrame({view.column: [p.strip(view.separator or " ") for p in view.phrases]})
    totals = Evaluator(cells)(phrases(view.column, view.separator, view.phrases, view.values))
    labels = view.labels
    starts = {f"{label[:STEM]}…" for label in labels if " " not in label and label[-1:] != "…"}
    telling = np.abs(view.values).max(axis=1) >= np.abs(totals).max(axis=1) / 2
    kept = [
        i
        for i, label in enumerate(labels)
        if view.separator or (label not in starts and (" " not in label or telling[i]))
    ] or list(range(len(labels)))
    return NamedValues([labels[i] for i in kept], totals[kept], view.shares[kept])


def full_nodes(view: PairView, enough: float) -> Mask:
    """Return the nodes that have many rows. A row between two nodes counts toward both."""
    return supported(view.shares, 2 * enough)


def bulk_nodes(view: PairView, enough: float) -> Mask:
    """Return those, and on a fine grid as many more of the fullest as hold most of the rows."""
    falling = np.sort(view.shares, axis=None)[::-1]
    least = falling[np.searchsorted(falling.cumsum(), BULK * falling.sum())]
    return np.asarray(full_nodes(view, enough) | (view.shares >= least))


def supported(shares: Floats, enough: float) -> Mask:
    """Return where there are enough rows for a sentence, or else the two fullest places."""
    second = np.sort(shares, axis=None)[-min(2, shares.size)]
    return np.asarray((shares >= min(enough, second)) & ((shares > 0) | (shares.max() == 0)))


def merged(values: Floats) -> list[list[int]]:
    """Return the places of the levels, with those that have the same values together."""
    alike: dict[bytes, list[int]] = {}
    for place, own in enumerate(values + 0.0):
        alike.setdefault(own.tobytes(), []).append(place)
    return list(alike.values())


def node_names(view: PairView, along: int) -> list[str | None]:
    """Return the names of one axis's knots or levels, and then None for its blank."""
    axis = view.axes[along]
    if isinstance(axis, CategoricalAxis):
        return [*axis.levels, None]
    return [*knot_names(axis, np.moveaxis(view.values, along, 0)[:-1]), None]


def weighted_values(view: TermView) -> tuple[Floats, Floats]:
    """Return its values (nodes × outputs), and the share of the rows at each node."""
    match view:
        case LevelsView():
            return entries(view)[1:3]
        case CurveView() if view.blank is not None:
            return (
                np.vstack([view.values, *(code.value for code in view.coded), view.blank]),
                np.r_[view.shares, [code.share for code in view.coded], view.blank_share],
            )
        case CurveView() | PairView() | WordsView():
            return view.values.reshape(-1, view.values.shape[-1]), view.shares.ravel()
        case FormulaView():
            values, shares = zip(*map(weighted_values, view.slices), strict=True)
            return np.vstack(values), np.concatenate(shares)
        case NoView():
            raise TypeError("A term that has no view has no values to weigh.")
    assert_never(view)

"""What an additive model's terms hold where the training rows lie, for sentences and charts."""

from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.explain.units import knot_names, name_of
from glassfit.expressions.evaluator import Evaluator
from glassfit.features.dates import Weekday
from glassfit.features.phrases import STEM
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.surface import KnotsAxis, LevelsAxis, Surface
from glassfit.model.terms.words import Words
from glassfit.numerics.arrays import Floats, Ints, Mask

NO_ROWS = 1e-6  # a share that is only rounding
RARE_LEVELS = "(rare levels)"
BULK = 0.95
WIDENING = (BULK, 0.99, 0.998, 1.0)


class Entries(NamedTuple):
    """Levels or words. A blank's name is None."""

    names: list[str | None]
    values: Floats  # entries × outputs
    shares: Floats
    stderr: Floats | None = None


def shares_of(term: Curve | Levels) -> Floats:
    count = len(term.values)
    return np.full(count, 1 / count) if term.shares is None else term.shares


def blank_share(term: Curve | Levels) -> float:
    rest = 1 - float(shares_of(term).sum()) - (term.rare_share if isinstance(term, Levels) else 0)
    return rest if rest > NO_ROWS and term.blank is not None else 0.0


def middle_knots(curve: Curve, share: float) -> Ints:
    """The places of two or more knots that hold about this share of the rows.

    Where the curve does its work in the tails, as over a column that is nearly all zeros, they
    are all the knots that have rows.
    """
    shares = shares_of(curve) / shares_of(curve).sum()
    held = np.flatnonzero(shares > NO_ROWS)
    tail = max((1 - share) / 2, NO_ROWS)
    first, last = np.searchsorted(np.cumsum(shares), [tail, 1 - tail])
    spread = np.sqrt(shares @ (curve.values - shares @ curve.values) ** 2).max()
    if np.ptp(curve.values[first : last + 1], axis=0).max() > spread:
        return np.arange(first, last + 1)
    return np.arange(held[0], held[-1] + 1) if len(held) > 1 else np.arange(len(shares))


def telling_knots(curve: Curve) -> Ints:
    """Those of most rows, and more if the curve's variance lies mostly outside them."""
    shares = shares_of(curve)
    work = shares * (curve.values[:, 0] - shares @ curve.values[:, 0] / shares.sum()) ** 2
    wider = (middle_knots(curve, share) for share in WIDENING)
    enough = (places for places in wider if work[places].sum() >= work.sum() / 2)
    return next(enough, np.arange(len(shares)))


def level_entries(term: Levels) -> Entries:
    """Those that had rows, then the rare ones together, and the blank last."""
    shares = np.r_[shares_of(term), term.rare_share, blank_share(term)]
    names, held = [*term.levels, RARE_LEVELS, None], np.flatnonzero(shares > 0)
    values = np.vstack([term.values, term.other, term.blank])
    stderr = None if term.stderr is None else np.vstack([term.stderr, values[-2:] * np.nan])[held]
    return Entries([names[i] for i in held], values[held], shares[held], stderr)


def word_entries(term: Words) -> Entries:
    """What a cell of just that word gets, which takes in the weight of the word's start.

    A start that some word speaks for is left out, and so is a phrase that adds little to its words.
    """
    cells = pl.DataFrame({term.column: [p.strip(term.separator or " ") for p in term.phrases]})
    totals, labels = Evaluator(cells)(term.at()), term.labels
    starts = {f"{label[:STEM]}…" for label in labels if " " not in label and label[-1:] != "…"}
    telling = np.abs(term.weights).max(axis=1) >= np.abs(totals).max(axis=1) / 2
    kept = [
        i
        for i, label in enumerate(labels)
        if term.separator or (label not in starts and (" " not in label or telling[i]))
    ] or list(range(len(labels)))
    return Entries([labels[i] for i in kept], totals[kept], term.shares[kept])


def node_shares(term: Surface) -> Floats:
    nodes = term.values.shape[:2]
    return np.full(nodes, 1 / np.prod(nodes)) if term.shares is None else term.shares


def crowded_nodes(term: Surface, share: float) -> Mask:
    """The fullest, which together hold this share of the rows."""
    shares = node_shares(term)
    falling = -np.sort(-shares, axis=None)
    last = np.searchsorted(falling.cumsum(), (share - NO_ROWS) * falling.sum())
    return np.asarray(shares >= falling[last])


def telling_nodes(term: Surface) -> Mask:
    """Those of most rows, and more if the pair's variance lies mostly outside them."""
    work = node_shares(term) * term.values[..., 0] ** 2
    wider = (crowded_nodes(term, share) for share in WIDENING)
    return next((n for n in wider if work[n].sum() >= work.sum() / 2), node_shares(term) > 0)


def node_names(term: Surface, along: int) -> list[str | None]:
    """Of one axis's knots or levels, and then of its blank."""
    axis = term.axes[along]
    if isinstance(axis, LevelsAxis):
        return [*axis.levels, None]
    return [*knot_names(axis.variable, axis.knots, np.moveaxis(term.values, along, 0)[:-1]), None]


def subject_of(holder: Levels | KnotsAxis | LevelsAxis) -> str:
    """What has the levels or the knots, for a sentence."""
    if isinstance(holder, KnotsAxis):
        return name_of(holder.variable)
    source = holder.source
    return f"the weekday of {source.column}" if isinstance(source, Weekday) else source.column

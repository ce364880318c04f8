"""Scores of the risks of an event, on times that may be censored."""

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.tasks.event import LEAST_SURVIVAL, TimeToEvent, follow_up
from glassfit.selection.dataset import Dataset
from glassfit.stats.survival import concordant_pairs, outcomes_at


def _task(rows: Dataset) -> TimeToEvent:
    assert isinstance(rows.task, TimeToEvent)
    return rows.task


def cumulative_hazards(rows: Dataset, risks: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each row's at the start of the piece in which its follow-up ends, at the end of that
    piece, and at its own time. A row that outlasts the last piece ends with it.
    """
    cuts, times = np.append(0, _task(rows).cuts), follow_up(rows.y)[0]
    row, piece = np.arange(len(rows)), np.searchsorted(cuts[1:-1], times)
    ends = np.where(piece > 0, risks[row, piece - 1], 0), risks[row, piece]
    before, after = (-np.log1p(-np.minimum(risk, 1 - LEAST_SURVIVAL)) for risk in ends)
    along = np.minimum((times - cuts[piece]) / np.diff(cuts)[piece], 1)
    return before, after, before + along * (after - before)


def log_losses(rows: Dataset, risks: Floats) -> Floats:
    """Return minus the log of the chance of an event in its piece of time, or of lasting so long.

    Unlike a density, that has no unit, and it holds for tied times.
    """
    (times, happened), (before, after, own) = follow_up(rows.y), cumulative_hazards(rows, risks)
    in_piece = np.maximum(-np.expm1(before - after), LEAST_SURVIVAL)
    return np.where(happened & (times <= _task(rows).cuts[-1]), before - np.log(in_piece), own)


def brier_losses(rows: Dataset, risks: Floats) -> Floats:
    """Return the squared errors at the horizon, times the inverse chance of being followed."""
    task = _task(rows)
    had, weights = outcomes_at(task.horizon, *follow_up(rows.y), rows.weights)
    return np.asarray(weights * (had - risks[:, task.shown]) ** 2)


def concordance_parts(rows: Dataset, risks: Floats) -> tuple[float, Floats]:
    """Return Harrell's concordance at the horizon, and its derivative by each row's weight."""
    w, risk = rows.weights, risks[:, _task(rows).shown]
    concordant, comparable = concordant_pairs(*follow_up(rows.y), risk, w)
    with np.errstate(all="ignore"):  # no pair may be comparable
        value = w @ concordant / (w @ comparable)
        return float(value), 2 * (concordant - value * comparable) / (w @ comparable)


def concordance(rows: Dataset, risks: Floats, W: Floats) -> Floats:
    """Under other weights than the rows' own it is linearised: the infinitesimal jackknife."""
    value, slopes = concordance_parts(rows, risks)
    return np.asarray(np.clip(value + (W @ slopes - rows.weights @ slopes), 0, 1))

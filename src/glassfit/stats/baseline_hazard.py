"""A smooth baseline hazard on pieces of time, for rows whose relative hazards are known.

With λ a piece's cumulative hazard, a row of relative hazard r lasts through a share s of it with
the chance exp(−r·s·λ), and has its event there with the chance 1 − exp(−r·λ), which holds for tied
times too. The penalty is on the bend of the log hazard against log time, so that the smoothest
baseline is Weibull's. Its strength is chosen by the Laplace approximation to the evidence.
"""

from typing import NamedTuple

import numpy as np

from glassfit.core.arrays import Floats, Ints

PENALTIES = 10.0 ** np.arange(4, -5, -1)
RIDGE = 0.01  # toward one flat rate, which keeps the hazard finite where no row has an event
MOST_STEPS, LONGEST_STEP, SETTLED = 50, 2.0, 1e-6


class PieceData(NamedTuple):
    exposure: Floats  # by piece: Σ w·r·s over the rows that have no event in it
    piece: Ints  # and for each event its piece, its relative hazard and its weight
    relative: Floats
    w: Floats

    def derivatives(self, log_hazards: Floats) -> tuple[float, Floats, Floats]:
        """Return minus the log likelihood, its gradient and its Hessian's diagonal."""
        hazards, count = np.exp(log_hazards), len(log_hazards)
        own = np.clip(self.relative * hazards[self.piece], 1e-300, 500)
        slope, spent = own / np.expm1(own), self.exposure * hazards
        loss = spent.sum() - self.w @ np.log(-np.expm1(-own))
        gradient = spent - np.bincount(self.piece, self.w * slope, count)
        curvature = spent + np.bincount(self.piece, self.w * slope * (own + slope - 1), count)
        return float(loss), gradient, curvature


def smooth_hazards(cuts: Floats, data: PieceData) -> Floats:
    """Return the cumulative hazard within each piece. The pieces end at the `cuts`."""
    widths = np.diff(cuts, prepend=0)
    time_at_risk = data.exposure @ widths + (data.w * data.relative) @ widths[data.piece] / 2
    flat = np.log(widths * max(data.w.sum(), 0.5) / (time_at_risk or cuts[-1]))
    bends, bent, best = _bends(np.log(cuts - widths / 2)), np.zeros(len(cuts)), (np.inf, flat)
    for strength in PENALTIES:
        penalty = strength * bends.T @ bends + RIDGE * np.eye(len(cuts))
        for _ in range(MOST_STEPS):
            loss, gradient, curvature = data.derivatives(flat + bent)
            hessian = penalty + np.diag(curvature)
            step = np.linalg.solve(hessian, gradient + penalty @ bent)
            bent = bent - step / max(np.abs(step).max() / LONGEST_STEP, 1)
            if np.abs(step).max() < SETTLED:
                break
        volume = np.linalg.slogdet(hessian)[1] - np.linalg.slogdet(penalty)[1]
        if (cost := loss + (bent @ penalty @ bent + volume) / 2) < best[0]:
            best = cost, flat + bent
    return np.asarray(np.exp(best[1]))


def _bends(x: Floats) -> Floats:
    """Return the matrix that gives second derivatives, weighted so that squares integrate."""
    slopes = np.diff(np.eye(len(x)), axis=0) / np.diff(x)[:, None]
    return np.asarray(np.diff(slopes, axis=0) / np.sqrt((x[2:] - x[:-2]) / 2)[:, None])

"""The candidates' backtest errors, for one series or over many."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from glassfit.workflows.forecast.outlook import Outlook


class MethodScore(NamedTuple):
    name: str
    series: int  # on how many it was tested
    rmse: float
    mae: float
    mase: float  # the MAE over the history's own mean change from one season to the next
    relative: float  # the RMSE over the baseline's


def leaderboard(outlooks: Sequence[Outlook]) -> list[MethodScore]:
    """Best first. Series differ in size, so the last two figures are geometric means over them."""
    rows: dict[str, list[tuple[float, ...]]] = {}
    for found in outlooks:
        if (backtest := found.backtest) is not None:
            scale, baseline = _scale(found), backtest.rmse(found.baseline)
            for name in backtest.means:
                scores = (backtest.rmse(name), backtest.mae(name), scale, baseline)
                rows.setdefault(name, []).append(scores)
    entries = []
    for name, own in rows.items():
        rmse, mae, scales, baselines = np.array(own).T
        pooled = float(np.sqrt(np.mean(rmse**2))), float(mae.mean())
        entries.append(
            MethodScore(name, len(own), *pooled, _ratio(mae, scales), _ratio(rmse, baselines))
        )
    alone = len(outlooks) == 1
    return sorted(entries, key=lambda e: e.rmse if alone else np.nan_to_num(e.relative, nan=np.inf))


def relative_error(outlooks: Sequence[Outlook]) -> float:
    """The chosen forecasts' RMSE over the baselines', as in the leaderboard."""
    pairs = [
        (b.rmse(o.chosen), b.rmse(o.baseline)) for o in outlooks if (b := o.backtest) and b.tells
    ]
    return _ratio(*np.array(pairs).reshape(-1, 2).T)


def _scale(found: Outlook) -> float:
    y, seasons = found.history.y, found.history.seasons_seen(2)
    lag = seasons[-1].period if seasons else 1
    changes = np.abs(y[lag:] - y[:-lag])
    changes = changes[~np.isnan(changes)]
    return float(changes.mean()) if len(changes) else np.nan


def _ratio(ours: np.ndarray, theirs: np.ndarray) -> float:
    """A series that is forecast exactly would swamp the others, so there it counts as 0.01."""
    if not (usable := theirs > 0).any():
        return np.nan
    ratios = ours[usable] / theirs[usable]
    return float(ratios[0] if len(ours) == 1 else np.exp(np.log(ratios.clip(0.01)).mean()))

"""The peers' forecasts. They are told the periods and the country, and are cut off at 0."""

import logging
import os
import time
from pathlib import Path

import numpy as np

from benchmarks.forecasting.cases import Case, Group

FOR_COMPETITIONS = ("AutoETS", "AutoTheta")
FOR_SHOPS = ("MSTL", "AutoETS", "Prophet")


def answers(peer: str, group: Group, cache: Path | None) -> tuple[np.ndarray, float]:
    """Return each case's forecast, lower and upper, and the processor seconds for one case."""
    kept = cache and cache / f"{peer} {group.name}.npz"
    if kept and kept.exists():
        with np.load(kept) as saved:
            return saved["rows"], float(saved["seconds"])
    start = _seconds()
    one = _prophet if peer == "Prophet" else _statsforecast
    rows = np.maximum([one(peer, case, group.country) for case in group.cases], 0)
    seconds = (_seconds() - start) / len(rows)
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        np.savez(kept, rows=rows, seconds=seconds)
    return rows, seconds


def _seconds() -> float:
    """Prophet fits in a child process."""
    return time.process_time() + os.times().children_user + os.times().children_system


def _statsforecast(peer: str, case: Case, _: str | None) -> np.ndarray:
    from statsforecast import models

    periods = [p for p in (case.period, 365 * (case.period == 7)) if 0 < 2 * p < len(case.past)]
    if peer == "MSTL" and periods:
        model = models.MSTL(season_length=periods)
    else:
        model = getattr(models, "AutoETS" if peer == "MSTL" else peer)(season_length=case.period)
    try:
        found = model.fit(case.past).predict(len(case.future), level=[90])
    except NotImplementedError:  # a history too short for it
        found = models.Naive().fit(case.past).predict(len(case.future), level=[90])
    return np.array([found[part] for part in ("mean", "lo-90", "hi-90")])


def _prophet(_: str, case: Case, country: str | None) -> np.ndarray:
    import pandas as pd
    from prophet import Prophet

    logging.disable(logging.WARNING)
    model = Prophet(seasonality_mode="multiplicative", interval_width=0.9, uncertainty_samples=200)
    if country:
        model.add_country_holidays(country)
    n = len(case.past)
    model.fit(pd.DataFrame({"ds": case.times[:n], "y": case.past}))
    found = model.predict(pd.DataFrame({"ds": case.times[n:]}))
    return found[["yhat", "yhat_lower", "yhat_upper"]].to_numpy().T

"""A forecast's opening sentences: what was forecast, and how it did beside the plainest guess."""

import numpy as np

from glassfit.core.diagnostics import counted
from glassfit.present.report.words import number
from glassfit.workflows.forecast.leaderboard import relative_error
from glassfit.workflows.forecast.methods.candidates import BASELINES, LAST_VALUE, SEASONAL_NAIVE
from glassfit.workflows.forecast.outlook import Outlook
from glassfit.workflows.forecast.workflow import Forecasts

AS_GOOD = 1.05  # times the RMSE
TOO_SHORT = "The history is too short to tell how good the forecast is."


def lead(found: Forecasts) -> str:
    first, panel = found.outlooks[0], found.panel
    units = {one.series.calendar.unit for one in found.outlooks}
    ahead = counted(found.options.horizon, units.pop() if len(units) == 1 else "step")
    if panel.by is not None:
        said = f'Forecasting "{panel.target}" {ahead} ahead, for {len(found.outlooks):,} series.'
        return f"{said} {_of_many(found.outlooks)}"
    last = panel.label(first.series, len(first.series.y) - 1)
    return f'Forecasting "{panel.target}" {ahead} past {last}. {_of_one(first)}'


def _of_many(outlooks: list[Outlook]) -> str:
    tested = [one for one in outlooks if not np.isnan(one.skill)]
    ended = sum(one.fitted.closures.end is not None for one in outlooks)
    short = len(outlooks) - len(tested) - ended
    said = []
    if not np.isnan(ratio := relative_error(outlooks)):
        guesses = " or ".join(sorted({_guess(one, one.baseline) for one in tested}))
        said.append(f"Tried on the past, the typical one came {_against(ratio)} {guesses}.")
    if short:
        said.append(f"For {short:,} of them the history is too short to tell how good it is.")
    if ended:
        said.append(f"{ended:,} of them {'has' if ended == 1 else 'have'} ended.")
    if borrowing := sum(
        bool(o.fitted.survey.borrowed) and o.chosen not in BASELINES for o in outlooks
    ):
        said.append(f"What the series share helps to forecast {borrowing:,} of them.")
    return " ".join(said)


def _of_one(one: Outlook) -> str:
    if one.fitted.closures.end is not None:
        return f"It seems to have ended, so the forecast stays at {number(one.mean[0], 8)}."
    plain = f"The forecast is made by {_guess(one, one.chosen)}." if one.chosen in BASELINES else ""
    if (backtest := one.backtest) is None or not backtest.tells:
        return f"{TOO_SHORT} {plain}".strip()
    ours, theirs = (number(backtest.rmse(name), 3) for name in (one.chosen, one.baseline))
    tried = f"Tried {counted(len(backtest.origins), 'time')} on the past, it"
    if one.chosen == one.baseline:
        return f"{plain} {tried} had a typical miss (RMSE) of {ours}."
    said = (
        f"{plain} {tried} came {_against(1 - one.skill)} {_guess(one, one.baseline)}: a typical "
        f"miss (RMSE) of {ours}, against {theirs}."
    )
    plainest = min((name for name in BASELINES if name in backtest.means), key=backtest.rmse)
    least = backtest.rmse(plainest)
    as_good = least <= AS_GOOD * backtest.rmse(one.chosen)
    if as_good and one.chosen not in BASELINES and (its := number(least, 3)) != theirs:
        how = "does better, with" if least < backtest.rmse(one.chosen) else "comes close, with"
        how = "also gets" if its == ours else how
        said += f" But {_guess(one, plainest)} {how} {its}."
    return said.strip()


def _guess(one: Outlook, name: str) -> str:
    """Say what a baseline does."""
    value = "increase" if one.quantity.kind == "running total" else "value"
    if name == SEASONAL_NAIVE:
        cycle = one.fitted.paths[name].settings.split()[-1]
        last = "the day before" if cycle == "day" else f"last {cycle}"
        return f"repeating {last}" if value == "value" else f"repeating the increases of {last}"
    return {
        LAST_VALUE: f"repeating the last {value}",
        "drift": f"continuing the line from the first {value} to the last",
        "average": f"taking the average {value}",
    }[name]


def _against(ratio: float) -> str:
    if abs(ratio - 1) < 0.005:
        return "about as close as"
    if ratio < 1:
        return f"about {min(1 - ratio, 0.99):.0%} closer than"
    return f"about {ratio - 1:.0%} further off than" if ratio < 11 else "much further off than"

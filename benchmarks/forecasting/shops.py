"""Made-up chains of shops, with paydays, feasts, closures, launches, ends, steps and lockdowns.

A shop's expected sales are a product of known factors, and its sales are negative binomial about
them. The shops of a chain have like seasons and calendars, and a part of their luck in common.
Even seeds are for tuning, and odd ones are reported.
"""

import holidays
import numpy as np

from benchmarks.forecasting.cases import Case, Group

CHAINS, SHOPS = 30, 8
COUNTRIES = ("DE", "GB", "US", "FR")
DAYS_AHEAD, WEEKS_AHEAD = 28, 13


def chains(*, tuning: bool = False) -> list[Group]:
    return [chain(2 * number + (not tuning), weekly=number % 3 == 2) for number in range(CHAINS)]


def chain(seed: int, *, weekly: bool = False, shops: int = SHOPS, years: int = 0) -> Group:
    random = np.random.default_rng(seed)
    step, horizon = (7, WEEKS_AHEAD) if weekly else (1, DAYS_AHEAD)
    length = (years or random.integers(2, 4) + 2 * weekly) * 365 // step + horizon
    days = np.datetime64("2019-01-07") + 7 * random.integers(52) + np.arange(length * step)
    country = str(random.choice(COUNTRIES))
    week, year = random.normal(0, 0.2, 7), _year(random, days)
    calendar, shut, traits = _calendar(random, days, country)
    luck = _wandering(random, len(days), 0.7, 0.03) + _wandering(random, len(days), 0.999, 0.002)
    lockdown, n = np.zeros(len(days)), (length - horizon) * step
    if random.random() < 0.35:
        span = random.integers(30, 120)
        start = random.integers(60, n - span - 45)
        lockdown[start : start + span] = 1
        traits.append("lockdown")
    cases = []
    for _ in range(shops):
        own, t = list(traits), np.arange(len(days))
        log = random.uniform(2.5, 6.5) + luck + random.normal(0.04, 0.1) * t / 365
        log += (week + random.normal(0, 0.05, 7))[t % 7] + _wandering(random, len(t), 0.999, 0.003)
        log += random.uniform(0.7, 1.3) * year + random.uniform(0.7, 1.3) * calendar
        mean = np.exp(log) * ~shut * (1 - lockdown * min(random.uniform(0.5, 1.2), 1))
        if random.random() < 0.3:
            mean[t % 7 == random.choice([6, 6, 6, 0])] = 0
            own.append("closed weekday")
        first = 0 if years else _change(random, mean, n, step, own)
        shape = random.uniform(0.05, 0.2) ** -2
        y = random.poisson(mean * random.gamma(shape, 1 / shape, len(t))).astype(float)
        slips = (random.random(len(t)) < 0.003) & (t < n)
        y[slips] *= random.choice([0, 3, 5], slips.sum())
        y, mean = (part.reshape(-1, step).sum(axis=1)[first:] for part in (y, mean))
        parts = days[::step][first:], y[:-horizon], y[-horizon:]
        cases.append(Case(*parts, 52 if weekly else 7, tuple(own), mean[-horizon:]))
    return Group(f"chain {seed}", "weekly shops" if weekly else "daily shops", cases, True, country)


def _wandering(random: np.random.Generator, count: int, memory: float, size: float) -> np.ndarray:
    return np.convolve(random.normal(0, size, count), memory ** np.arange(count))[:count]


def _year(random: np.random.Generator, days: np.ndarray) -> np.ndarray:
    """A few waves, and in half of the chains a rush that builds up to Christmas."""
    day = (days - days.astype("M8[Y]")).astype(int)
    waves = sum(
        random.normal(0, 0.2 / k**1.5) * np.cos(2 * np.pi * (k * day / 365.25 + random.random()))
        for k in (1, 2, 3, 4)
    )
    rush = np.where(day < 358, np.exp((day - 357) / 12), 0) * random.uniform(0.2, 0.7)
    return waves + rush * (random.random() < 0.5)


def _calendar(
    random: np.random.Generator, days: np.ndarray, country: str
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return the log of the calendar's factor, the days of closing, and what the chain has."""
    months = days.astype("M8[M]")
    day, month = (days - months).astype(int) + 1, months.astype(int) % 12 + 1
    effect, shut, traits = np.zeros(len(days)), np.zeros(len(days), bool), []
    if random.random() < 0.6:
        last = days + 1 == (months + 1).astype("M8[D]")
        friday_before = days == np.busday_offset(months.astype("M8[D]") + 24, 0, roll="backward")
        payday = [day == 1, (day == 1) | (day == 15), last, friday_before][random.integers(4)]
        effect += np.convolve(payday, random.uniform(0.3, 0.9) * 0.4 ** np.arange(3))[: len(days)]
        traits.append("payday")
    if random.random() < 0.5:
        for _ in range(random.integers(1, 4)):
            date = (month == random.integers(1, 13)) & (day == random.integers(1, 29))
            effect += random.uniform(0.5, 1.5) * date
        traits.append("fixed dates")
    if random.random() < 0.7:
        feasts = holidays.country_holidays(country, years=range(2018, 2027))
        for name in sorted(set(feasts.values())):
            on = np.isin(days, np.array([d for d in feasts if feasts[d] == name], "M8[D]"))
            if random.random() < 0.4:
                shut |= on
            effect += random.normal(-0.3, 0.3) * on + random.uniform(0, 0.5) * np.roll(on, -1)
        traits.append("holidays")
    return effect, shut, traits


def _change(
    random: np.random.Generator, mean: np.ndarray, n: int, step: int, traits: list[str]
) -> int:
    """Give some shops a step, a launch or an end, and return the first step that has a row."""
    kind = random.choice(["", "step", "launch", "new", "end"], p=[0.5, 0.22, 0.1, 0.13, 0.05])
    traits += [str(kind)] if kind else []
    if kind == "step":
        mean[random.integers(60, n - 28) :] *= np.exp(
            random.choice([-1, 1]) * random.uniform(0.3, 0.8)
        )
    elif kind == "end":
        mean[n - random.integers(60, 250) :] = 0
    elif kind:
        opened = n - random.integers(42, 300)
        mean *= np.clip((np.arange(len(mean)) - opened + 1) / random.integers(1, 21), 0, 1)
        return opened // step + 1 if kind == "new" else 0
    return 0

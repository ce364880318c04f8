"""Tables to try the app on. The penguins are real, and the others are made up here."""

from collections.abc import Callable
from datetime import date
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import polars as pl

from glassfit.app.site.settings import FormSettings


class Example(NamedTuple):
    title: str
    summary: str
    text: Callable[[], str]
    settings: FormSettings


def _penguins() -> str:
    return (files(__package__) / "static" / "penguins.csv").read_text(encoding="utf-8")


def _rents(count: int = 400) -> str:
    """The deposit is three months' rent: a leak, for the app to flag."""
    random, districts = np.random.default_rng(0), {"Old Town": 1.25, "Lakeside": 1.1, "Hills": 0.9}
    size, built = random.uniform(25, 140, count).round(), random.integers(1900, 2021, count)
    district, balcony = random.choice(list(districts), count), random.random(count) < 0.4
    rent = (300 + 14 * size) * [districts[name] for name in district] + 90 * balcony
    rent = (rent + 0.06 * (built - 1960) ** 2 + random.normal(0, 70, count)).round(-1).astype(int)
    flats = {
        "flat_id": [f"F-{1000 + number}" for number in range(count)],
        "district": district,
        "size_m2": size.astype(int),
        "built": built,
        "balcony": np.where(balcony, "yes", "no"),
        "deposit": 3 * rent,
        "rent": rent,
    }
    return pl.DataFrame(flats).write_csv()


def _sales() -> str:
    months = pl.date_range(date(2018, 1, 1), date(2024, 12, 1), "1mo", eager=True)
    step, noise = np.arange(len(months)), np.random.default_rng(0).normal(0, 0.04, len(months))
    sales = (900 + 8 * step) * (1 - 0.3 * np.cos(2 * np.pi * step / 12) + noise)
    return pl.DataFrame({"month": months, "sales": sales.astype(int)}).write_csv()


EXAMPLES = {
    "rents": Example("Rents", "Predict a number, from made-up flats.", _rents, FormSettings()),
    "penguins": Example(
        "Penguins",
        "Name the species. Data by Kristen Gorman and Palmer Station LTER (CC0).",
        _penguins,
        FormSettings(answers={"fit.target": "species"}),
    ),
    "sales": Example(
        "Sales", "Forecast a made-up monthly series.", _sales, FormSettings(command="forecast")
    ),
}

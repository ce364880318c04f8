"""Made-up loans, and two models of them."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import glassfit


def made_up_loans(n, seed):
    random = np.random.default_rng(seed)
    debt, age = random.uniform(0, 1, n).round(3), random.integers(18, 80, n)
    home = random.choice(["own", "rent", "other"], n)
    truth = expit(-3 + 4 * debt - 0.02 * (age - 45) + 0.8 * (home == "rent"))
    return pl.DataFrame(
        {
            **{"debt": debt, "age": age, "home": home},
            "risk": np.where(random.random(n) < truth, "bad", "good"),
            "truth": truth,
            "sex": random.choice(["f", "m"], n),
            "opened": np.datetime64("2024-01-01") + random.integers(0, 366, n),
        }
    )


@pytest.fixture(scope="session")
def loans(tmp_path_factory):
    folder, old = tmp_path_factory.mktemp("loans"), made_up_loans(1500, 0)
    models = {}
    for name, features in {"full": ["debt", "age", "home"], "thin": ["age", "home"]}.items():
        models[name] = glassfit.fit(old, "risk", features=features, models=["linear"])
        models[name].save(folder / f"{name}.glassfit")
    new = made_up_loans(2000, 1)
    new.write_csv(folder / "new.csv")
    return SimpleNamespace(**models, old=old, new=new, folder=folder, make=made_up_loans)

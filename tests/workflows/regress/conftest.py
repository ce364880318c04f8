import numpy as np
import polars as pl
import pytest
from scipy.special import expit


@pytest.fixture(scope="session")
def study():
    """Made-up rows, with a response for each family and a column for each job."""
    random, n = np.random.default_rng(16), 240
    x, z, size = random.normal(size=n), random.uniform(1, 9, n), random.lognormal(3, 0.5, n)
    town = random.choice(["Aarau", "Brig", "Chur"], n, p=[0.25, 0.45, 0.3])
    sex, gear = random.choice(["f", "m"], n), random.choice([4, 6, 10], n)
    school, years = random.integers(40, size=n), random.uniform(0.5, 3, n)
    eta = 0.4 * x + 0.1 * z + 0.5 * (town == "Brig") - 0.3 * x * (sex == "m")
    return pl.DataFrame(
        {
            "y": 3 + eta + random.normal(size=40)[school] / 2 + random.normal(size=n) / 2,
            "cost": random.gamma(3, np.exp(eta) / 3),
            "won": np.where(random.random(n) < expit(eta - 0.7), "yes", "no"),
            "claims": random.poisson(years * np.exp(eta)),
            "visits": random.poisson(years * random.gamma(2, np.exp(eta) / 2)),
            **{"x": x, "z": z, "size": size, "town": town, "sex": sex, "gear": gear},
            **{"school": school, "years": years, "ticked": random.integers(2, size=n)},
            "w": random.uniform(0.3, 3, n),
            "times": random.integers(1, 4, n),
            "patchy": pl.Series(random.normal(size=n)).scatter(range(0, n, 17), None),
            "body mass": random.normal(70, 9, n),
            "share": random.binomial(gear, expit(eta - 0.7)) / gear,
        }
    )


@pytest.fixture(scope="session")
def analysed():
    """All of `regress` but what is saved, for tests that fit many models."""
    from glassfit.tables.options import ReadOptions
    from glassfit.workflows.regress.options import RegressOptions
    from glassfit.workflows.regress.sample import read_sample
    from glassfit.workflows.regress.workflow import analyse

    def analyse_table(table, formula, **options):
        asked = RegressOptions(formula, **options)
        return analyse(read_sample(table, asked, ReadOptions()), asked)

    return analyse_table

import numpy as np
import polars as pl
import pytest

import glassfit


def coverage(model, table, level=0.9):
    rows = model.predict(table, interval=level)
    return rows.with_columns(inside=pl.col("y").is_between("lower", "upper"))


def fanned(rows, seed):
    """The error grows with x, and with z, which the mean doesn't depend on."""
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(1, 10, (2, rows))
    return pl.DataFrame({"x": x, "z": z, "y": 10 * x * (1 + z / 50 * rng.normal(size=rows))})


@pytest.mark.parametrize("family", ["linear", "spline", "knn"])
def test_the_width_follows_the_local_error(family):
    rows = coverage(glassfit.fit(fanned(2500, 0), "y", models=[family]), fanned(10_000, 1))
    for column in ("prediction", "z"):
        by_fifth = rows.sort(column)["inside"].to_numpy().reshape(5, -1).mean(axis=1)
        assert by_fifth == pytest.approx(0.9, abs=0.05)
    assert rows["lower"].min() >= 0


@pytest.mark.parametrize("level", [0.5, 0.9, 0.99])
def test_small_tables_cover_at_the_stated_level_on_average(level):
    def table(rows, seed):
        x, noise = np.random.default_rng(seed).uniform(-1, 1, (2, rows))
        return {"x": x, "y": 5 * x + noise}

    models = [glassfit.fit(table(15, seed), "y", models=["linear"]) for seed in range(12)]
    covered = [coverage(model, table(500, 99), level)["inside"].mean() for model in models]
    assert level - 0.05 < np.mean(covered) < level + 0.13


def test_a_level_must_be_a_share():
    with pytest.raises(glassfit.GlassfitError, match="between 0 and 1"):
        glassfit.fit(fanned(20, 0), "y", models=["baseline"]).predict({"x": 1, "z": 1}, interval=90)


def test_a_count_s_width_follows_its_mean_even_on_few_rows(tmp_path):
    def claims(rows, seed):
        rng = np.random.default_rng(seed)
        x, years = rng.normal(size=rows), np.exp(rng.uniform(-1, 5, rows))
        return pl.DataFrame({"x": x, "years": years, "y": rng.poisson(years * np.exp(x / 3))})

    thirds = []
    for seed in range(8):
        made = glassfit.regress(claims(45, seed), "y ~ x", family="poisson", exposure="years")
        made.save(tmp_path / "m.glassfit")
        rows = coverage(glassfit.load(tmp_path / "m.glassfit"), claims(900, 99)).sort("prediction")
        thirds.append(rows["inside"].to_numpy().reshape(3, -1).mean(axis=1))
    assert np.mean(thirds, axis=0) == pytest.approx(0.9, abs=0.06)

import numpy as np
import polars as pl
import pytest
from scipy import stats

import glassfit
from glassfit import GlassfitError
from glassfit.tables.reader import read
from glassfit.workflows.explore.density import workflow
from glassfit.workflows.explore.density.workflow import estimate_density
from glassfit.workflows.explore.space import FeatureSpace


def estimate(data, noise=None):
    return estimate_density(FeatureSpace.of(read(pl.DataFrame(data))), noise)


def ring(rows, noise):
    random = np.random.default_rng(0)
    angle = random.uniform(0, 2 * np.pi, rows)
    return np.c_[np.cos(angle), np.sin(angle)] + random.normal(0, noise, (rows, 2))


def test_each_row_is_judged_by_the_others_alone():
    random = np.random.default_rng(0)
    X, kind = random.normal(size=(80, 2)) * [1, 500], random.choice(list("abc"), 80)
    result = estimate({"kind": kind, "x": X[:, 0], "y": X[:, 1]})
    kernels = stats.norm.pdf(X[:, None], X, list(result.bandwidth.values())).prod(axis=2)
    kernels *= np.where(kind[:, None] == kind, 0.9, 0.05)
    np.fill_diagonal(kernels, 0)
    assert result.log_density == pytest.approx(np.log(kernels.sum(axis=1) / 79))


def test_a_gross_outlier_does_not_hide_a_subtle_one():
    X = np.r_[ring(400, 0.03), [[0, 0], [1e6, 0.5]]]
    first, second = estimate({"x": X[:, 0], "y": X[:, 1]}).unusual[:2]
    assert (first.row, first.column, second.row) == (401, "x", 400)


def test_a_level_that_does_not_go_with_the_numbers_is_unusual():
    x = np.r_[np.linspace(0, 1, 100), np.linspace(9, 10, 100)]
    kind = np.where(x < 5, "low", "high")
    kind[50] = "high"
    oddest = estimate({"x": x, "kind": kind}).unusual[0]
    assert (oddest.row, oddest.column, oddest.expected) == (50, "kind", "low")


def test_whole_numbers_get_a_kernel_that_reaches_the_next():
    random = np.random.default_rng(0)
    result = estimate({"stars": random.integers(1, 6, 500), "x": random.normal(size=500)})
    assert result.bandwidth["stars"] >= 0.5


def test_a_sample_is_stated_and_no_row_meets_its_own_kernel(monkeypatch):
    monkeypatch.setattr(workflow, "WORK", 1)
    result = estimate(np.random.default_rng(0).normal(size=(3000, 12)))
    assert "1,000 of the 3,000 rows" in result.findings[0].message
    own_kernel = stats.norm.logpdf(0, 0, list(result.bandwidth.values())).sum() - np.log(1000)
    assert np.quantile(result.log_density, 0.95) < own_kernel


def test_denoising_moves_rows_towards_the_shape_and_keeps_blanks():
    X = ring(800, 0.1)
    added = estimate({"x": [None, *X[1:, 0]], "y": X[:, 1]}, noise=0.1).added()
    assert added.columns == ["log_density", "denoised_x", "denoised_y"]
    assert added["denoised_x"][0] is None
    before, after = (abs(np.hypot(*Y[1:].T) - 1).mean() for Y in (X, added[:, 1:].to_numpy()))
    assert after < 0.7 * before


@pytest.mark.parametrize("noise", [0, -1, np.nan, np.inf])
def test_impossible_noise_is_refused(noise):
    with pytest.raises(GlassfitError, match="above 0"):
        estimate(ring(20, 0.1), noise)


def test_denoising_needs_a_number_column():
    with pytest.raises(GlassfitError, match="restores numbers"):
        estimate({"kind": list("abc") * 5}, 0.1)


def test_denoising_comes_within_a_tenth_of_the_least_possible_error():
    random, means = np.random.default_rng(0), np.array([[0, 0], [4, 1], [1, 5]])
    clean = means[random.integers(3, size=1000)] + random.normal(0, 0.4, (1000, 2))
    noisy = clean + random.normal(size=(1000, 2))
    shares = np.exp(-((noisy[:, None] - means) ** 2).sum(axis=2) / (2 * 1.16))
    best = (0.16 * noisy + shares @ means / shares.sum(axis=1, keepdims=True)) / 1.16
    ours = estimate(noisy, 1.0).restored.frame.to_numpy()
    assert np.mean((ours - clean) ** 2) < 1.1 * np.mean((best - clean) ** 2)


def test_noise_that_a_column_cannot_hold_is_reported():
    assert estimate(ring(30, 0.1), 5).findings[-1].code == "too_noisy"


def test_the_longest_bill_is_blamed_and_a_blank_never_is(examples):
    result = estimate_density(FeatureSpace.of(read(examples / "penguins.csv")))
    lines, frame = result.space.table.lines, result.space.frame
    oddities = {lines[oddity.row]: oddity for oddity in result.unusual}
    assert oddities[187].columns == ("bill_length_mm",)
    assert 5 not in oddities
    blank = np.flatnonzero(frame["sex"].is_null())
    for oddity in result.model.oddities.of(frame, blank, blank):
        assert all(frame[name][oddity.row] is not None for name in oddity.columns)


def test_two_ordinary_values_that_do_not_go_together_are_both_named():
    size, other, noise = np.random.default_rng(0).normal(size=(3, 300))
    price = size + noise / 10
    size[7], price[7] = 1, -1
    unusual = estimate({"size": size, "other": other, "price": price}).unusual
    assert {odd.row: set(odd.columns) for odd in unusual[:3]}[7] == {"size", "price"}


def test_rows_like_it_are_a_neighbourhood_and_not_one_odd_row():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 4))
    y = 20 + random.normal(size=300)
    X[:2], y[:2] = [[2.5, -2.5, 2.5, -2.5], [2.6, -2.5, 2.5, -2.4]], [60, 34.6]
    found = glassfit.density(pl.DataFrame(X).with_columns(y=y))
    reason = found.result["unusual"][0]["reason"]
    assert reason.startswith("y = 60 is unusually high; rows like it have ")
    assert float(reason.split()[-1]) == pytest.approx(20, abs=1)
    assert f"row 1: {reason}." in " ".join(repr(found).split())


def test_no_value_is_blamed_that_rows_like_it_have():
    random = np.random.default_rng(1)
    frame = pl.DataFrame(random.normal(size=(200, 8)) + 2 * random.normal(size=(200, 1)))
    found = estimate(frame)
    told = [odd for odd in found.unusual if "rows like it" in odd.reason]
    assert len(told) >= 8
    for odd in told:
        assert abs(frame[odd.row, odd.column] - odd.expected) > found.bandwidth[odd.column]

"""A clustered test holds its level, or is not given."""

import numpy as np
import polars as pl
import pytest
from scipy import special

import glassfit
from glassfit.stats.clusters import BiasReduced
from glassfit.workflows.regress.results.findings import findings

DRAWS = 4000  # a true size of 5% then comes out within 1.1 points, 999 times in 1,000


def towns(sizes, treated):
    random, town = np.random.default_rng(3), np.repeat(np.arange(len(sizes)), sizes)
    x, y = random.normal(size=(2, len(town)))
    return pl.DataFrame({"town": town, "policy": 1 * (town < treated), "x": x, "y": y})


def panel(states, treated):
    state, year = np.divmod(np.arange(states * 6), 6)
    y = np.random.default_rng(4).normal(size=(states, 6)).cumsum(axis=1).ravel()
    policy = 1 * ((state < treated) & (year > 2))
    return pl.DataFrame({"state": state, "year": year, "policy": policy, "y": y})


def size_of(analysis, correlation):
    """How often the first slope's test rejects. The sandwich is written out from its definition."""
    random, clusters = np.random.default_rng(5), analysis.sample.clusters
    X = np.column_stack([np.ones(len(clusters)), analysis.data.predictors.X.hi])
    inverse, members = np.linalg.pinv(X), np.eye(clusters.max() + 1)[clusters].T
    noise = np.sqrt(1 - correlation) * random.normal(size=(len(X), DRAWS))
    noise += np.sqrt(correlation) * random.normal(size=(len(members), DRAWS))[clusters]
    weights, (n, p), count = inverse[1].copy(), X.shape, len(members)
    if isinstance(analysis.covariance, BiasReduced):
        for rows in members > 0:
            values, vectors = np.linalg.eigh(np.eye(rows.sum()) - X[rows] @ inverse[:, rows])
            gains = np.where(values > 1e-9, values, np.inf) ** -0.5
            weights[rows] = (vectors * gains) @ (vectors.T @ weights[rows])
    else:
        weights *= np.sqrt(count / (count - 1) * (n - 1) / (n - p))

    def stderr(y):
        return np.linalg.norm((members * weights) @ (y - X @ (inverse @ y)), axis=0)

    slope = analysis.coefficients[1]
    assert slope.stderr == pytest.approx(stderr(analysis.data.y))
    critical = (slope.upper - slope.estimate) / slope.stderr
    assert critical == pytest.approx(special.stdtrit(slope.df or count - 1, 0.975))
    return np.mean(np.abs(inverse[1] @ noise) > critical * stderr(noise))


UNEQUAL = np.ceil(np.random.default_rng(0).lognormal(1.5, 1, 30)).astype(int)
DESIGNS = {
    "few": towns([8] * 4, 2),
    "few treated": towns([6] * 30, 3),
    "unequal": towns(UNEQUAL, 15),
    "a treated giant": towns([150] + [5] * 29, 4),
    "a giant among many": towns([200] + [2] * 149, 3),
    "many and even": towns([4] * 60, 30),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_the_level_holds_however_alike_a_clusters_rows_are(design, analysed):
    analysis = analysed(DESIGNS[design], "y ~ policy + x", cluster="town")
    sizes = [size_of(analysis, correlation) for correlation in (0, 0.1, 0.5, 0.9)]
    assert 0.025 < max(sizes) < 0.065
    assert isinstance(analysis.covariance, BiasReduced) == (design != "many and even")


def test_the_level_holds_with_three_treated_states_in_a_panel(analysed):
    analysis = analysed(panel(25, 3), "y ~ policy + C(state) + C(year)", cluster="state")
    assert 0.02 < size_of(analysis, 0.5) < 0.06


def test_hc1_is_given_as_asked_with_how_often_it_would_mislead(analysed):
    analysis = analysed(DESIGNS["a treated giant"], "y ~ policy + x", cluster="town", se="hc1")
    (message,) = (f.message for f in findings(analysis) if f.code == "few_clusters")
    said = int(message.split("% of the time")[0].split()[-1]) / 100
    assert said == pytest.approx(size_of(analysis, 0.5), abs=0.03)


@pytest.mark.parametrize(
    ("table", "formula", "options", "tested"),
    [
        (panel(20, 1), "y ~ policy + C(state) + C(year)", {"cluster": "state"}, "C(year)[4]"),
        (towns([9] * 20, 1), "y ~ policy + x", {"cluster": "town", "se": "hc1"}, "x"),
        (towns([900] + [3] * 19, 1), "y ~ policy + x", {"cluster": "town"}, "x"),
        (towns([9] * 20, 19), "abs(y) ~ policy + x", {"cluster": "town", "family": "gamma"}, "x"),
        (towns([1] * 50, 1), "y ~ policy + x", {"se": "hc1"}, "x"),
        (towns([1] * 50, 1), "y ~ policy + x", {"se": "hc3"}, "x"),
    ],
)
def test_what_one_cluster_or_row_decides_has_no_test(table, formula, options, tested, tmp_path):
    model = glassfit.regress(table, formula, **options)
    found = {one["term"]: one for one in model.result["coefficients"]}
    average = next(one for one in model.result["marginal_effects"] if one["term"] == "policy")
    for one in (found["policy"], average):
        assert np.isfinite(one["estimate"])
        assert np.isnan([one[name] for name in ("stderr", "p_value", "lower", "upper")]).all()
    assert 0 < found[tested]["p_value"] < 1
    assert '"policy"' in next(f.message for f in model.findings if f.code == "lone_level")
    assert "policy" not in [one["column"] for one in model.result["headlines"]]
    model.save(tmp_path / "model")
    assert repr(glassfit.load(tmp_path / "model")) == repr(model)
    model.report(tmp_path / "report.html")
    assert "not finite" not in (tmp_path / "report.html").read_text()

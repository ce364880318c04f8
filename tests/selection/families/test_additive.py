"""The additive family as `fit` uses it. tests/learners/additive/ has the learner."""

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit import GlassfitError

N = 600
rng = np.random.default_rng(0)
a, b, noise = rng.normal(size=(3, N))
years = rng.uniform(0.1, 2, N)
TABLE = pl.DataFrame({"a": a, "b": b, "y": np.sin(2 * a) + b + noise / 3})
CLAIMS = pl.DataFrame({"a": a, "years": years, "y": rng.poisson(years * np.exp(1 + a / 2))})
GRID = pl.DataFrame({"a": np.linspace(-9, 9, 500), "b": 0.5})
FILLER = [f"{x}{y}{z}" for x in "bdfgk" for y in "aeiou" for z in "lmnr"]


def additive(table, **options):
    return glassfit.fit(table, "y", models="additive", **options)


def predicted(model, table, column="prediction"):
    return model.predict(table)[column].to_numpy()


def codes(model):
    return {finding.code for finding in model.findings}


def reviews(good, bad, space=" "):
    happy, own = np.arange(300) % 2 == 0, np.random.default_rng(1)
    words = FILLER if space else [chr(0x4E00 + 7 * j) for j in range(100)]
    notes = [
        space.join(own.permutation([*own.choice(words, 7), good if h else bad])) for h in happy
    ]
    return pl.DataFrame({"note": notes, "y": np.where(happy, "yes", "no")})


@pytest.mark.parametrize(
    ("good", "bad", "space"),
    [("Great!", "awful", " "), ("отлично", "ужасно", " "), ("好吃", "难受", "")],
)
def test_a_table_whose_only_feature_is_text_is_learned(good, bad, space, tmp_path):
    glassfit.fit(reviews(good, bad, space), "y", features="note").save(tmp_path / "m.glassfit")
    model = glassfit.load(tmp_path / "m.glassfit")
    assert model.result["chosen"]["name"] == "additive"
    assert {"name": "linear", "reason": "it cannot read text"} in model.result["skipped"]
    new = pl.DataFrame({"note": [f"{good.upper()} zzz", f"zzz {bad}"]})
    assert predicted(model, new).tolist() == ["yes", "no"]


def test_text_that_the_chosen_model_does_not_read_is_not_needed_to_predict():
    table = reviews("x", "x").with_columns(a=a[:300], y=2 * a[:300] + noise[:300])
    model = glassfit.fit(table, "y", models="linear,additive")
    assert model.result["features"] == ["a"]
    assert "text_column" in codes(model)
    assert predicted(model, {"a": 1}) == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("family", ["additive", "linear"])
def test_a_new_combination_of_options_adds_their_weights_with_no_caution(family):
    chosen = rng.random((N, 6)) < 0.3
    cells = ["; ".join(rng.permutation(np.array(list("ABCDEF"))[row])) for row in chosen]
    table = pl.DataFrame({"uses": cells, "y": chosen @ np.arange(6.0) + noise / 10})
    model = glassfit.fit(table, "y", models=family)
    new = model.predict(pl.DataFrame({"uses": ["F; E; D; C; B; A", "F;B"]}))
    assert new["prediction"].to_numpy() == pytest.approx([15, 6], abs=0.1)
    assert new["caution"].to_list() == ["", ""]
    with pytest.warns(glassfit.GlassfitWarning, match="seldom or never, in 2 rows"):
        new = model.predict(pl.DataFrame({"uses": ["a; Z", "A|B", None]}))
    assert [text.split(",")[0] for text in new["caution"]] == ['uses has "z"', 'uses has "a|b"', ""]


@pytest.mark.parametrize("kind", ["wide", "text"])
def test_with_shuffled_targets_no_family_beats_the_baseline(kind):
    own = np.random.default_rng(2)
    table = reviews("great", "awful")
    if kind == "wide":
        table = pl.DataFrame(own.normal(size=(300, 200))).with_columns(table["y"])
    table = table.with_columns(y=own.permutation(table["y"].to_numpy()))
    result = glassfit.fit(table, "y", models="baseline,linear,additive,blend").result
    scores = {entry["name"]: entry["value"] for entry in result["leaderboard"]}
    assert min(scores.values()) > 0.99 * scores["baseline"]
    assert "additive" in scores


@pytest.mark.parametrize(("flag", "sign"), [("increasing", 1), ("decreasing", -1)])
@pytest.mark.parametrize("positive", [None, "high", "low"])
def test_a_direction_holds_for_the_amount_or_the_positive_class(flag, sign, positive):
    y = sign * (a + np.sin(3 * a)) + a * b / 2 + noise
    table = TABLE.with_columns(y=np.where(y > 0, "high", "low") if positive else y)
    if positive == "low":
        flag, sign = {"increasing": "decreasing", "decreasing": "increasing"}[flag], -sign
    model = glassfit.fit(table, "y", positive=positive, **{flag: "a"})
    steps = sign * np.diff(
        predicted(model, GRID, f"probability_{positive}" if positive else "prediction")
    )
    assert steps.min() >= -1e-15
    assert steps.sum() > 0.5


def test_a_blank_is_not_said_to_get_a_typical_value():
    table = TABLE.with_columns(TABLE["a"].clone().scatter(range(0, N, 12), None))
    told = [finding["message"] for finding in additive(table).evaluate(table)["findings"]]
    assert any(message.endswith("uses its value for a blank.") for message in told)


@pytest.mark.parametrize("family", ["additive", "linear"])
def test_nor_is_a_blank_category(examples, family):
    penguins = examples / "penguins.csv"
    found = glassfit.fit(penguins, "body_mass_g", models=family).evaluate(penguins)["findings"]
    told = '"sex" is missing in 9 rows, where the model uses its value for a blank.'
    assert told in [finding["message"] for finding in found]


def test_the_prediction_is_in_proportion_to_the_exposure(reopened):
    table = CLAIMS.with_columns(CLAIMS["years"].clone().scatter(0, 0.0))
    model = glassfit.fit(table, "y", exposure="years")
    assert model.result["chosen"] == {"name": "additive", "params": {"family": "poisson"}}
    assert "no_exposure" in codes(model)
    model = glassfit.Model(reopened(model._fitted))
    rates = model.predict({"a": [0, 0], "years": [1e-4, 50]})["prediction"].to_numpy() / [1e-4, 50]
    assert rates[0] == pytest.approx(rates[1], rel=1e-12)
    assert rates[0] == pytest.approx(np.e, rel=0.1)
    none, least = model.predict({"a": [0, 0], "years": [0, CLAIMS["years"].min()]}, 0.9)["upper"]
    assert none <= least


@pytest.mark.parametrize("family", ["linear", "additive"])
def test_counts_and_shares_stay_in_bounds_with_their_intervals(family):
    shares = TABLE.with_columns(y=(0.5 + a / 4 + noise / 10).clip(0, 1))
    for table, top in [(CLAIMS.drop("years"), np.inf), (shares, 1)]:
        added = glassfit.fit(table, "y", models=family).predict(GRID, interval=0.9)
        values = added.select("prediction", "lower", "upper").to_numpy()
        assert 0 <= values.min() <= values.max() <= top
    free = glassfit.fit(shares, "y", models="linear", transform="none")
    assert predicted(free, GRID).min() < 0


def test_a_count_is_the_same_as_repeating_the_row():
    n = rng.integers(0, 4, N)
    counted = glassfit.fit(TABLE.with_columns(n=n), "y", models="additive", count="n")
    repeated = additive(TABLE[np.arange(N).repeat(n)])
    assert counted.result["test"] == repeated.result["test"]
    assert counted.result["rows"] == n.sum()
    assert counted.predict(GRID, interval=0.9).equals(repeated.predict(GRID, interval=0.9))
    assert codes(repeated) - codes(counted) == {"duplicates"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "poisson"}, "needs amounts of 0 or more"),
        ({"increasing": "a", "decreasing": "a"}, "both increasing and decreasing"),
        ({"increasing": "kind"}, "not among the numbers"),
        ({"increasing": "a", "models": "knn"}, "cannot name knn"),
        ({"increasing": "a", "target": "kind"}, "two classes, not 3"),
        ({"family": "gamma", "target": "kind"}, "needs amounts"),
        ({"exposure": "kind"}, "`exposure` needs a number"),
        ({"count": "a"}, "negative or not whole in row"),
        ({"count": "huge"}, "more than 10,000,000 cases"),
        ({"pairs": -1}, "`pairs` takes"),
    ],
)
def test_a_request_that_cannot_be_kept_is_refused(options, message):
    table = TABLE.with_columns(kind=np.resize(list("uvw"), N), huge=np.arange(N) % 7 * 1e9)
    with pytest.raises(GlassfitError, match=message):
        glassfit.fit(table, **{"target": "y"} | options)


def test_an_opaque_winner_comes_with_the_cost_of_reading():
    X = rng.uniform(-1, 1, (N, 3))
    table = pl.DataFrame(X).with_columns(y=X.prod(axis=1))
    model = glassfit.fit(table, "y", models="additive,knn")
    assert (model.result["chosen"]["name"], model.result["readable"]) == ("knn", False)
    assert 'use models="additive"' in " ".join(str(model).split())


def test_a_blend_is_the_weighted_mean_of_its_members(tmp_path):
    X = rng.uniform(-1, 1, (N, 3))
    table = pl.DataFrame(X).with_columns(y=2 * X.prod(axis=1) + np.sin(9 * X[:, 0]))
    models = {
        name: glassfit.fit(table, "y", models=name, prefer="best")
        for name in ("additive", "knn", "additive,knn,blend")
    }
    with pytest.warns(glassfit.GlassfitWarning, match="blend.glassfit holds the rows"):
        models.pop("additive,knn,blend").save(tmp_path / "blend.glassfit")
    blend = glassfit.load(tmp_path / "blend.glassfit")
    weights = blend.result["chosen"]["params"]
    assert sum(weights.values()) == pytest.approx(1)
    mean = sum(weights[name] * predicted(model, table) for name, model in models.items())
    assert predicted(blend, table) == pytest.approx(mean, abs=1e-12)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_learning_curve_passes_over_a_sample_with_one_class():
    x = np.random.default_rng(0).normal(size=200)
    table = {"x": x, "y": np.where(x > np.sort(x)[-7], "yes", "no")}
    assert glassfit.fit(table, "y", models="additive").result["chosen"]["name"] == "additive"

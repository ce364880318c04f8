"""`edit` and `fit --like`, judged by what the edited models predict."""

import shlex

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit import GlassfitError
from glassfit.core import storage

EFFECTS = {"north": 0.0, "south": 1.0, "east": -1.0, "west": 0.5}


def table(seed=0, rows=1200, effects=EFFECTS):
    random = np.random.default_rng(seed)
    age, size = random.uniform(18, 80, rows).round(), random.uniform(0, 4, rows).round(2)
    region = random.choice(list(effects), rows)
    y = ((age - 45) / 15) ** 2 + size + np.vectorize(effects.get)(region)
    y += (size - 2) * (age - 49) / 30 + random.normal(0, 0.5, rows)
    return pl.DataFrame({"age": age, "size": size, "region": region, "y": y})


@pytest.fixture(scope="module")
def rows():
    return table()


@pytest.fixture(scope="module")
def model(rows):
    return glassfit.fit(rows, "y", models=["additive"], indexes=0)


def at(model, rows, **values):
    changed = rows.head(12).with_columns(**{k: pl.lit(v) for k, v in values.items()})
    return model.predict(changed)["prediction"].to_numpy()


def term(model, *columns):
    return next(t for t in model.explanation["terms"] if sorted(t["columns"]) == sorted(columns))


def test_each_edit_holds_through_pairs_a_file_further_edits_and_new_rows(model, rows, tmp_path):
    assert term(model, "age", "size")
    first = model.edit(rows, why="thin data", flat_above={"age": 65}, merge="region=north,west")
    first.save(tmp_path / "first.glassfit")
    second = glassfit.load(tmp_path / "first.glassfit").edit(rows, why="law", flat_below="size=1")
    later = glassfit.fit(table(1), like=second)
    for one in (second, later):
        assert at(one, rows, age=65) == pytest.approx(at(one, rows, age=79))
        assert at(one, rows, size=0.1) == pytest.approx(at(one, rows, size=1))
        assert at(one, rows, region="north") == pytest.approx(at(one, rows, region="west"))
        assert np.abs(at(one, rows, age=65) - at(one, rows, age=55)).min() > 0.3
        assert [edit["why"] for edit in one.explanation["edits"]] == ["thin data"] * 2 + ["law"]
        assert "thin data" in one.explain()
        assert one.certificate.proved
    assert model.explanation["edits"] == []


def test_a_direction_holds_for_every_row_and_says_which_pair_went(model, rows):
    edited = model.edit(rows, why="rule", increasing="age")
    along = np.array([at(edited, rows, age=age) for age in range(18, 81, 4)])
    assert (np.diff(along, axis=0) >= -1e-12).all()
    assert np.ptp(along, axis=0).min() > 2
    (edit,) = edited.explanation["edits"]
    assert "removes" in edit["what"]
    assert edit["lower"] > 0


def test_a_dropped_column_is_unread_and_costs_what_the_test_scores_differ_by(model, rows):
    edited = model.edit(rows, why="unfair", drop="region")
    assert at(edited, rows, region="south") == pytest.approx(at(edited, rows, region="east"))
    before, after = (one.result["test"]["rmse"]["value"] for one in (model, edited))
    assert edited.explanation["edits"][0]["cost"] == pytest.approx(after - before, abs=0.02)
    assert after - before == pytest.approx(
        np.hypot(0.5, np.std([*EFFECTS.values()])) - 0.5, abs=0.1
    )


def test_cuts_and_pins_give_exactly_what_was_asked(model, rows):
    edited = model.edit(
        rows, why="tariff", cuts={"age": [30, 60]}, effect={"region": {"east": -0.2}}
    )
    assert at(edited, rows, age=30) == pytest.approx(at(edited, rows, age=59.9))
    assert np.abs(at(edited, rows, age=29.9) - at(edited, rows, age=30)).min() > 1
    region = term(edited, "region")
    assert dict(zip(region["levels"], region["values"], strict=True))["east"] == -0.2
    assert np.dot(region["shares"], region["values"]) == pytest.approx(0, abs=1e-9)
    pinned = edited.edit(rows, why="cap", effect="age=70:1.5")
    assert term(pinned, "age")["values"][2] == 1.5
    assert pinned.predict(rows)["prediction"].mean() == pytest.approx(rows["y"].mean(), abs=1e-3)


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_directions_and_pins_speak_for_the_positive_class(rows, positive):
    rows = rows.with_columns(
        y=pl.when(pl.col("y") > 3.5).then(pl.lit("yes")).otherwise(pl.lit("no"))
    )
    model = glassfit.fit(rows, "y", models=["additive"], positive=positive, pairs=0)
    edited = model.edit(rows, why="rule", increasing="age", effect="region=east:0.7")
    chances = edited.predict({"age": [20, 45, 75], "size": [2] * 3, "region": ["east"] * 3})
    chances = chances[next(name for name in chances.columns if name.endswith(positive))]
    assert chances.is_sorted()
    assert chances[2] > chances[0]
    region = term(edited, "region")
    assert region["values"][region["levels"].index("east")] == 0.7


def test_like_keeps_the_knots_and_learns_the_values(model, rows):
    same = glassfit.fit(rows, like=model)
    predicted = [one.predict(rows)["prediction"].to_numpy() for one in (model, same)]
    assert np.std(predicted[0] - predicted[1]) < 0.03 * np.std(predicted[0])
    later = glassfit.fit(table(2, effects=EFFECTS | {"east": 2.0}), like=model)
    assert term(later, "age")["knots"] == term(model, "age")["knots"]
    assert np.mean(at(later, rows, region="east") - at(later, rows, region="north")) == (
        pytest.approx(2, abs=0.15)
    )


def test_bands_cover_the_truth(model):
    """Each of several fresh tables has its own estimate of the same levels."""
    truth, z = np.array([EFFECTS[name] for name in term(model, "region")["levels"]]), []
    for seed in range(3, 8):
        region = term(glassfit.fit(table(seed, 400), like=model, validation_size=0.2), "region")
        centred = truth - np.dot(region["shares"], truth)
        z += list((region["values"] - centred) / region["stderr"])
    assert 0.5 < np.sqrt(np.mean(np.square(z))) < 1.5


def test_terms_that_were_chosen_on_the_test_rows_do_not_flatter_the_test_score():
    random = np.random.default_rng(0)
    rows = pl.DataFrame(random.normal(size=(150, 120))).with_columns(y=random.normal(size=150))
    rows = rows.with_columns(pl.col("y") + 2 * pl.col("column_0"))
    model = glassfit.fit(rows, "y", models=["lasso"], prefer="best", transform="none")
    edited = model.edit(rows, why="check", increasing="column_0")
    before, after = (one.result["test"]["rmse"]["value"] for one in (model, edited))
    assert after > 0.95 * before
    assert glassfit.fit(rows, like=model).result["test"]["rmse"]["value"] > 0.95 * before


@pytest.mark.parametrize("family", ["linear", "lasso", "spline", "polynomial"])
def test_other_readable_models_can_be_edited(rows, family, tmp_path):
    model = glassfit.fit(rows, "y", models=[family])
    model.edit(rows, why="thin", flat_above="size=3").save(tmp_path / "m.glassfit")
    edited = glassfit.load(tmp_path / "m.glassfit")
    assert at(edited, rows, size=3) == pytest.approx(at(edited, rows, size=3.9))
    before, after = (one.result["test"]["rmse"]["value"] for one in (model, edited))
    assert after < before + 0.1


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({}, "Name an edit"),
        ({"drop": "agee"}, 'no term "agee". Did you mean "age"'),
        ({"merge": "region=north,nroth"}, 'no level "nroth"'),
        ({"merge": "age=1,2"}, "needs a term of levels"),
        ({"increasing": "region"}, "needs a curve"),
        ({"cuts": "age=old"}, "takes a number"),
        ({"cuts": "age=50,000"}, "without commas"),
        ({"cuts": "age"}, "is written as in"),
        ({"cuts": "age=5,40"}, "would have no rows"),
        ({"flat_above": "age=3"}, "flat for every row"),
        ({"increasing": "age", "decreasing": "age"}, "contradicts"),
        ({"drop": "age", "flat_above": "age=60"}, "contradicts"),
        ({"flat_above": "age=40", "flat_below": "age=50"}, "contradicts"),
        ({"flat_above": "age=40", "cuts": "age=30,50"}, "contradicts"),
        (
            {"merge": "region=east,west", "effect": ["region=east:1", "region=west:2"]},
            "contradicts",
        ),
        ({"drop": "age,size,region"}, "no term"),
    ],
)
def test_an_edit_that_names_nothing_or_contradicts_another_is_refused(model, rows, edits, message):
    with pytest.raises(GlassfitError, match=message):
        model.edit(rows, why="because", **edits)


def test_what_cannot_be_refitted_says_why(model, rows):
    with pytest.raises(GlassfitError, match="reason"):
        model.edit(rows, why=" ", drop="age")
    with pytest.raises(GlassfitError, match='reads "size"'):
        glassfit.fit(rows.with_columns(size=1.0), like=model)
    with pytest.raises(GlassfitError, match="excludes `pairs`"):
        glassfit.fit(rows, like=model, pairs=3)
    with pytest.raises(GlassfitError, match="no terms that can be read"):
        glassfit.fit(rows, like=glassfit.fit(rows.head(60), "y", models=["knn"]))


def test_an_exposure_and_its_distribution_stay():
    random, rows = np.random.default_rng(0), table(rows=2000)
    years = random.uniform(0.1, 2, rows.height)
    claims = random.poisson(years * np.exp(0.3 * rows["y"].to_numpy() - 1))
    rows = rows.drop("y").with_columns(years=years, claims=claims)
    edited = glassfit.fit(rows, "claims", exposure="years").edit(
        rows, why="x", effect="region=east:0"
    )
    assert at(edited, rows, years=2) == pytest.approx(4 * at(edited, rows, years=0.5))
    assert edited.predict(rows)["prediction"].sum() == pytest.approx(claims.sum())
    assert edited.certificate.power == 1


@pytest.mark.parametrize("task", [{"event": "seen"}, {"quantiles": [0.1, 0.9]}], ids=str)
def test_a_model_of_an_event_or_of_quantiles_can_be_edited(rows, task):
    random = np.random.default_rng(0)
    times = random.exponential(np.exp(rows["y"].to_numpy() / 3))
    rows = rows.with_columns(y=times.clip(0, 9), **({"seen": times < 9} if "event" in task else {}))
    model = glassfit.fit(rows, "y", folds=2, **task)
    edited = model.edit(rows, why="rule", drop="region", flat_above="age=65", cuts="size=1,2,3")
    later = glassfit.fit(rows[200:], like=edited)
    for one in (edited, later):
        cases = {"age": [65, 79, 45], "size": [1, 1.9, 1], "region": ["east", "south", "east"]}
        first, same, other = one.predict(cases).select(pl.selectors.float()).drop("size").rows()
        assert first == pytest.approx(same)
        assert first != pytest.approx(other, rel=0.05)
    assert len(later.explanation["edits"]) == 3


def test_an_index_keeps_its_weights_until_one_of_its_columns_is_edited():
    X = np.random.default_rng(0).uniform(0, 2, (1500, 4))
    rows = pl.DataFrame(X[:, :3], list("abc")).with_columns(
        y=4 * np.tanh(X[:, 0] + 2 * X[:, 1] - 3) + X[:, 2] + X[:, 3] / 5
    )
    model = glassfit.fit(rows, "y", models="additive", folds=2)
    later = glassfit.fit(rows[500:], like=model)
    index = next(t for t in model.explanation["terms"] if t["kind"] == "index")
    assert index["weights"] in [t.get("weights") for t in later.explanation["terms"]]
    edited = model.edit(rows, why="thin", flat_above="a=1.5")
    assert at(edited, rows, a=1.5) == pytest.approx(at(edited, rows, a=2))
    assert edited.result["test"]["r2"]["value"] > 0.9


def test_a_map_gives_way_to_a_curve_for_each_of_its_columns():
    lon, lat, noise = np.random.default_rng(0).uniform(0, 4, (3, 1500))
    y = 2 * lon + lat + np.sin(2 * lon) * np.sin(2 * lat) + noise / 10
    rows = pl.DataFrame({"longitude": lon, "latitude": lat + 50, "y": y})
    model = glassfit.fit(rows, "y", models="additive", indexes=0, folds=2)
    assert term(model, "longitude", "latitude")["map"]
    edited = model.edit(rows, why="rule", drop="latitude")
    assert at(edited, rows, longitude=3) - at(edited, rows, longitude=1) == pytest.approx(
        4, abs=0.5
    )


def test_the_commands_keep_the_original_and_can_be_run_again(rows, cli, tmp_path):
    rows.write_csv("a.csv")
    table(1).write_csv("b.csv")
    cli("fit", "a.csv", "--target", "y", "--bins", 4, "--increasing", "size", "--folds", 2)
    original = (tmp_path / "a.glassfit").read_bytes()
    edit = "edit", "a.glassfit", "a.csv", "--drop", "region", "--why", "unfair", "--out"
    assert cli(*edit, "a.glassfit").code == 2
    assert "unfair" in cli(*edit, "e.glassfit").out
    assert cli("fit", "b.csv", "--like", "e.glassfit", "--out", "e.glassfit").code == 2
    assert cli("fit", "b.csv", "--like", "e.glassfit").code == 0
    first = (tmp_path / "b.glassfit").read_bytes()
    again = cli(*shlex.split(storage.read("b.glassfit").report.command)[1:])
    assert again.code == 0, again.err
    assert (tmp_path / "b.glassfit").read_bytes() == first
    assert (tmp_path / "a.glassfit").read_bytes() == original

"""Tables past the size of a sample, with the limits scaled down."""

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.core.diagnostics import GlassfitError
from glassfit.selection.families.mlp import stream as mlp_stream
from glassfit.tables import parts
from glassfit.tables.formats import chunks
from glassfit.workflows.fit import refitting, scan

ROWS, SAMPLE = 6000, 300
rng = np.random.default_rng(0)
a, b, noise = rng.normal(size=(3, ROWS))
TABLE = pl.DataFrame({"a": a, "b": b, "y": a - 2 * b + a * a + noise})
UNDRAWN = np.setdiff1d(np.arange(ROWS), np.random.default_rng(0).choice(ROWS, SAMPLE, False))
HIDDEN = pl.int_range(pl.len()).is_in(UNDRAWN[-6:].tolist())  # rows that the sample lacks


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(scan, "SAMPLE_ROWS", SAMPLE)
    monkeypatch.setattr(refitting, "CHUNK_CELLS", 1500)
    monkeypatch.setattr(parts, "LARGE_BYTES", 10_000)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 4000)


@pytest.fixture
def folder(tmp_path):
    def write(table, suffix="parquet"):
        (path := tmp_path / "parts").mkdir()
        for number, part in enumerate(table.iter_slices(2500)):
            getattr(part, f"write_{suffix}")(path / f"{number}.{suffix}")
        return path

    return write


def hiding(table, **values):
    return table.with_columns(
        pl.when(HIDDEN).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in values.items()
    )


def messages(model, code):
    return " ".join(finding.message for finding in model.findings if finding.code == code)


def predictions(model, table=TABLE, column="prediction"):
    return model.predict(table)[column].to_numpy()


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_large_source_gives_what_the_same_table_in_memory_does(folder, suffix):
    models = [glassfit.fit(t, "y", models="spline") for t in (folder(TABLE, suffix), TABLE)]
    assert models[0].result["test"] == models[1].result["test"]
    assert predictions(models[0]) == pytest.approx(predictions(models[1]), abs=1e-10)
    assert models[0].result["rows"] == ROWS
    assert "a random 300 of the 6,000" in messages(models[0], "sample")


def test_least_squares_is_exact_on_all_usable_rows_whatever_the_weights_unit(folder):
    w = rng.uniform(1e6, 9e6, ROWS) * (b > -1)
    table = TABLE.with_columns(w=w, y=pl.when(pl.col("a") < 1).then("y"))
    model = glassfit.fit(folder(table), "y", models="polynomial", weight="w")
    used, terms = (a < 1) & (b > -1), np.column_stack([a, b, a * a, a * b, b * b])
    exact = glassfit.LinearRegression().fit(terms[used], TABLE["y"].to_numpy()[used], w[used])
    assert model.result["rows"] == used.sum()
    assert model.result["chosen"]["params"] == {"degree": 2}
    expected = exact.predict(terms[used])
    assert predictions(model, TABLE.filter(used)) == pytest.approx(expected, abs=1e-9)
    assert "more showed the like" in messages(model, "blank_target")


def test_the_baseline_and_a_curve_take_all_rows():
    table = pl.DataFrame({"a": a, "y": np.exp(a / 2) + noise / 10})
    baseline, curve = (glassfit.fit(table, "y", models=name) for name in ("baseline", "curve"))
    exact = glassfit.CurveRegression().fit(a[:, None], table["y"])
    assert predictions(baseline) == pytest.approx(table["y"].mean(), rel=1e-12)
    assert predictions(curve) == pytest.approx(exact.predict(a[:, None]), rel=1e-7)


def test_logistic_regression_is_exact_on_all_rows(folder):
    table = TABLE.with_columns(y=a - b + 2 * noise > 0)
    model = glassfit.fit(folder(table), "y", models="linear", task="classification")
    assert model.result["chosen"]["params"] == {}
    exact = glassfit.LogisticRegression().fit(np.c_[a, b], table["y"]).predict_proba(np.c_[a, b])
    assert model.predict(TABLE.drop("y"))[:, -2].to_numpy() == pytest.approx(exact[:, 1], abs=1e-9)


def test_neighbours_stay_on_the_sample_and_say_so():
    model = glassfit.fit(TABLE, "y", models="knn")
    assert "300 stored rows" in model.certificate.claim
    assert "fitted to that sample too" in messages(model, "sample")


def test_a_target_without_a_log_outside_the_sample_is_never_logged():
    table = TABLE.with_columns(y=np.exp(a + noise / 10))
    assert "log_target" in glassfit.fit(table, "y", models="linear").result["chosen"]["params"]
    model = glassfit.fit(hiding(table, y=0.0), "y", models="linear")
    assert "log_target" not in model.result["chosen"]["params"]
    with pytest.raises(GlassfitError, match="has the value 0"):
        glassfit.fit(hiding(table, y=0.0), "y", transform="log")


def test_a_class_too_rare_for_a_sample_is_learned(folder):
    table = TABLE.with_columns(y=pl.lit("usual")).with_row_index("row")
    table = table.with_columns(y=pl.when(pl.col("row") == 4321).then(pl.lit("odd")).otherwise("y"))
    model = glassfit.fit(folder(table.drop("row")), "y", models="baseline", positive="odd")
    assert predictions(model, column="probability_odd") == pytest.approx(1 / ROWS)


def test_blanks_categories_and_extremes_outside_the_sample_are_learned():
    table = TABLE.with_columns(y=a + b + noise, shop=rng.choice(["north", "south"], ROWS))
    table = hiding(table, shop="west", a=9.0, y=100.0)
    table = table.with_columns(b=pl.when(~HIDDEN).then("b"))
    model = glassfit.fit(table, "y", models="linear")
    hidden = model.predict(table.filter(HIDDEN))
    assert hidden["prediction"].to_numpy() == pytest.approx(100, abs=15)
    assert set(hidden["caution"]) == {"b is missing"}


def test_a_negative_number_outside_the_sample_leaves_the_assessed_log_in_place():
    table = hiding(pl.DataFrame({"a": np.exp(2 * a), "y": a + noise / 10}), a=-1.0)
    assert "log(a)" in glassfit.fit(table, "y", models="linear").explain()


@pytest.mark.parametrize("classes", [False, True])
def test_networks_gain_from_all_rows_of_a_sorted_table(monkeypatch, classes):
    monkeypatch.setattr(mlp_stream, "MIXED_CELLS", 40_000)
    monkeypatch.setattr(mlp_stream, "PIECE_CELLS", 1)
    monkeypatch.setattr(mlp_stream, "BATCH_ROWS", 20)
    y = np.sin(2 * a) * np.cos(2 * b) + noise / 10
    table = TABLE.with_columns(y=np.digitize(y, [-0.3, 0.3]).astype(str) if classes else y).sort(
        "y"
    )
    options = {"models": "mlp", "task": "classification" if classes else None}
    model = glassfit.fit(table, "y", **options)
    score = model.result["metric"]
    assert "which lowered the loss" in model.certificate.claim
    assert model.evaluate(table)[score]["value"] < 0.9 * model.result["test"][score]["value"]


def test_networks_that_get_worse_are_not_kept(monkeypatch):
    monkeypatch.setattr(mlp_stream, "FIRST_RATE", 1e6)
    model = glassfit.fit(TABLE, "y", models="mlp")
    assert "the sample's networks were kept" in messages(model, "certificate")
    assert model.evaluate(TABLE)["r2"]["value"] > 0.7


def test_out_of_fold_has_every_row_and_predictions_beside_the_right_ones(folder, tmp_path):
    table = TABLE.with_columns(y=pl.when(pl.col("b") < 1).then(3 * pl.col("a")))
    glassfit.fit(folder(table), "y", models="linear", out_of_fold=tmp_path / "honest.parquet")
    written = pl.read_parquet(tmp_path / "honest.parquet")
    assert written.select(table.columns).equals(table)
    judged = written.drop_nulls("prediction")
    assert judged.height == SAMPLE
    assert judged["prediction"].to_numpy() == pytest.approx(judged["y"].to_numpy())


def test_groups_keep_their_identity_across_parts(folder, tmp_path):
    table = TABLE.with_columns(shop=pl.format("shop {}", pl.col("a") // 0.1))
    honest = tmp_path / "honest.csv"
    glassfit.fit(folder(table.sort("a")), "y", models="linear", group="shop", out_of_fold=honest)
    splits = pl.read_csv(honest).drop_nulls("split").group_by("shop").agg(pl.n_unique("split"))
    assert splits["split"].max() == 1


def test_evaluate_takes_a_sample_and_predict_takes_every_row(cli, folder):
    glassfit.fit(TABLE, "y", models="linear").save("model.glassfit")
    path = folder(TABLE.with_columns(a=pl.when(pl.col("b") < 1).then("a")))
    scored = cli("evaluate", "model.glassfit", path, "--json").json
    assert scored["rows"] == SAMPLE
    assert "sample" in [finding["code"] for finding in scored["findings"]]
    run = cli("predict", "model.glassfit", path, "--interval", 0.9, "--out", "out.csv")
    assert pl.read_csv("out.csv")["b"].to_list() == b.tolist()
    assert run.err.count(f'"a" is missing in {(b >= 1).sum():,} rows') == 1


def test_an_additive_model_takes_its_values_from_all_rows(folder):
    model = glassfit.fit(folder(TABLE), "y", models="additive")
    alone = glassfit.fit(TABLE[:SAMPLE], "y", models="additive")
    misses = [predictions(m) - (a - 2 * b + a * a) for m in (model, alone)]
    errors = [np.mean(miss[np.maximum(abs(a), abs(b)) < 2] ** 2) for miss in misses]
    assert errors[0] < errors[1] / 4  # among the knots, which the sample places
    assert model.certificate.proved
    assert "On 6,000 rows" in model.certificate.claim

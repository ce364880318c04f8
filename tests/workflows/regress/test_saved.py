"""A specified model predicts, evaluates, explains and exports like any other."""

import sqlite3

import numpy as np
import onnxruntime
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit
from glassfit import GlassfitWarning

MODELS = [
    ("y ~ poly(z, 3) * sex + x * town * factor(gear) + sqrt(claims) + I(x/z):log(size)", {}),
    ("won ~ 0 + town + exp(x) + abs(x) + I(z^-2)", {"family": "binomial"}),
    ("share ~ x", {"family": "binomial", "weight": "gear"}),
    ("visits ~ x + C(gear)", {"family": "negative-binomial", "exposure": "years"}),
    ("cost ~ x + I(2 * x) + town", {"family": "gamma", "weight": "w", "cluster": "school"}),
]


def predicted(model, table):
    rows = model.predict(table)
    return rows.get_column("probability_yes", default=rows["prediction"]).to_numpy()


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_the_file_and_onnx_give_the_fitted_values(formula, options, study, analysed, tmp_path):
    fit, made = analysed(study, formula, **options).fit, glassfit.regress(study, formula, **options)
    made.save(tmp_path / "model")
    model = glassfit.load(tmp_path / "model")
    assert repr(model) == repr(made)
    assert_allclose(predicted(model, study), fit.family.mean(fit.eta), 1e-10)
    assert (model.predict(study)["caution"] == "").all()
    assert model.evaluate(study)["rows"] == study.height

    model.export(onnx=tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    typed = study.cast({pl.Int64: pl.Float64})
    inputs = {given.name: typed[given.name].to_numpy()[:, None] for given in session.get_inputs()}
    assert_allclose(session.run(None, inputs)[-1][:, -1], fit.family.mean(fit.eta), 1e-10)


@pytest.mark.parametrize(
    ("response", "inverse"),
    [
        ("log(cost)", np.exp),
        ("log10(cost + 1)", lambda s: 10**s - 1),
        ("sqrt(cost)", np.square),
        ("I(5 - cost/1000)", lambda s: 1000 * (5 - s)),
    ],
)
def test_a_transformed_response_is_predicted_in_its_own_units(response, inverse, study, analysed):
    fit = analysed(study, f"{response} ~ x + town").fit
    model = glassfit.regress(study, f"{response} ~ x + town")
    assert_allclose(predicted(model, study), inverse(fit.eta[:, None] + fit.score).mean(1), 1e-9)
    assert model.evaluate(study)["r2"]["value"] > 0


def test_a_response_that_cannot_be_undone_says_so(study):
    model = glassfit.regress(study, "I(cost/size) ~ x")
    assert "The saved model predicts I(cost/size)" in model.result["notes"][-1]
    assert predicted(model, study).mean() == pytest.approx((study["cost"] / study["size"]).mean())


def test_a_rate_alone_is_a_model(study, tmp_path):
    glassfit.regress(study, "claims ~ 1", family="poisson", exposure="years").save(tmp_path / "m")
    rate = study["claims"].sum() / study["years"].sum()
    assert_allclose(predicted(glassfit.load(tmp_path / "m"), {"years": 2}), 2 * rate)


def test_nothing_is_imputed_in_silence(study):
    model = glassfit.regress(study, "y ~ x * town + factor(gear) + log(size - z/2)")
    sound = {"x": 0.0, "town": "Brig", "gear": 6, "size": 20.0, "z": 5.0}
    faults = {
        "": {},
        "x is missing": {"x": None},
        "town is missing": {"town": None},
        "gear is missing": {"gear": None},
        'town "Bern" was not seen in training': {"town": "Bern"},
        "gear 5 was not seen in training": {"gear": 5},
        "gear 12 was not seen in training": {"gear": 12},
        "log(size - z/2) is not defined": {"size": 1.0},
    }
    with pytest.warns(GlassfitWarning) as warned:
        rows = model.predict([sound | fault for fault in faults.values()])
    assert len(warned) == 3
    assert [caution.split("; ")[-1] for caution in rows["caution"]] == list(faults)
    assert rows["prediction"].is_finite().all()
    shares = study["gear"].value_counts(normalize=True)
    each = predicted(model, [sound | {"gear": gear} for gear in shares["gear"]])
    assert_allclose(rows["prediction"][[3, 5, 6]], each @ shares["proportion"].to_numpy())


def test_a_large_table_keeps_a_sample_and_says_so():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 6000))
    x[77], noise[77] = 9, 60
    model = glassfit.regress({"x": x, "y": x + noise}, "y ~ x")
    assert "On a random 5,000 of the rows that it was fitted to" in " ".join(
        model.explain().split()
    )
    drawn = model._fitted.report.specification.diagnostics
    assert drawn.fitted[drawn.cooks_distance.argmax()] == drawn.fitted.max() > 9
    assert "2,000 of the 6,000 rows are drawn" in model._repr_html_()


def test_sql_and_a_workbook_are_written_for_any_term(study, tmp_path):
    model = glassfit.regress(study, MODELS[0][0].replace("y ~", "sqrt(cost) ~", 1))
    rows = study[:9].with_columns(pl.col("x", "town", "gear").shift(), size=study["size"][:9] - 20)
    model.export(sql=tmp_path / "model.sql")
    model.export(excel=tmp_path / "model.xlsx")
    database = sqlite3.connect(":memory:")
    database.execute(f"create table data ({', '.join(map(repr, rows.columns))})")
    database.executemany(f"insert into data values ({', '.join('?' * rows.width)})", rows.rows())
    answers = [row[-1] for row in database.execute((tmp_path / "model.sql").read_text())]
    with pytest.warns(GlassfitWarning, match="undefined"):
        assert_allclose(answers, predicted(model, rows), 1e-12)
    assert (tmp_path / "model.xlsx").stat().st_size


def test_contributions_add_up_to_the_linear_predictor(study, analysed):
    formula = "sqrt(cost) ~ x * sex + log(z) + factor(gear)"
    rows = glassfit.regress(study, formula).predict(study, reasons=1, contributions=True)
    total = rows.select(pl.selectors.starts_with("contribution_")).sum_horizontal()
    assert_allclose(total, analysed(study, formula).fit.eta, 1e-10)

    # A reason runs from the mean cost without that contribution to the one that is predicted.
    of_z = rows.filter(pl.col("reason_1").str.starts_with("z is"))
    pattern = r"(raises|lowers) the predicted cost, from (\S+) to (\S+)$"
    verb, start, end = of_z["reason_1"].str.extract_groups(pattern).struct.unnest()
    root = of_z.select(pl.selectors.starts_with("contribution_")).sum_horizontal()
    without = of_z["prediction"] - root**2 + (root - of_z["contribution_z"]) ** 2
    assert of_z.height > 20
    assert_allclose(start.cast(float), without, atol=0.005)
    assert_allclose(end.cast(float), of_z["prediction"], atol=0.005)
    assert (verb == "raises").to_list() == (of_z["contribution_z"] > 0).to_list()


def test_intervals_hold_new_rows(study):
    rows = glassfit.regress(study[:120], "y ~ x + z + town").predict(study[120:], interval=0.9)
    assert 0.8 < rows["y"].is_between(rows["lower"], rows["upper"]).mean() < 0.98


def test_explain_claims_no_choice_and_no_unseen_rows(study):
    model = glassfit.regress(study, "log(cost) ~ x * town", se="hc1")
    text = " ".join(model.explain().split())
    assert "specified as log(cost) ~ x * town. On the rows that it was fitted to" in text
    assert not [word for word in ("chosen", "unseen", "had not seen", "penalty") if word in text]
    for ours, theirs in zip(
        model.explanation["coefficients"], model.result["coefficients"], strict=True
    ):
        assert ours.items() <= theirs.items()
    assert {term["kind"] for term in model.explanation["terms"]} == {"line", "levels", "product"}


def test_the_printed_equation_is_the_model(study):
    table = study.with_columns(year=study["z"] + 2000)
    model = glassfit.regress(table, "y ~ year + I(year^2) + I(year^3)")
    summands = model.explanation["equation"].split(" = ")[1].replace("- ", "+ -").split(" + ")
    weights = [float(summand.split(" × ")[0]) for summand in summands]
    assert_allclose(np.polyval(weights[::-1], table["year"]), predicted(model, table), 1e-4)


def test_evaluate_does_not_speak_of_a_test_that_never_was(study, cli):
    study.write_parquet("study.parquet")
    glassfit.regress(study, "y ~ x").save("m.glassfit")
    said = " ".join(cli("evaluate", "m.glassfit", "study.parquet").out.split())
    assert "within chance of that of the fitted rows" in said
    assert "unseen" not in said

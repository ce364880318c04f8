"""Time to an event: against R's survival, against the truth, and on bad input."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import openpyxl
import polars as pl
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import glassfit
from benchmarks.events import COHORTS, Cohort, breast_cancer, misses
from glassfit import GlassfitError
from glassfit.core.diagnostics import collect_warnings
from glassfit.model.decision import Decision
from glassfit.selection.families.translated import hazards
from glassfit.stats.survival import RiskSets, concordant_pairs, outcomes_at
from glassfit.tables.options import DEFAULTS
from glassfit.workflows.validate.evaluation import evaluate

ORACLE = """
library(survival)
rows <- read.csv("rows.csv")
out <- function(x) cat(format(x, digits = 15), "\\n")
pairs <- concordance(Surv(years, died) ~ risk, rows, weights = w, reverse = TRUE)
out(pairs$concordance)
out(1 - summary(survfit(Surv(years, died) ~ 1, rows, weights = w), times = c(1, 2.5, 6))$surv)
out(rttright(Surv(years, died) ~ 1, rows, weights = w, times = 3.25))
plain <- concordance(Surv(years, died) ~ risk, rows, reverse = TRUE)
out(c(plain$concordance, sqrt(plain$var)))
cox <- coxph(Surv(years, died) ~ poly(age, 2) + marker + stage + treated, rows)
out(summary(cox)$conf.int["treatedyes", c(1, 3, 4)])
"""


def fit(table, **options):
    return glassfit.fit(table, "years", event="died", validation_size=0.3, **options)


def risks(model, table, at):
    with collect_warnings():
        return model.predict(table, at=at).select("^risk_.*$").to_numpy()


@pytest.fixture(scope="module")
def table():
    return Cohort(tick=0.5).draw(2000, seed=1)[0]


@pytest.fixture(scope="module")
def model(table):
    return fit(table)


@pytest.fixture(scope="module")
def oracle(table, model, tmp_path_factory):
    probe = ["Rscript", "-e", "library(survival)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs: apt-get install r-base-core r-cran-survival")
    folder, w = tmp_path_factory.mktemp("survival"), np.random.default_rng(0).uniform(1, 3, 2000)
    rows = table.with_columns(risk=model.predict(table)["prediction"].round(2), w=w)
    rows.write_csv(folder / "rows.csv")
    lines = subprocess.check_output(["Rscript", "-e", ORACLE], cwd=folder, text=True).splitlines()
    return rows, [np.array(line.split(), float) for line in lines]


def test_the_statistics_are_those_of_r_with_ties_and_weights(oracle):
    rows, (concordance, kaplan_meier, weights, *_) = oracle
    times, died, risk, w = (rows[name].to_numpy() for name in ("years", "died", "risk", "w"))
    concordant, comparable = concordant_pairs(times, died == 1, risk, w)
    assert_allclose(w @ concordant / (w @ comparable), concordance)
    assert_allclose(RiskSets.of(times, died == 1, w).risk_by(np.array([1, 2.5, 6])), kaplan_meier)
    ours = w * outcomes_at(3.25, times, died == 1, w)[1]
    assert_allclose(ours / ours.sum(), weights / weights.sum())


def test_evaluate_gives_rs_concordance_with_its_standard_error(oracle, model, table):
    (value, stderr), score = oracle[1][3], model.evaluate(table)["concordance"]
    assert score["value"] == pytest.approx(value, abs=1e-3)  # R was given rounded risks
    assert (score["upper"] - score["lower"]) / 3.92 == pytest.approx(stderr, rel=0.15)


def test_the_hazard_ratio_is_near_that_of_cox(oracle, model):
    (shown,) = (b for b in model.page().blocks if "hazard ratio" in getattr(b, "header", ()))
    _, compared, ratio, interval = next(row for row in shown.rows if row[0] == "treated")
    found = np.array([ratio, *interval.split(" to ")], float)
    found = found if compared == "yes against no" else 1 / found[[0, 2, 1]]
    assert_allclose(found, oracle[1][4], atol=0.02)


@pytest.mark.parametrize("name", COHORTS)
def test_risks_are_near_the_true_ones(name):
    model = fit(COHORTS[name].draw(4000, seed=2)[0])
    missed = misses(model, COHORTS[name])
    assert np.abs(missed).mean(axis=0).max() < 0.03
    assert np.abs(missed.mean(axis=0)).max() < 0.02
    inputs = json.dumps([term.get("axes") for term in model.explanation["terms"]])
    assert ('"years"' in inputs) == (name == "a fading effect")


def test_it_ranks_another_hospitals_patients_as_well_as_cox(shared_data):
    train, test = breast_cancer(shared_data / "risk")
    model = glassfit.fit(train, "rfstime", event="status")
    assert model.evaluate(test)["concordance"]["value"] > 0.68


def test_the_baseline_is_kaplan_meiers_even_where_half_the_rows_tie():
    table = Cohort(rate=0.8, shape=1, tick=1).draw(3000, seed=0)[0]
    times, died, at = table["years"].to_numpy(), table["died"].to_numpy() == 1, np.arange(1, 6)
    wanted = RiskSets.of(times, died, np.ones(3000)).risk_by(at)
    assert_allclose(
        risks(fit(table, models="baseline"), table[:1], at)[0], wanted, atol=0.01
    )  # a standard error


def test_risks_start_at_nothing_and_never_fall(model, table):
    found = risks(model, table[:200], [*np.linspace(0, 20, 81), 1e9])
    assert (found[:, 0] == 0).all()
    assert (np.diff(found) >= 0).all()
    assert_allclose(found[:, -1], 1)


def test_only_a_time_past_the_follow_up_has_a_caution(model, table):
    row = table[:1].drop("years", "died")
    within = model.predict(row, at=[0.5, 8])
    assert within.columns[5:] == ["prediction", "risk_0.5", "risk_8", "caution"]
    assert within["caution"].item() == ""
    with pytest.warns(UserWarning, match="ends at 8 years, so for risk_9 the"):
        assert "untested" in model.predict(row, at="2,9")["caution"].item()
    assert model.scorer()(row.to_dicts(), at="0.5,8")[0]["risk_8"] == within["risk_8"].item()


def test_the_unit_of_time_and_the_words_of_the_status_change_nothing(model, table):
    words = pl.col("died").replace_strict({0: "alive", 1: "dead"})
    other = fit(table.with_columns(pl.col("years") * 100, words))
    assert_allclose(risks(other, table, [150, 400]), risks(model, table, [1.5, 4]), atol=2e-3)


def test_a_status_that_may_mean_the_opposite_needs_its_value_named(model, table):
    turned = table.with_columns(censored=1 - pl.col("died")).drop("died")
    with pytest.raises(GlassfitError, match=r"unclear which .*positive"):
        glassfit.fit(turned, "years", event="censored")
    named = glassfit.fit(turned, "years", event="censored", positive=0, validation_size=0.3)
    assert_allclose(risks(named, table, 3), risks(model, table, 3))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"years": pl.col("years") - 0.6}, '"years" is negative in row'),
        ({"died": pl.int_range(pl.len()) % 3}, 'status of two values.* has 3: "0", "1"'),
        ({"died": pl.col("died") * 0}, 'no events in "died"'),
        ({"died": pl.lit("alive")}, 'no events in "died"'),
        ({"died": pl.col("treated").replace({"no": "A", "yes": "B"})}, "unclear which"),
        ({"years": pl.col("stage")}, "is a length of time"),
    ],
)
def test_bad_times_and_statuses_are_refused(table, change, message):
    with pytest.raises(GlassfitError, match=message):
        fit(table.with_columns(**change))


def test_bad_requests_are_refused(model, table):
    for asked, message in [
        ({"at": -1}, "times of 0 or more"),
        ({"at": "soon"}, "one or more numbers"),
        ({"interval": 0.9}, "not for a time to an event"),
    ]:
        with pytest.raises(GlassfitError, match=message):
            model.predict(table, **asked)
    with pytest.raises(GlassfitError, match='"1" for an event and "0" for a censored row'):
        model.evaluate(table.with_columns(pl.col("died") * 2))
    with pytest.raises(GlassfitError, match="cannot name linear"):
        fit(table, models="linear")
    with pytest.raises(GlassfitError, match="a part of the target"):
        fit(table, features=["age", "died"])


def test_a_duration_beside_its_status_points_to_event(table):
    plain = glassfit.fit(table[:300], "years", models="linear")
    (finding,) = (one for one in plain.doubts if one.code == "censoring")
    assert 'event="died"' in finding.message
    with pytest.raises(GlassfitError, match="fitted with `event`"):
        plain.predict(table, at=1)
    other = glassfit.fit(table[:300], "age", models="linear")
    assert "censoring" not in [one.code for one in other.findings]


def test_blanks_zeros_and_no_censoring_are_taken(table):
    first = pl.int_range(pl.len())
    rows = table[:400].with_columns(
        years=pl.when(first > 9).then("years").otherwise(0), died=pl.when(first != 20).then(1)
    )
    model = fit(rows)
    assert model.result["rows"] == 399
    assert "blank_target" in [one.code for one in model.findings]
    assert risks(model, rows, 8).min() > 0.95


def test_a_level_of_two_rows_is_not_named_though_they_last_many_periods(table, tmp_path):
    longest = pl.col("years").rank("ordinal", descending=True) <= 2
    rows = table[:600].with_columns(stage=pl.when(longest).then(pl.lit("Zz")).otherwise("stage"))
    assert "Zz" not in json.dumps(fit(rows).explanation)


def test_a_terms_shares_are_those_of_the_rows_and_not_of_their_periods(model, table):
    (stage,) = (term for term in model._fitted.model.terms if term.title == "stage")
    assert_allclose(stage.shares, [(table["stage"] == level).mean() for level in stage.levels])


def test_many_rows_give_a_bounded_number_with_all_the_events_and_exposure(model, dataset_of):
    random = np.random.default_rng(0)
    times, happened = random.uniform(0, 8, 100_000), random.random(100_000) < 0.2
    rows = replace(dataset_of(np.where(happened, times, -times)), task=model._fitted.task)
    derived = hazards.rows_at_risk(rows, hazards.Periods.of(rows))
    assert len(derived) < 175_000
    assert derived.y.sum() == happened.sum()
    assert derived.exposures.sum() == pytest.approx(happened.sum(), rel=0.01)


@pytest.mark.parametrize("most", [1, 3])
def test_the_baseline_takes_none_of_the_terms_allowed(table, most):
    model = fit(table, max_terms=most)
    assert len(model.explanation["terms"]) == most
    assert "years" not in json.dumps([term["columns"] for term in model.explanation["terms"]])
    assert [point.terms for point in model._fitted.report.frontier][:3] == [1, 2, 3]


def test_a_pair_with_time_can_be_asked_for(table):
    assert "marker × years" in fit(table, pairs="marker:years").explain()
    assert np.isfinite(risks(fit(table[:60], pairs="marker:years"), table, 2)).all()


def test_the_commands_fit_predict_and_evaluate(cli, table):
    table[:600].write_csv("rows.csv")
    done = cli("fit", "rows.csv", "--target", "years", "--event", "died", "--json")
    assert json.loads(done.out)["event"] == {"column": "died", "value": "1"}
    page = Path("rows.html").read_text("utf-8")
    assert all(part in page for part in ("Hazard ratios", "Kaplan–Meier curves", "Calibration at"))
    assert ",risk_1,risk_5," in cli("predict", "rows.glassfit", "rows.csv", "--at", "1,5").out
    assert "The concordance is" in cli("evaluate", "rows.glassfit", "rows.csv").out


def test_bands_of_rows_go_by_the_risk_at_the_horizon_and_not_by_the_outcome(model, table):
    new, poorer = Cohort(tick=0.5).draw(6000, seed=5)[0], fit(table, max_terms=1)
    found = evaluate(model._fitted, new, DEFAULTS, Decision(), ()).validation
    bands = found.segmenter.by_prediction().segments
    actual, expected = np.transpose([(band.actual.value, band.expected) for band in bands])
    assert_allclose(actual, expected, atol=0.08)
    assert actual[-1] > 2 * actual[0]
    lift = pl.DataFrame(glassfit.compare(model, poorer, new).result["double_lift"])
    assert_allclose(lift["actual"], lift["first"], atol=0.08)
    assert (lift["actual"] / lift["second"])[-1] > 1.3


def test_the_events_and_the_censored_rows_are_counted(model, table):
    events = table["died"].sum()
    told = f"Of 2,000 rows, {events:,} had the event (died is 1), and {2000 - events:,} ("
    assert told in " ".join(model.explain().split())


@pytest.fixture(scope="module")
def fading():
    return fit(COHORTS["a fading effect"].draw(4000, seed=2)[0])


@pytest.mark.parametrize("as_number", [False, True])
def test_each_periods_hazard_ratio_is_the_one_that_is_predicted(fading, as_number):
    table, values = COHORTS["a fading effect"].draw(4000, seed=2)[0], ["no", "yes"]
    if as_number:
        table, values = table.with_columns((pl.col("treated") == "yes").cast(pl.Int64)), [0, 1]
    model = fit(table, pairs="treated:years") if as_number else fading
    shown = next(b for b in model.page().blocks if "over time" in str(getattr(b, "title", "")))
    _, compared, *ratios = next(row for row in shown.rows if row[0] == "treated")
    ends = [float(name.split()[-2]) for name in shown.header[2:-1]]
    rows = table[[0, 0]].with_columns(treated=pl.Series(values))
    spent = np.diff(-np.log1p(-risks(model, rows, [0, *ends, ends[-1] + 0.5])))
    wanted = spent[0] / spent[1] if compared.startswith("no") else spent[1] / spent[0]
    assert_allclose(np.array(ratios, float), wanted, rtol=0.006)
    assert "The effect of treated fades over time" in " ".join(str(model).split())


def test_a_pair_with_time_is_drawn_by_its_columns(fading):
    for name in ("treated:years", "years:treated", ["treated", "years"]):
        assert "years" in fading.plot(name, Figure().subplots()).get_title()


def test_every_export_says_by_when_its_risks_are(fading, tmp_path):
    for kind, name in {"sql": "m.sql", "onnx": "m.onnx", "excel": "m.xlsx"}.items():
        fading.export(**{kind: tmp_path / name}, at=1)
    risk = f"the risk of the event (died is 1) by {fading.result['horizon']:g} years"
    assert f"prediction: {risk}" in (tmp_path / "m.sql").read_text("utf-8")
    about = {one.key: one.value for one in onnx.load(tmp_path / "m.onnx").metadata_props}
    first = "the risk of the event (died is 1) by 1 year"
    assert json.loads(about["outputs"]) == {"prediction": risk, "risk_1": first}
    cells = [*openpyxl.load_workbook(tmp_path / "m.xlsx")["Calculator"].values]
    assert cells[0][0] == f"Predict {risk}"
    assert all(f"more {period}" in str(cells) for period in fading._fitted.scale.periods)


def test_a_pair_with_time_is_listed_by_period_and_in_logs(fading, tmp_path):
    fading.report(tmp_path / "m.html")
    page = (tmp_path / "m.html").read_text("utf-8")
    assert "treated yes, by period: up to " in page
    assert "as the log of its factor" in page
    assert not any(old in page for old in ("adds most to the hazard", "join the values", "(steps "))

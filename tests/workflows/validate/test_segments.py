import re

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import glassfit
from glassfit.tables import parts

pytestmark = pytest.mark.filterwarnings("ignore::glassfit.GlassfitWarning")


def words(path):
    page = re.sub(r"<(script|style).*?</\1>", "", path.read_text(), flags=re.S)
    return " ".join(re.sub(r"<[^>]+>", "", page).split())


def test_segments_of_a_column_that_the_model_does_not_use(cli, loans):
    model, table = loans.folder / "full.glassfit", loans.folder / "new.csv"
    found = cli(
        "evaluate", model, table, "--by", "sex,age,opened", "--threshold", 0.3, "--json"
    ).json
    predicted = loans.full.predict(loans.new)
    for segment in (one for one in found["segments"] if one["column"] == "sex"):
        own = predicted.filter(sex=segment["value"])
        y, p = own["risk"] == "bad", own["probability_bad"]
        assert segment["rows"] == len(own)
        assert (segment["actual"], segment["expected"]) == pytest.approx((y.mean(), p.mean()))
        assert segment["lower"] < segment["actual"] < segment["upper"]
        assert segment["auc"]["value"] == pytest.approx(metrics.roc_auc_score(y, p))
        assert segment["approval_rate"]["value"] == pytest.approx((p < 0.3).mean())
    segments = pl.DataFrame(found["segments"])
    assert segments.group_by("column").agg(pl.sum("rows"))["rows"].to_list() == [2000] * 3
    assert segments.filter(column="opened")["value"][:2].to_list() == ["2024-01", "2024-02"]
    assert "30 to under 40" in segments["value"]


def test_segments_change_no_score(loans):
    plain, cut = (loans.full.evaluate(loans.new, by=by) for by in (None, "sex"))
    assert plain["segments"] == []
    assert plain == cut | {"segments": []}


def test_rows_that_are_left_out_do_not_shift_the_segments(loans):
    rows = loans.new.with_columns(risk=pl.when(pl.col("age") % 3 > 0).then("risk"))
    found, wanted = (
        loans.full.evaluate(t, by="sex")["segments"] for t in (rows, rows.drop_nulls())
    )
    assert found == wanted


def test_a_source_too_large_for_memory(loans, monkeypatch):
    wanted = loans.full.evaluate(loans.folder / "new.csv", by="sex")["segments"]
    monkeypatch.setattr(parts, "LARGE_BYTES", 1000)
    assert loans.full.evaluate(loans.folder / "new.csv", by="sex")["segments"] == wanted


def test_few_rows_say_so_and_the_report_names_no_rare_level_or_person(cli, loans, tmp_path):
    town = ["Zermatt"] * 2 + ["Brig"] * 12 + ["Bern"] * 1986
    email = [f"person{i // 40}@example.org" for i in range(2000)]
    home = ["houseboat", *loans.new["home"][1:]]
    rows = loans.new.with_columns(
        town=pl.Series(town), email=pl.Series(email), home=pl.Series(home)
    )
    rows.write_csv(table := tmp_path / "new.csv")
    model = loans.folder / "full.glassfit"
    done = cli("evaluate", model, table, "--by", "town,email", "--report", "v.html")
    assert re.search(r"Brig +12 +too few rows\n +Zermatt +2 +too few rows", done.out)
    page = (tmp_path / "v.html").read_text()
    assert not any(cell in page for cell in ("Zermatt", "example.org", "houseboat", tmp_path.name))
    assert "Brig" in page
    assert "Not named, as each may point to a person: 1 value" in words(tmp_path / "v.html")
    segment = loans.full.evaluate(rows, by="town")["segments"][1]
    assert (segment["too_few_rows"], segment["lower"], "auc" in segment) == (True, None, False)


def test_the_report_of_a_true_model_and_of_one_that_has_gone_wrong(loans, tmp_path):
    model = glassfit.regress(loans.make(30_000, 2), "risk ~ debt + age + home", family="binomial")
    model.evaluate(loans.new, by="sex", report=tmp_path / "true.html")
    told = words(tmp_path / "true.html")
    assert "found nothing against the model" in told
    for part in (
        "Gini",
        "KS",
        "PSI",
        "Brier",
        "calibration slope",
        "specificity",
        "Decision curve",
    ):
        assert part in told
    assert 'A row is approved if it is answered "good"' in told.replace("&#34;", '"')
    worse = (
        pl.when(pl.col("sex") == "f", pl.col("age") % 2 == 0).then(pl.lit("bad")).otherwise("risk")
    )
    rows = loans.new.with_columns(risk=worse).filter(pl.col("debt") > 0.4)
    found = model.evaluate(rows, by="sex", report=tmp_path / "wrong.html")
    told = words(tmp_path / "wrong.html")
    assert all(part in told for part in ("look into", "a large change", "in segments of"))
    assert next(iter(found["column_psi"])) == "debt"


def test_amounts_with_weights_and_an_exposure(tmp_path):
    random = np.random.default_rng(0)
    x, years, w = random.normal(size=1600), random.uniform(0.1, 1, 1600), random.uniform(1, 5, 1600)
    rows = pl.DataFrame({"x": x, "years": years, "w": w, "zone": random.choice(["a", "b"], 1600)})
    rows = rows.with_columns(y=random.poisson(years * np.exp(0.5 * x)))
    model = glassfit.fit(
        rows[:800], "y", features=["x"], exposure="years", weight="w", family="poisson"
    )
    found = model.evaluate(rows[800:], by=["zone"], report=tmp_path / "v.html")
    for segment in found["segments"]:
        own = model.predict(rows[800:]).filter(zone=segment["value"])
        y, p, w = own["y"], own["prediction"], own["w"].to_numpy()
        means = np.average(y, weights=w), np.average(p, weights=w)
        assert (segment["actual"], segment["expected"]) == pytest.approx(means)
        deviance = metrics.mean_poisson_deviance(y, p, sample_weight=w)
        assert segment["deviance"]["value"] == pytest.approx(deviance)
    assert all(part in words(tmp_path / "v.html") for part in ("Lorenz curve", "y per years"))


@pytest.mark.parametrize(
    ("family", "power"), [("poisson", 1), ("negative-binomial", 1), ("gamma", 2)]
)
def test_a_specified_model_is_judged_by_its_deviance(family, power, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=800)
    rows = pl.DataFrame({"x": x, "y": 1 + random.negative_binomial(3, 1 / (1 + np.exp(x / 2)))})
    model, later = glassfit.regress(rows[:400], "y ~ x", family=family), rows[400:]
    wanted = metrics.mean_tweedie_deviance(
        later["y"], model.predict(later)["prediction"], power=power
    )
    found = model.evaluate(later, report=tmp_path / "v.html")
    assert found["deviance"]["value"] == pytest.approx(wanted)
    compared = glassfit.compare(model, later.with_columns(old=4.0), against="old").result
    assert (compared["metric"], compared["values"][0]) == ("deviance", pytest.approx(wanted))


def test_models_of_earlier_releases_have_reports(examples, tmp_path):
    folder = examples.parent / "tests" / "released" / "format-1"
    rows = pl.concat([pl.read_parquet(folder / "rows.parquet")] * 4)
    for name in ("linear-two", "linear-amount", "perceptron-three", "baseline-two", "spline-log"):
        model = glassfit.load(folder / f"{name}.glassfit")
        answers = model.predict(rows)["prediction"].shuffle(0).alias(model.result["target"])
        found = model.evaluate(rows.with_columns(answers), by="city", report=tmp_path / "v.html")
        assert found["psi"] is None
        assert "By city" in words(tmp_path / "v.html")


def test_bad_input(cli, loans):
    model, table = loans.folder / "full.glassfit", loans.folder / "new.csv"
    before = table.read_bytes()
    assert 'Did you mean "sex"' in cli("evaluate", model, table, "--by", "sexx").err
    assert cli("evaluate", model, table, "--report", table).code == 2
    with pytest.raises(glassfit.GlassfitError):
        loans.full.evaluate(table, report=table)
    assert table.read_bytes() == before
    assert loans.full.evaluate(loans.new[:1], by="age", report="one.html")["rows"] == 1

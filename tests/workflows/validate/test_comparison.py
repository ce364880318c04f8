import io
import shutil

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import glassfit
from glassfit import GlassfitError
from glassfit.workflows.validate.overlay import overlays

pytestmark = pytest.mark.filterwarnings("ignore::glassfit.GlassfitWarning")


def bad(model, rows):
    return model.predict(rows)["probability_bad"].to_numpy()


def test_the_command_names_the_better_model_as_given(cli, loans, tmp_path):
    shutil.copytree(loans.folder, tmp_path / "secret")
    thin, full = "secret/thin.glassfit", "./secret/full.glassfit"
    found = cli("compare", thin, full, "secret/new.csv", "--json").json
    assert (found["better"], found["metric"], found["rows"]) == (full, "log_loss", 2000)
    y = loans.new["risk"] == "bad"
    losses = [metrics.log_loss(y, bad(one, loans.new)) for one in (loans.thin, loans.full)]
    assert found["values"] == pytest.approx(losses)
    assert found["differences"][1] == f'Only {full} uses "debt".'
    assert not any(one["code"] == "training_rows" for one in found["findings"])
    page = (tmp_path / "new-compare.html").read_text()
    assert all(part in page for part in ("Double lift", "What differs", "Decisions that change"))
    assert "secret" not in page
    assert f"{full} is better than" in cli("compare", full, thin, "secret/new.csv").out


def test_a_model_is_no_better_than_itself(loans):
    found = glassfit.compare(loans.full, loans.full, loans.new)
    assert (found.better, found.changed.height, found.differences) == (None, 0, [])
    assert found.verdict.startswith("No difference.")


def test_chance_explains_a_slight_difference(loans):
    found = glassfit.compare(loans.full, loans.new[:300], against="truth")
    y, p, q = loans.new["risk"][:300] == "bad", bad(loans.full, loans.new[:300]), loans.new["truth"]
    losses = (-stats.bernoulli.logpmf(y.to_numpy(), x) for x in (p, q[:300].to_numpy()))
    assert found.result["p_value"] == pytest.approx(stats.ttest_rel(*losses).pvalue)
    assert found.better is None
    assert "chance explains" in found.verdict


def test_the_rows_whose_decision_changes(loans):
    found = glassfit.compare(loans.full, loans.thin, loans.folder / "new.csv", threshold=0.3)
    first, second = (bad(one, loans.new) >= 0.3 for one in (loans.full, loans.thin))
    differs = np.flatnonzero(first != second)
    assert found.changed["row"].to_list() == (differs + 2).tolist()  # the header is row 1
    assert (found.changed["first"] == "bad").to_list() == first[differs].tolist()
    assert found.changed["actual"].equals(loans.new["risk"][differs], check_names=False)


def test_it_warns_of_a_model_that_learned_from_the_rows(loans):
    later = glassfit.fit(loans.new, "risk", features=["debt", "age", "home"], models=["linear"])
    found = glassfit.compare(loans.full, later, loans.new[:1200], names=["old", "refit"])
    (finding,) = (one for one in found.findings if one.code == "training_rows")
    assert finding.message.startswith("For refit: ")
    assert "But refit learned from rows" in found.verdict


@pytest.mark.parametrize(
    ("column", "metric", "reading"),
    [
        (pl.col("truth"), "log_loss", 'probability of "bad"'),
        (1 - pl.col("truth"), "log_loss", 'probability of "good"'),
        (pl.format("{}%", 100 * pl.col("truth")), "log_loss", 'probability of "bad"'),
        (pl.col("truth").round(1), "brier", 'probability of "bad"'),
        (800 - 500 * pl.col("truth"), "auc", 'score that rises with "good"'),
        (
            pl.when(pl.col("truth") > 0.5).then(pl.lit("bad")).otherwise(pl.lit("good")),
            "accuracy",
            "answers",
        ),
    ],
)
def test_a_column_is_judged_for_what_it_holds(loans, column, metric, reading):
    found = glassfit.compare(loans.thin, loans.new.with_columns(old=column), against="old")
    assert (found.better, found.result["metric"]) == ("old", metric)
    assert reading in " ".join(found.summary().split())
    assert "Scores" in found.page().html()


def test_rows_that_the_column_leaves_blank_are_left_out_of_both(loans):
    rows = loans.new.with_columns(old=pl.when(pl.col("age") > 30).then("truth"))
    found = glassfit.compare(loans.full, rows, against="old")
    whole = glassfit.compare(loans.full, rows.drop_nulls(), against="old")
    assert found.result["values"] == pytest.approx(whole.result["values"])
    assert "dropped_rows" in [one.code for one in found.findings]


@pytest.mark.parametrize("job", ["group", "time"])
def test_rows_that_err_together_count_as_fewer(job):
    def shops(seed):
        random, shop = np.random.default_rng(seed), np.arange(1200) // 100
        x = random.normal(size=1200)
        y = x + random.normal(size=12)[shop] + random.normal(0, 0.1, 1200)
        return pl.DataFrame({"x": x, "y": y, "shop": shop + 12 * seed})

    plain, tied = (
        glassfit.fit(shops(0), "y", features=["x"], models=["linear"], **ties)
        for ties in ({}, {job: "shop"})
    )
    rows = shops(2).with_columns(old=pl.col("x") + 0.2)
    assert glassfit.compare(plain, rows.drop("shop"), against="old").better is not None
    found = glassfit.compare(tied, rows, against="old")
    assert found.better is None
    assert found.result["paired_by"]["units"] == (12 if job == "group" else 5)


def test_weights_and_a_deviance_of_either_model_apply_to_both():
    random = np.random.default_rng(0)
    x, years, w = random.normal(size=1600), random.uniform(0.1, 1, 1600), random.uniform(1, 5, 1600)
    y = random.poisson(3 * years * np.exp(0.5 * x))
    rows = pl.DataFrame({"x": x, "years": years, "w": w, "y": y})
    old, new = rows[:800], rows[800:]
    plain = glassfit.fit(old, "y", features=["x"], weight="w", models=["baseline"])
    rated = glassfit.fit(old, "y", features=["x"], exposure="years", family="poisson")
    found = glassfit.compare(plain, rated, new)
    wanted = [
        metrics.mean_poisson_deviance(
            y[800:], one.predict(new)["prediction"], sample_weight=w[800:]
        )
        for one in (plain, rated)
    ]
    assert (found.better, found.result["values"]) == ("the second model", pytest.approx(wanted))
    assert glassfit.compare(rated, plain, new).result["p_value"] == pytest.approx(
        found.result["p_value"]
    )
    assert found.changed is None
    assert "How far predictions move" in found.page().html()


def test_an_overlay_is_each_model_s_term(loans):
    found = {
        o.column: o for o in overlays(glassfit.compare(loans.full, loans.thin, loans.new)._found)
    }
    assert next(iter(found)) == "debt"
    for name, overlay in found.items():
        varied = loans.new[[0] * len(overlay.values)].with_columns(overlay.values.alias(name))
        for effects, model in zip(overlay.effects, (loans.full, loans.thin), strict=True):
            p = bad(model, varied)
            assert np.diff(effects) == pytest.approx(np.diff(np.log(p / (1 - p))), abs=1e-9)


def test_edits_are_told_in_a_comparison_and_in_a_validation(loans, tmp_path):
    model = glassfit.fit(loans.old, "risk", features=["debt", "age"], models=["additive"], pairs=0)
    capped = model.edit(loans.old, why="Few are so indebted", flat_above={"debt": 0.5})
    told = " ".join(glassfit.compare(model, capped, loans.new, names=["a", "b"]).differences)
    assert f"Edits that only b has: {capped.explanation['edits'][0]['what']}." in told
    assert 'differ most on "debt"' in told
    capped.evaluate(loans.new, report=tmp_path / "v.html")
    assert "Few are so indebted" in (tmp_path / "v.html").read_text()


def test_many_classes_and_a_model_that_cannot_be_read(examples):
    rows = pl.read_csv(examples / "penguins.csv", null_values="NA")
    a, b = (glassfit.fit(rows[::2], "species", models=[name]) for name in ("knn", "baseline"))
    found = glassfit.compare(a, b, rows[1::2])
    assert found.better == "the first model"
    assert "bill_length_mm" in found.page().html()


def test_a_table_from_standard_input(cli, loans, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(loans.new.write_csv().encode())))
    model = loans.folder / "thin.glassfit"
    assert cli("compare", model, "--against", "truth", "-", "--json").json["better"] == "truth"


def test_bad_input(cli, loans, tmp_path):
    full, table = loans.folder / "full.glassfit", loans.folder / "new.csv"
    glassfit.fit(loans.old, "age", features=["debt"], models=["linear"]).save("age.glassfit")
    (tmp_path / "new-compare.html").write_text("mine")
    for arguments, message in [
        ((full, table), "Give MODEL MODEL TABLE"),
        ((full, full, table, "--against", "truth"), "Give MODEL MODEL TABLE"),
        ((full, "age.glassfit", table, "--no-report"), "Compare models of one target"),
        ((full, table, "--against", "trut", "--no-report"), 'Did you mean "truth"'),
        ((full, table, "--against", "risk", "--no-report"), "is the target"),
        ((full, table, "--against", "home", "--no-report"), "one of the classes"),
        (("age.glassfit", table, "--against", "home", "--no-report"), "which are numbers"),
        ((full, full, table, "--report", table), "new.csv"),
        ((full, full, table), "is left alone"),
    ]:
        done = cli("compare", *arguments)
        assert (done.code, message in done.err) == (2, True), done.err
    assert (tmp_path / "new-compare.html").read_text() == "mine"
    with pytest.raises(GlassfitError, match="Give two models and a table"):
        glassfit.compare(loans.full, loans.thin)
    assert (
        glassfit.compare(loans.full, loans.thin, loans.new[:1]).verdict == "Too few rows to tell."
    )

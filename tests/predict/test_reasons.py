import csv
import io
import math
import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.core.diagnostics import collect_warnings
from glassfit.model.terms.words import Words
from glassfit.model.wording import spoken
from glassfit.selection.dataset import Dataset
from glassfit.tables.table import Column
from glassfit.workflows.fit.profiling import profile_of

RELEASED = Path(__file__).parents[1] / "released" / "format-1"


@pytest.fixture(scope="module")
def customers():
    rng = np.random.default_rng(0)
    tenure, plan = rng.integers(1, 60, 401), rng.choice(["=1+1", "yearly"], 401, p=[0.7, 0.3])
    leaves = rng.logistic(size=401) < 1 - tenure / 15 - (plan == "yearly")
    months = [f"{n} months" for n in tenure]
    return pl.DataFrame({"tenure": months, "plan": plan, "churn": np.where(leaves, "Yes", "No")})


@pytest.fixture(scope="module")
def churn(customers):
    return glassfit.fit(customers, "churn", models="linear", transform="none")


def test_a_reason_gives_the_value_the_typical_one_and_the_chance_without_and_with_it(
    churn, customers
):
    new = {"tenure": "2 months", "plan": "=1+1"}
    row = churn.predict(new, reasons=3, contributions=True).row(0, named=True)
    median = customers["tenure"].str.strip_suffix(" months").cast(int).median()
    without = 1 / (1 + math.exp(-row["contribution_base"] - row["contribution_plan"]))
    assert row["reason_1"] == (
        f'tenure is 2 months (typically {median:g}): raises the chance that churn is "Yes", '
        f"from {without:.0%} to {row['probability_Yes']:.0%}"
    )
    assert row["reason_2"].startswith("plan is =1+1 (as is typical): raises the chance")
    assert row["reason_3"] is None


def test_the_command_writes_reasons_before_the_caution(churn, cli):
    churn.save("churn.glassfit")
    run = cli("predict", "churn.glassfit", "--set", "tenure=", "--set", "plan=new", "--reasons", 2)
    (row,) = csv.DictReader(io.StringIO(run.out))
    assert list(row)[-3:] == ["reason_1", "reason_2", "caution"]
    assert any(row[f"reason_{n}"].startswith("tenure is blank (typically ") for n in (1, 2))


@pytest.mark.parametrize("count", [-1, 1.5, 101, "two"])
def test_a_count_of_reasons_that_is_none_is_refused(churn, customers, count):
    with pytest.raises(glassfit.GlassfitError, match="a whole number from 0 to 100"):
        churn.predict(customers, reasons=count)


@pytest.mark.parametrize(
    ("value", "units", "expected"),
    [
        (2015.0, (), "2015"),
        (1234567.8, ("$",), "$1,234,568"),
        (0.1 + 0.2, ("%",), "0.3%"),
        (datetime(2024, 1, 6), (), "2024-01-06"),
        (datetime(2024, 1, 6, 22, 5), (), "2024-01-06 22:05"),
        ("two\nlines", (), "two lines"),
    ],
)
def test_a_value_reads_as_a_person_would_write_it(value, units, expected):
    assert spoken(value, Column("x", "number", units=units)) == expected


def test_format_1_s_typical_value_is_the_median_that_it_kept():
    model = glassfit.load(RELEASED / "curve-exponential.glassfit")
    (age,) = model._fitted.model.variables
    assert f"(typically {age.fill:.5g})" in model.predict({"age": 9}, reasons=1)["reason_1"][0]


@pytest.fixture(scope="module")
def reviews(churn):
    """A model of known word weights, in the place of the fitted one."""
    phrases = (" late ", " rude ", " refund", " great ", " slow ", " the ")
    weights, shares = np.array([[1.0], [2], [3], [-4], [0.5], [0.01]]), np.full(6, 0.5)
    term = Words("review", "", phrases, weights, shares)
    model = replace(churn._fitted.model, terms=(term,), variables=(), inference=None)
    schema = replace(churn._fitted.schema, features=(Column("review", "text"),))
    frame = pl.DataFrame({"review": ["late rude refund great slow the", "nothing"] * 100})
    profile = profile_of(schema, model, Dataset(frame, np.arange(200) % 2, schema.task))
    report = replace(churn._fitted.report, effects=(), term_sizes=np.ones(1))
    return replace(churn._fitted, schema=schema, model=model, report=report, profile=profile)


def test_a_text_s_reason_names_the_words_that_weighed_most(reviews, reopened):
    texts = ["The LATE, slow and rude driver; refunds?", "great, but late", "ok", None]
    rows = glassfit.Model(reopened(reviews)).predict({"review": texts}, reasons=1)
    assert [reason.split(": ")[0] for reason in rows["reason_1"]] == [
        'review has "refunds", "rude" and "late"',
        'review has "great"',
        'review lacks "refund…", "rude" and "late"',
        "review is blank",
    ]


def test_a_word_that_becomes_common_is_drift(reviews):
    texts = ["late rude refund great slow the", "rude"] * 30
    texts[1] = "rude!"  # or they would be a what-if grid
    with collect_warnings() as warnings:
        glassfit.Model(reviews).predict({"review": texts})
    expected = '"review" has "rude" in 100% of rows (50% in training): odds of Yes × 2.7 on average'
    assert expected in warnings[0]


def test_the_report_s_waterfalls_end_at_the_predictions_of_the_rows_they_describe(churn, reopened):
    shown = reopened(churn._fitted).profile.waterfalls
    made_up = [dict(label.split(" is ") for label in one.labels) for one in shown]
    rows = churn.predict(made_up, reasons=1)
    ends = [1 / (1 + math.exp(-one.base - one.steps.sum())) for one in shown]
    assert ends == pytest.approx(rows["probability_Yes"].to_list())
    assert [one.reason for one in shown] == rows["reason_1"].to_list()


def test_the_report_draws_them_with_gain_and_lift(churn, open_page, tmp_path):
    churn.report(tmp_path / "report.html")
    page = open_page(tmp_path / "report.html", 380)
    text, labels = page.inner_text("body"), page.locator("svg text").all_text_contents()
    tenth = next(top for top in churn.result["lift"] if top["share"] == 0.1)
    assert f"the top 10% of these rows hold {tenth['recall']:.0%} of the cases" in text
    assert len(re.findall(r'% likely to be "Yes"\n', text)) == 3
    assert labels.count("the base") == 3
    assert "plan is =1+1" in labels
    assert page.evaluate("document.documentElement.scrollWidth") <= 380

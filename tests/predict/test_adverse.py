"""`--adverse` lists only what counted against the row."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import glassfit
from glassfit import GlassfitError
from glassfit.model.adverse import adverse_for
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.tables.table import Column

pytestmark = pytest.mark.filterwarnings("ignore::glassfit.GlassfitWarning")
FEATURES = ["debt", "arrears", "savings"]
# Each column is against the first row and for the second. Only the savings are against the third.
ROWS = {
    "debt": [2.0, -2, -2],
    "arrears": [1.0, -1, -1],
    "savings": [-0.6, 1, -0.5],
    "years": [1.9] * 3,
}
AGAINST = [["debt", "arrears", "savings", None], [None] * 4, ["savings", None, None, None]]


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    (debt, arrears, savings, noise), years = (
        random.normal(size=(4, 800)),
        random.uniform(0.2, 2, 800),
    )
    risk = debt + arrears - savings
    bad = random.random(800) < expit(risk - 1)
    return pl.DataFrame(
        {
            **{"debt": debt, "arrears": arrears, "savings": savings, "years": years},
            **{"class": np.where(bad, "bad", "good"), "default": bad * 1, "approved": ~bad},
            "grade": np.array(["A", "B", "C"])[np.digitize(risk + noise, [-1, 1])],
            **{"loss": risk + noise, "credit_score": 700 - 30 * (risk + noise)},
            "claims": random.poisson(years * np.exp(risk / 3)),
        }
    )


def cited(model, **options):
    reasons = model.predict(ROWS, adverse=True, **options).select("^reason_.*$")
    return [[text and text.split()[0] for text in row] for row in reasons.rows()]


@pytest.mark.parametrize(
    ("target", "options", "worse"),
    [
        ("class", {"positive": "bad"}, None),
        ("class", {"positive": "good"}, None),
        ("default", {}, None),
        ("default", {"positive": 0}, None),
        ("approved", {}, None),
        ("grade", {}, "C"),
        ("grade", {"positive": "C"}, None),
        ("loss", {}, None),
        ("credit_score", {}, None),
        ("claims", {"exposure": "years", "models": ["additive"], "pairs": 0}, None),
    ],
)
def test_the_same_facts_count_against_a_row_however_the_target_is_put(
    loans, target, options, worse
):
    model = glassfit.fit(loans, target, features=FEATURES, **{"models": ["linear"]} | options)
    assert cited(model, worse=worse) == AGAINST


def test_they_are_among_the_usual_reasons_and_change_nothing_else(loans):
    model = glassfit.fit(loans, "class", features=FEATURES, models=["linear"])
    usual, adverse = (
        model.predict(loans, reasons=3, contributions=True, adverse=x) for x in (False, True)
    )
    assert usual.drop("^reason_.*$").equals(adverse.drop("^reason_.*$"))
    for every, some in zip(
        *(t.select("^reason_.*$").rows() for t in (usual, adverse)), strict=True
    ):
        assert [text for text in every if "raises" in text] == list(filter(None, some))
    assert cited(model, worse="good", reasons=1) == [[None], ["debt"], ["debt"]]


@pytest.mark.parametrize(
    ("target", "classes", "positive", "worse"),
    [
        ("status", ("Charged Off", "Fully Paid"), 1, "Charged Off"),
        ("status", ("not paid", "paid"), 1, "not paid"),
        ("not.fully.paid", ("0", "1"), 1, "1"),
        ("LoanApproved", ("N", "Y"), 1, "N"),
        ("is_fraud", ("false", "true"), 0, "true"),
        ("y", ("no", "yes"), 1, "yes"),
        ("goods", ("a", "b"), 0, "a"),
        ("outcome", ("Dropout", "Enrolled", "Graduate"), None, "Dropout"),
    ],
)
def test_names_say_which_class_is_worse_or_else_it_is_the_positive_one(
    target, classes, positive, worse
):
    task = Classification(Column(target, "category"), classes, positive)
    assert classes[adverse_for(task).column] == worse


def test_what_cannot_be_told_is_refused():
    grades = Classification(Column("grade", "category"), ("A", "B", "C"))
    for task, worse, message in [
        (grades, None, "Name it with `worse`"),
        (grades, "D", 'no class "D"'),
        (Regression(Column("loss", "number")), "bad", '"higher" or "lower"'),
    ]:
        with pytest.raises(GlassfitError, match=message):
            adverse_for(task, worse)


def test_the_command_says_which_way_it_took(loans, cli):
    glassfit.fit(loans, "approved", features=FEATURES, models=["linear"]).save("m.glassfit")
    pl.DataFrame(ROWS).write_csv("rows.csv")
    done = cli("predict", "m.glassfit", "rows.csv", "--adverse", "--reasons", 1)
    assert 'only what raises the chance that approved is "false"' in done.err
    assert "reason_2" not in done.out
    assert "goes with --adverse" in cli("predict", "m.glassfit", "rows.csv", "--worse", "true").err

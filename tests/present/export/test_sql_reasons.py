"""The reasons that a database returns are those of `predict --adverse`, in the same order."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
import sqlglot
from scipy.special import expit

import glassfit
from glassfit.api import Model
from glassfit.model.expressions.evaluator import on_values
from glassfit.model.expressions.tree import constant
from glassfit.model.tasks.event import Hazard
from glassfit.present.export.chords import WEIGHTS

pytestmark = pytest.mark.filterwarnings("ignore::glassfit.GlassfitWarning")
HOME = 'o\'wn "home"'


def table(n, seed):
    random = np.random.default_rng(seed)
    (a, b, c, noise), years = random.normal(size=(4, n)), random.uniform(0.2, 2, n)
    home = random.choice(["own", "rent", "other"], n)
    eta = a + 0.7 * b + 0.8 * (home == "rent") + 1.2 * b * c
    time = random.weibull(np.where(home == "rent", 0.5, 2)) * np.exp(-0.5 * a - 0.3 * b)
    return pl.DataFrame(
        {
            **{"a": np.where(random.random(n) < 0.05, np.nan, a), "b": b, "c": c, HOME: home},
            "years": years,
            "risk": np.where(random.random(n) < expit(eta - 1), "bad", "good"),
            "grade": np.array(["fair", "good", "bad"])[np.digitize(eta + noise, [-1, 1])],
            "claims": random.poisson(years * np.exp(eta.clip(-3, 3) / 2)),
            "cost": eta + noise * np.exp(0.6 * a),
            **{"time": time.clip(0.01, 2), "died": (time < 2).astype(int)},
        },
        nan_to_null=True,
    )


FITS = {
    "bad": ("risk", {"positive": "bad", "pairs": 1}),
    "good": ("risk", {"positive": "good", "models": ["linear"]}),
    "classes": ("grade", {"models": ["linear"]}),
    "perceptron": ("grade", {"models": ["perceptron"]}),
    "exposure": ("claims", {"exposure": "years", "family": "poisson", "pairs": 0}),
    "spline": ("cost", {"models": ["spline"]}),
    "quantile": ("cost", {"quantiles": [0.9], "pairs": 0}),
    "event": ("time", {"event": "died", "pairs": 0}),
    "nothing": ("risk", {"models": ["baseline"]}),
}


@cache
def fitted(name):
    target, options = FITS[name]
    options = {"models": ["additive"], "validation_size": 0.3} | options
    return glassfit.fit(table(1200, 0), target, features=["a", "b", "c", HOME], **options)


def assert_same_reasons(database, sql, model, rows, count, **options):
    database.load(rows)
    found = database.run(sql)
    wanted = model.predict(rows, reasons=count, adverse=True, contributions=True, **options)
    for rank in range(1, count + 1):
        names, sizes = found[f"reason_{rank}"], found[f"reason_{rank}_effect"]
        for name, size, row in zip(names, sizes, wanted.iter_rows(named=True), strict=True):
            if (sentence := row[f"reason_{rank}"]) is None:
                assert (name, size) == (None, None)
                continue
            columns = re.findall(r"(?:^|, | and )([^,:]+?) is ", sentence.split(": ")[0])
            assert re.split(", | and ", name) == columns
            parts = {k.removeprefix("contribution_"): v for k, v in row.items() if "contrib" in k}
            total = sum(v for k, v in parts.items() if set(k.split(" × ")) <= set(columns))
            assert size == pytest.approx(abs(total), rel=1e-7)
    return found


@pytest.mark.parametrize("name", FITS)
def test_every_task_on_every_engine(database, sql_of, name):
    model, rows = fitted(name), table(60, 1).select("a", "b", "c", HOME, "years")
    rows[0, HOME], rows[1, "years"], rows[2, "years"] = "new", None, 0.0
    sql = sql_of(model, database.dialect, reasons=5)
    found = assert_same_reasons(database, sql, model, rows, 5)
    assert len(set(found["reason_1"])) >= (1 if name == "nothing" else 3)
    assert set(found["reason_5"]) == {None}


def test_the_models_have_what_the_tests_are_for():
    assert any(len(term.columns) == 2 for term in fitted("bad")._fitted.model.terms)
    assert len(fitted("quantile")._fitted.model.intercept) > 1


@pytest.mark.parametrize("form", ["plain", "log", "root", "periods"])
def test_the_weights_of_several_scores_are_those_of_predict(form):
    own, random = (
        fitted("event" if form == "periods" else "quantile")._fitted,
        np.random.default_rng(0),
    )
    if form == "periods":  # a hazard ratio that changes over time
        added = np.minimum(own.model.link.baseline, [[0.1], [0.3], [np.inf]])
        link, start = Hazard(np.diff(added, axis=0, prepend=0)), random.normal(size=4)
    else:
        link, start = replace(own.model.link, scale=form), np.array([0.5, -1])
    own, column = replace(own, model=replace(own.model, link=link, intercept=start)), own.task.shown
    moves = random.normal(size=(50, len(start))) * np.logspace(-7, 0.5, 50)[:, None]
    _, wanted = own.scale.linearised(start, moves, np.full(50, column))
    weights = own.task.pick(WEIGHTS)(own, start, constant(moves), column)
    assert on_values(weights, 50) == pytest.approx(wanted, rel=1e-8)


def test_equal_reasons_keep_their_order_and_the_direction_can_be_turned(database, sql_of):
    rows = table(300, 0).select("cost", "b", "c", d="a").drop_nulls()
    own = glassfit.fit(rows, "cost", models=["linear"])._fitted
    first, *others = own.model.terms
    assert len(others) == 2
    terms = (first, *(replace(first, variable=term.variable) for term in others))
    profile = replace(own.profile, means=0 * own.profile.means)
    model = Model(replace(own, model=replace(own.model, terms=terms), profile=profile))
    rows = pl.DataFrame(
        {"b": [-1.0, -1, -0.5, 1], "c": [-1.0, -0.5, -1, 1], "d": [-1.0, -1, -1, 1]}
    )
    sql = sql_of(model, database.dialect, reasons=3, worse="lower")
    found = assert_same_reasons(database, sql, model, rows, 3, worse="lower")
    ranked = list(zip(*(found[f"reason_{rank}"] for rank in (1, 2, 3)), strict=True))
    assert ranked == [tuple("bcd"), tuple("bdc"), tuple("cdb"), (None, None, None)]


def test_a_row_that_cannot_be_read_has_no_reasons(database, sql_of):
    database.load(pl.DataFrame({"a": ["9", "9,000"], "b": 9.0, "c": 9.0, HOME: "rent"}))
    found = database.run(sql_of(fitted("good"), database.dialect, reasons=1))
    assert [name is None for name in found["reason_1"]] == [False, True]


@pytest.mark.parametrize("dialect", ["spark", "bigquery"])
def test_the_warehouses_sql_parses(sql_of, dialect):
    model = glassfit.fit(table(200, 0), "grade", features=["a", "b"], models=["linear"])
    select = sqlglot.parse_one(sql_of(model, dialect, reasons=2), dialect=dialect)
    assert select.named_selects[-2:] == ["reason_2", "reason_2_effect"]


def test_the_command(cli, tmp_path):
    fitted("good").save("m.glassfit")
    assert cli("export", "m.glassfit", "--sql", "m.sql", "--reasons", 2).code == 0
    assert 'raises the chance that risk is "bad"' in (tmp_path / "m.sql").read_text()
    for arguments, message in [
        (("--onnx", "m.onnx", "--reasons", 2), "--reasons goes with --sql"),
        (("--sql", "m.sql", "--worse", "bad"), "--worse goes with --reasons"),
        (("--sql", "m.sql", "--reasons", -1), "--reasons"),
    ]:
        done = cli("export", "m.glassfit", *arguments)
        assert (done.code, message in done.err) == (2, True), done.err

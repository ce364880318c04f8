"""The SELECT, run on real engines, gives what `predict` gives."""

import re

import polars as pl
import pytest
import sqlglot

import glassfit
from glassfit.model.features.categories import Category
from glassfit.model.features.numbers import Number
from glassfit.model.links import Link, Log, Logit, Share, Softmax
from glassfit.model.terms.line import Line
from glassfit.present.export.sql.engines import PostgreSQL
from glassfit.tables.table import Column

READABLE = (
    "baseline-two curve-exponential curve-logistic linear-log linear-lost-class "
    "linear-two perceptron-three perceptron-two polynomial-amount polynomial-three "
    "polynomial-years spline-log spline-three"
)


@pytest.fixture
def check(database, models, sql_of):
    def run(model, rows, types=None):
        database.load(rows, types=types)
        found = database.run(sql_of(model, database.dialect))
        assert list(found) == [*rows.columns, *models.predicted(model, rows).columns]
        models.assert_predicts(found, model, rows)

    return run


@pytest.mark.parametrize("name", READABLE.split())
def test_every_released_family_task_and_link(check, models, name):
    check(*models.released(name))


@pytest.mark.parametrize("link", [Log(1.1), Softmax()], ids=lambda link: link.name)
def test_every_term_with_awkward_names_and_cells(check, models, link):
    model, rows = models.awkward(link)
    check(model, pl.concat([rows, rows.head(3)]))


@pytest.mark.parametrize(
    "link", [Log(), Share(), Logit(), Softmax()], ids=lambda link: type(link).__name__
)
def test_scores_past_the_range_of_exp(database, models, sql_of, link):
    model, rows = models.steep(link)
    database.load(rows)
    found = database.run(sql_of(model, database.dialect))
    if database.dialect == "mysql" and isinstance(link, Log):  # it has no infinity to give
        assert found["prediction"][-2:] == (None, None)
        found["prediction"] = (*found["prediction"][:-2], float("inf"), float("inf"))
    models.assert_predicts(found, model, rows)


def test_a_hundred_terms_for_many_classes_stay_inside_the_limits(check, models):
    check(*models.wide(17))


def test_thousands_of_levels_knots_and_words(check, models):
    check(*models.large())


@pytest.mark.parametrize("kind", ["FLOAT8", "NUMERIC(9, 2)"])
def test_numbers_and_codes_in_other_types(check, models, kind):
    model, rows = models.awkward(Link())
    odd = [float("nan"), float("inf")] if kind == "FLOAT8" else [0.25, 1.75]
    rows = rows.head(4).with_columns(pl.col("code").cast(float), x=pl.Series([*odd, 1.5, None]))
    check(model, rows, {"x": kind, "code": kind})


def test_a_fitted_additive_model(check, additive):
    check(*additive)


def test_a_row_that_predict_cannot_answer_gets_null(check, models):
    make = models.Builder()
    model = make.model([Column("x", "number")], [Line(Number("x"), make.values())])
    check(model, pl.DataFrame({"x": [1.0, None]}))


def test_it_reads_a_view_of_any_name(database, models, sql_of):
    model, rows = models.released("linear-two")
    database.load(rows.with_columns(data=pl.lit("a"), score=pl.lit("b")), "cells")
    view = database.quoted('my "view"; --')
    database.connection.execute(f"CREATE VIEW {view} AS SELECT * FROM cells")
    schema = "public" if database.dialect == "postgres" else "main"
    found = database.run(sql_of(model, database.dialect, table=f'{schema}.my "view"; --'))
    models.assert_predicts(found, model, rows)
    models.assert_predicts(
        database.run(sql_of(model, database.dialect, table="cells")), model, rows
    )


def test_a_missing_column_is_an_error(database, models, sql_of):
    model, rows = models.released("linear-amount")
    database.load(rows.drop("city"))
    with pytest.raises(Exception, match="city"):
        database.run(sql_of(model, database.dialect))


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_sqlite_reads_imported_text_and_gives_null_for_what_it_cannot(database, models, sql_of):
    model, rows = models.released("linear-amount")
    rows = rows.head(6).with_columns(
        age=pl.Series(["3.5", "", "NA", "7", "$5", "1"]),
        day=pl.Series([*["2021-05-17T14:44:29"] * 3, "", "2021-05-17", "17/05/2021"]),
    )
    database.load(rows)
    found = database.run(sql_of(model))["prediction"]
    models.assert_predicts({"prediction": found[:4]}, model, rows.head(4))
    assert found[4:] == (None, None)
    classes = database.run(sql_of(models.released("linear-three")[0]))
    assert classes["prediction"][4:] == classes["probability_low"][4:] == (None, None)


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_column_that_ignores_case_still_tells_levels_apart(check, models):
    model, rows = models.awkward(Link())
    name = rows.columns[4]
    rows = pl.concat([rows.head(1)] * 3).with_columns(pl.Series(name, ["AA", "Aa", "aa"]))
    check(model, rows, {name: "TEXT COLLATE NOCASE"})


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_sqlite_s_work_for_a_row_does_not_grow_with_the_table(database, models, sql_of):
    model, rows = models.released("linear-three")
    ticks, counts = [], []
    database.connection.set_progress_handler(lambda: ticks.append(1), 1000)
    for copies in (2, 20):
        varied = pl.concat([rows] * copies).with_columns(age=pl.int_range(40 * copies) / 40)
        database.load(varied, f"t{copies}")
        ticks.clear()
        database.run(sql_of(model, table=f"t{copies}"))
        counts.append(len(ticks))
    assert counts[1] <= 11 * counts[0]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16be"])
@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_sqlite_finds_one_of_thousands_of_levels_by_its_key(database, models, sql_of, encoding):
    """A branch for each level would take seconds to compile."""
    odd = ["a|b", "a=1", "1", "x\ny\xa0z", "O'Brien", "Ａ", "😀", "São", "|=;:~^#@"]
    levels, make = (*(f"Shop {i}" for i in range(3000)), *odd), models.Builder()
    column = Column("shop", "category", levels=levels)
    model = make.model([column], [make.levels(Category("shop"), levels)])
    others = ["a", "Shop", "shop  12", "", None, "Shop 0\ue0010\ue000Shop 1", "Shop 0=0|Shop 1"]
    rows, sql = pl.DataFrame({"shop": [*levels, *others]}), sql_of(model)
    database.connection.execute(f"PRAGMA encoding = '{encoding}'")
    database.load(rows)
    models.assert_predicts(database.run(sql), model, rows)
    assert len(database.connection.execute(f"EXPLAIN {sql}").fetchall()) < len(levels)


def test_the_comment_lists_the_inputs_and_each_term_has_a_step(models, sql_of):
    sql = sql_of(models.released("linear-amount")[0])
    comment = sql[: sql.index("SELECT")]
    assert all(line.startswith("--") for line in comment.splitlines())
    assert re.search(r'"size": a number\n.*"city": a category.*"day": a date', comment, re.S)
    assert 'AS "term_city"' in sql


@pytest.mark.parametrize("database", ["duckdb"], indirect=True)
@pytest.mark.parametrize("dialect", ["spark", "bigquery"])
def test_sql_for_an_engine_that_is_not_here_means_the_same_in_duckdb(
    database, models, sql_of, dialect
):
    """SQLGlot reads it as that engine would. It can't translate a test of a date's type."""
    make, levels = models.Builder(), ("it's", "a\\b", "${x}", "two\nlines", "São")
    terms = [make.curve(Number("x"), [0, 1, 2]), make.levels(Category("c"), levels)]
    terms += [make.words("t", "", (" late ", " été "))]
    columns = [Column("x", "number"), Column("c", "category", levels), Column("t", "text")]
    model = make.model(columns, terms, Logit(), ("no", "yes"))
    cells = {"x": [0.5, None, 9.0] * 3, "t": ["Late!", "ÉTÉ", None] * 3}
    rows = pl.DataFrame(cells | {"c": [*levels, " SÃO", "Ｉt's", "N/A", "new"]})
    database.load(rows)
    # DuckDB has other ways to pack a row, and to get a text's bytes.
    sql = sql_of(model, dialect).replace("STRUCT(`the row`.*) AS ", "")
    sql = re.sub(r"AS (BINARY|BYTES)\)", "AS STRING)", sql)
    (back,) = sqlglot.transpile(sql, dialect, "duckdb")
    models.assert_predicts(database.run(back), model, rows)


def test_what_an_engine_cannot_hold_is_refused(models, sql_of, monkeypatch):
    make = models.Builder()
    with pytest.raises(glassfit.GlassfitError, match=r"would cut the name .* Shorten the class"):
        sql_of(make.model([Column("x", "number")], [], Logit(), ("a", "é" * 30)), "postgres")
    for dialect, name in [("bigquery", "net (€)"), ("spark", "${x}"), ("mysql", "😀")]:
        with pytest.raises(glassfit.GlassfitError, match="Rename it, and fit again"):
            sql_of(make.model([Column(name, "number")], []), dialect)
    monkeypatch.setattr(PostgreSQL, "most_columns", 20)
    model, _ = models.released("linear-amount")
    with pytest.raises(glassfit.GlassfitError, match=r'allows 20\. Give dialect="duckdb"'):
        sql_of(model, "postgres")

"""Cells that an engine would read in its own way, and the class that the parts speak for."""

import sqlite3
from datetime import datetime, time
from zoneinfo import ZoneInfo

import numpy as np
import onnxruntime
import openpyxl
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit
from glassfit.model.features.categories import Category
from glassfit.model.features.dates import DatePart
from glassfit.model.features.numbers import Exposure, Number
from glassfit.model.links import Log, Logit
from glassfit.model.terms.line import Line
from glassfit.tables.reader import read
from glassfit.tables.table import Column

with_instants = pytest.mark.parametrize("database", ["duckdb", "postgres"], indirect=True)
WINTER, SUMMER = "2024-01-31T18:30:00", "2024-07-31T01:30:00"


def of_the_hour(models, training):
    make = models.Builder()
    terms = [make.curve(DatePart("t", "hour"), [0, 24])]
    return make.model(read({"t": training}).columns.values(), terms)


def scored(database, sql):
    return database.run(f"SELECT prediction FROM ({sql}) AS scored")


@with_instants
@pytest.mark.parametrize(
    ("training", "later"),
    [
        ([f"{WINTER}+05:30"], [f"{WINTER}+05:30", f"{SUMMER}+05:30"]),
        ([f"{WINTER}-03:30"], [f"{WINTER}-03:30"]),
        ([f"{WINTER}Z"], [f"{WINTER}+05:30", f"{SUMMER}-08:00"]),
        ([WINTER], [f"{WINTER}+09:00"]),  # as the session shows it
        (
            [datetime(2024, 1, 1, tzinfo=ZoneInfo("Europe/Rome"))],
            [f"{WINTER}+01:00", f"{SUMMER}+02:00"],
        ),
    ],
)
def test_a_timestamp_with_a_zone_is_read_by_the_training_s_clock(
    database, models, sql_of, training, later
):
    model, rows = of_the_hour(models, training), pl.DataFrame({"t": later})
    database.connection.execute("SET TIME ZONE 'Asia/Tokyo'")
    database.load(rows, types={"t": "TIMESTAMPTZ"})
    models.assert_predicts(scored(database, sql_of(model, database.dialect)), model, rows)


@with_instants
def test_a_timestamp_that_has_lost_its_offset_stops_the_query(database, models, sql_of):
    rows = pl.DataFrame({"t": [f"{WINTER}+01:00", f"{SUMMER}+02:00"]})
    database.load(rows, types={"t": "TIMESTAMPTZ"})
    with pytest.raises(Exception, match="reads t by the local clock"):
        scored(database, sql_of(of_the_hour(models, rows["t"]), database.dialect))


def test_a_date_is_midnight(database, models, sql_of):
    model, rows = of_the_hour(models, [f"{WINTER}Z"]), pl.DataFrame({"t": ["1924-02-29", None]})
    database.load(rows, types={"t": "DATE"})
    models.assert_predicts(scored(database, sql_of(model, database.dialect)), model, rows)


def test_a_date_that_could_be_misread_gets_null(database, models, sql_of):
    unclear = ["04/03/2021", "01/02/03", "2021-03-04 06:30 PM", "2021-03-04 06:30 EST", "45322"]
    unclear += ["2021-02-30"] if database.dialect != "postgres" else []  # which raises an error
    database.load(pl.DataFrame({"t": unclear}))
    found = scored(database, sql_of(of_the_hour(models, [WINTER]), database.dialect))
    assert set(found["prediction"]) == {None}


@pytest.mark.parametrize(
    ("training", "clear", "unclear"),
    [
        (["2,5", "1.500,5"], ["2,5", " 7", "2.5"], ["1.500", "1.500,5"]),
        (["$2.5", "$1,500"], ["$2.5", "-7"], ["$1,500", "5%"]),
        (["1:02:30", "45:00", "9:10"], ["1:02:30", "45:10", "120:05"], ["1:2", "1.5:30", "-1:00"]),
        (["30:15", "26:00"], ["30:15", "0:07", "7:08:09"], ["6:30 PM", ":30", "1:2:3:44"]),
        (["2.5", "7"], ["2.5", "", "NA"], ["2,5", "5 kg", "x"]),
    ],
)
def test_a_number_as_text_is_read_as_in_training_or_gets_null(
    database, models, sql_of, training, clear, unclear
):
    make = models.Builder()
    terms = [make.curve(Number("x"), [-10, 2000])]
    model = make.model(read({"x": training}).columns.values(), terms)
    rows = pl.DataFrame({"x": [*clear, *unclear], "other": "a"})
    database.load(rows)
    found = scored(database, sql_of(model, database.dialect))["prediction"]
    models.assert_predicts({"prediction": found[: len(clear)]}, model, rows.head(len(clear)))
    assert set(found[len(clear) :]) == {None}


PERCENTAGES = [["5%", "70%"], ["0%", "100%"], ["0.5%", "70%"], ["-3.5%", "-8%"]]
BARE = [0.25, 0.07, -0.07, 0.0, 0.875, 0.95, 1.0, 25.0, None]


def of_a_percentage(models, training):
    make = models.Builder()
    terms = [make.curve(Number("x"), [-100, 200])]
    return make.model(read({"x": training}).columns.values(), terms)


def test_a_typed_number_needs_no_decimal_comma(database, models, sql_of):
    make = models.Builder()
    terms = [make.curve(Number("x"), [0, 2000])]
    model = make.model(read({"x": ["2,5", "1.234,75"]}).columns.values(), terms)
    database.load(rows := pl.DataFrame({"x": [0.875, 1.234, 1500.0, 2.5e-7]}))
    models.assert_predicts(scored(database, sql_of(model, database.dialect)), model, rows)


@pytest.mark.parametrize("training", PERCENTAGES)
def test_sql_takes_a_bare_number_for_a_fraction_where_predict_does(
    database, models, sql_of, training
):
    model = of_a_percentage(models, training)
    for cells in (BARE, ["0.25", "0.25%", "0.07", "-0.07 %", "25", None]):
        database.load(rows := pl.DataFrame({"x": cells, "other": "a"}))
        models.assert_predicts(scored(database, sql_of(model, database.dialect)), model, rows)


@pytest.mark.parametrize("training", PERCENTAGES)
def test_onnx_takes_a_number_for_a_fraction_where_predict_does(models, tmp_path, training):
    model, rows = of_a_percentage(models, training), pl.DataFrame({"x": BARE, "other": "a"})
    model.export(onnx=tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    (found,) = session.run(None, {"x": rows["x"].to_numpy()[:, None]})
    models.assert_predicts({"prediction": found[:, 0]}, model, rows)


def test_an_exposure_of_0_gives_0_and_a_blank_or_a_negative_one_null(database, models, sql_of):
    line = Line(Exposure("years", 1.0, 0.5, 2.0, 0.0, strict=True), np.ones(1))
    model = models.Builder().model([Column("years", "number")], [line], Log(), low=0.0)
    database.load(pl.DataFrame({"years": [0.0, None, -1.0, 1.0, 3.0]}))
    *odd, one, three = scored(database, sql_of(model, database.dialect))["prediction"]
    assert (odd, three) == ([0, None, None], pytest.approx(3 * one))


@pytest.mark.parametrize("database", ["duckdb"], indirect=True)
def test_duckdb_reads_the_training_file_itself(database, models, sql_of, tmp_path):
    path, hours = tmp_path / "shifts.csv", np.arange(240) % 24
    lines = (
        f"2024-03-{1 + i // 24:02} {hour:02}:00:00+09:00,{i % 7}0%,{(hour > 11) * 75 + i % 7}"
        for i, hour in enumerate(hours)
    )
    path.write_text('start ,"rate\n(net)",pay\n' + "\n".join(lines))
    model = glassfit.fit(path, "pay", models=["linear"], validation_size=0.3)
    database.connection.execute("CREATE TABLE data AS FROM read_csv(?)", [str(path)])
    found = scored(database, sql_of(model, "duckdb"))["prediction"]
    assert_allclose(found, models.predicted(model, path)["prediction"], atol=1e-9)


def test_names_that_differ_only_in_case_are_refused_where_case_is_ignored(models, sql_of):
    make, names = models.Builder(), ("Age", "age")
    curves = [make.curve(Number(name), [0, 1]) for name in names]
    model = make.model([Column(name, "number") for name in names], curves)
    assert '"the row"."age"' in sql_of(model, "postgres")
    with pytest.raises(glassfit.GlassfitError, match='"Age" and "age" are the same name'):
        sql_of(model, "duckdb")


def test_a_workbook_s_inputs_look_as_they_were_written_and_name_their_units(models, tmp_path):
    clock = [f"{hour}:{minute}" for hour in range(10, 24) for minute in range(10, 60, 10)]
    training = {"rate": ["50%", "7%"] * 35, "mass": ["3 kg", "4.5 kg"] * 35, "start": clock}
    make = models.Builder()
    curves = [make.curve(Number(name), [0, 1]) for name in training]
    model = make.model(read(training).columns.values(), curves)
    model.export(excel=tmp_path / "model.xlsx", rows=pl.DataFrame(training).head(1))
    book = openpyxl.load_workbook(tmp_path / "model.xlsx")
    lines = {row[0].value: row[1:3] for row in reversed([*book["Calculator"].iter_rows()])}
    assert [lines[name][1].value for name in training] == ["%", "kg", "hours:minutes:seconds"]
    for rate, mass, start in ([lines[name][0] for name in training], book["Predict"][2][:3]):
        assert (rate.value, rate.number_format, mass.value) == (0.5, "0.00%", 3)
        assert (datetime.min + start.value).time() == time(10, 10)
    assert [hint.prompt for hint in book["Predict"].data_validations.dataValidation][1] == "In kg"


@pytest.mark.parametrize(("positive", "name"), [(0, "bad"), (1, "good"), (None, "good")])
def test_the_parts_speak_for_the_positive_class(models, sql_of, tmp_path, positive, name):
    make, rows = models.Builder(), pl.DataFrame({"x": [1.0]})
    terms = [make.curve(Number("x"), [0, 1])]
    model = make.model([Column("x", "number")], terms, Logit(), ("bad", "good"), positive)
    chance = models.predicted(model, rows)[f"probability_{name}"][0]
    log_odds = pytest.approx(np.log(chance / (1 - chance)))
    model.export(excel=tmp_path / "model.xlsx", rows=rows)
    book = openpyxl.load_workbook(tmp_path / "model.xlsx", data_only=True)
    lines = {row[0]: row[1] for row in book["Calculator"].values}
    assert f"Parts of the log-odds of {name}" in lines
    assert lines["Total"] == log_odds
    assert lines["Base"] + book["1 x"]["B6"].value == log_odds
    sql = sql_of(model, "sqlite")
    assert f'add up to the score of "{name}"' in sql


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16le"])
def test_sqlite_finds_a_level_among_thousands_in_few_steps(models, sql_of, encoding):
    counts, make = [], models.Builder()
    for size in (300, 3000):
        levels = tuple(f"{'aĀ字😀ｱ'[i % 5]} {i}" for i in range(size))
        model = make.model([Column("c", "category", levels)], [make.levels(Category("c"), levels)])
        rows = pl.DataFrame({"c": levels[:: size // 100 + 1][:70]})
        database, ticks = sqlite3.connect(":memory:"), []
        database.executescript(f"PRAGMA encoding = '{encoding}'; CREATE TABLE data (c)")
        database.executemany("INSERT INTO data VALUES (?)", rows.rows() * 30)
        database.set_progress_handler(lambda ticks=ticks: ticks.append(1), 1000)
        found = [row[-1] for row in database.execute(sql_of(model))]
        database.close()
        models.assert_predicts({"prediction": found[:70]}, model, rows)
        counts.append(len(ticks))
    assert counts[1] < 2 * counts[0]

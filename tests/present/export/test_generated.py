"""Every export of a generated model gives what `predict` gives, on generated rows.

The reader settles the columns from a generated training table, and the terms get random values, so
that any cell that is read wrongly changes the answer.
"""

import json
import os
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import onnxruntime
import openpyxl
import polars as pl
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from glassfit.model.features.categories import Category
from glassfit.model.features.dates import WEEKDAYS, DatePart, Weekday
from glassfit.model.features.missing_codes import Coded
from glassfit.model.features.numbers import Amount, Exposure, Number
from glassfit.model.links import Link, Log, Logit, Softmax
from glassfit.model.terms.line import Line
from glassfit.tables.options import ReadOptions
from glassfit.tables.reader import read

ROWS = 12
MISSING = ("-999", "9999-12-31", "not known", "can't say")
LETTERS = "aAbiIİãÃσΣςяЯ字😀 \xa0\n'’\"`\\%_*?$;.-–{7ａＡ"
ODD = st.text(LETTERS, min_size=1, max_size=4).filter(str.strip)
NAMES = st.text("aB é字\n'\"`\\;.%{}$-", max_size=5)
OFFSETS = ("", "Z", "+00:00", "+05:30", "-0330", "+09", "-08:00")
RESPELLINGS = (
    *(str, str.upper, str.lower, str.swapcase, " {}\t".format, "{}\xa0".format, "{}x".format),
    lambda text: text.replace(" ", "  "),
    lambda text: text.replace(" ", ""),
    lambda text: text.replace("'", "’").replace("b", "Ｂ"),
    lambda text: " ".join(text) if "." not in text else text,
)


class Cell(NamedTuple):
    written: str | None  # in a text file
    typed: object  # in a column of numbers or of times, and in ONNX
    entered: object  # as a spreadsheet keeps what was typed


class Made(NamedTuple):
    kind: str
    training: list
    cells: list


def several(cells):
    return st.lists(st.just(Cell(None, None, None)) | cells | cells, min_size=ROWS, max_size=ROWS)


@st.composite
def numbers(draw):
    form, scale = draw(st.sampled_from([("{}", 1), ("{}%", 100), ("${}", 1), ("{} kg", 1)]))
    values = st.integers(-2000, 15_000).map(lambda n: n / 100) | st.sampled_from([0.0, 99.0, 7.0])
    cells = values.map(lambda x: Cell(form.format(x), x, x / scale))
    blanks = st.sampled_from([Cell("-999", -999.0, -999), Cell("N/A", np.inf, "N/A")])
    training = [form.format(x) for x in np.linspace(0.5, 99.5, 12).round(1)]
    return Made("number", training, draw(several(cells | blanks)))


@st.composite
def durations(draw):
    def cell(minutes):
        return Cell(f"{minutes // 60}:{minutes % 60:02}:00", minutes / 60, minutes / 1440)

    training = [cell(minutes).written for minutes in range(60, 6000, 500)]
    return Made("duration", training, draw(several(st.integers(0, 6000).map(cell))))


@st.composite
def times(draw):
    trained = draw(st.lists(st.sampled_from(OFFSETS), min_size=1, max_size=2))
    in_utc = any(trained) and set(trained) <= {"", "Z", "+00:00"}

    def cell(moment, offset, form):
        zone = datetime.fromisoformat(f"2000-01-01T00:00{offset}").utcoffset() or timedelta()
        written = moment.isoformat(*form)
        meant = datetime.fromisoformat(written) - zone * in_utc
        return Cell(written + offset, meant, meant.replace(microsecond=0))

    moments = st.datetimes(datetime(1901, 1, 1), datetime(2101, 1, 1))
    forms = st.tuples(st.sampled_from("T "), st.sampled_from(["minutes", "seconds", "auto"]))
    cells = st.builds(cell, moments, st.sampled_from(OFFSETS), forms)
    days = [datetime(1969, 12, 31), datetime(9999, 12, 31)]
    whole = st.sampled_from([Cell(f"{day:%Y-%m-%d}", day, day) for day in days])
    training = [f"2024-01-{day + 1:02}T09:00:00{trained[day % len(trained)]}" for day in range(12)]
    return Made("date", training, draw(several(cells | cells | whole)))


@st.composite
def categories(draw):
    codes = st.sampled_from(["7", "007", "12", "0", "1.5", "-3"])
    sets = st.lists(ODD, min_size=2, max_size=6) | st.lists(codes, min_size=2, max_size=4)
    levels = draw(sets | st.sampled_from([["Yes", "No"], ["Sao", "São", "a b", "ab"]]))
    others = [
        "TRUE",
        "1.0",
        "0",
        "07",
        "7.0000",
        "1,50",
        "N/A",
        "n a",
        "Not  Known",
        "Can’t say",
        "-999.0",
    ]
    respelled = st.builds(lambda f, x: f(x), st.sampled_from(RESPELLINGS), st.sampled_from(levels))
    texts = respelled | st.sampled_from(others)
    return Made("category", (levels * 12)[:12], draw(several(texts.map(lambda x: Cell(x, x, x)))))


@st.composite
def notes(draw):
    words = st.sampled_from(
        ["late", "LATE", "Été", "not", "known", "\u3000", ",", " ", " ", "-999"]
    )
    texts = st.lists(words, min_size=1, max_size=4).map("".join)
    return Made("text", ["late again"] * 12, draw(several(texts.map(lambda x: Cell(x, x, x)))))


def terms_of(make, column):
    name = column.name
    if column.kind == "number":
        codes = (0.0, 99.0)  # which the fit has found, and gives effects of their own
        curve = make.curve(Number(name, codes), [-10, 0, 0.5, 7, 50, 120])
        line = Line(Amount(name, 3.0, 1.0, 9.0, codes=codes), make.values() / 100)
        return [curve, line, Line(Coded(name, 99.0), make.values())]
    if column.kind == "category":
        return [make.levels(Category(name), column.levels)] if column.levels else []
    if column.kind == "text":
        return [make.words(name, "", (" late ", " été ", " not ", " known ", " 999 "))]
    parts = {"time": [-30_000, 0, 50_000], "month": [1, 13], "hour": [0, 9, 24]}
    curves = [make.curve(DatePart(name, part), knots) for part, knots in parts.items()]
    return [*curves, make.levels(Weekday(name, None), WEEKDAYS)]


class Case(NamedTuple):
    made: dict  # by header
    link: Link
    classes: tuple
    positive: int | None

    def model(self, models):
        kinds = {h: made.kind for h, made in self.made.items() if made.kind in ("category", "text")}
        training = pl.DataFrame({header: made.training for header, made in self.made.items()})
        columns = read(training, ReadOptions(missing=MISSING, kinds=kinds)).columns.values()
        make = models.Builder(3 if self.classes[2:] else 1)
        terms = [term for column in columns for term in terms_of(make, column)]
        if isinstance(self.link, Log):
            exposure = Exposure(next(iter(columns)).name, 1.0, 0.5, 99.5, 0.0, strict=True)
            terms.append(Line(exposure, np.ones(1)))
            return make.model(columns, terms, self.link, low=0.0)
        return make.model(columns, terms, self.link, self.classes, self.positive)

    def rows(self, form, kinds=("number", "duration", "date")):
        """The cells of these kinds of column in this form, and the others as they are written."""
        types = {"number": pl.Float64, "duration": pl.Float64, "date": pl.Datetime}
        return pl.DataFrame(
            pl.Series(header, [getattr(cell, form) for cell in made.cells], types[made.kind])
            if made.kind in kinds and form == "typed"
            else pl.Series(header, [cell.written for cell in made.cells], pl.String)
            for header, made in self.made.items()
        )


@st.composite
def cases(draw):
    kinds = [numbers(), times(), categories(), categories() | notes() | durations()]
    made = {f"{draw(NAMES)}c{k}{draw(NAMES)}": draw(kind) for k, kind in enumerate(kinds)}
    link = draw(st.sampled_from([Log(1.1), Link(), Logit(), Softmax()]))
    count = {Logit: 2, Softmax: 3}.get(type(link), 0)
    classes = tuple(f"{draw(NAMES)}{k}" for k in range(count))
    return Case(made, link, classes, draw(st.sampled_from([*range(count), None])))


def some(examples):
    """GLASSFIT_EXAMPLES=500 makes a longer search."""
    count = int(os.environ.get("GLASSFIT_EXAMPLES", examples))
    phases = [Phase.generate]  # a case is small as it is, and shrinking it takes minutes
    return settings(max_examples=count, phases=phases, suppress_health_check=list(HealthCheck))


@some(8)
@given(cases(), st.sampled_from([(), ("number", "duration", "date")]))
def test_sql(database, models, sql_of, case, typed):
    model = case.model(models)
    database.load(case.rows("typed", typed))
    found = database.run(sql_of(model, database.dialect))
    models.assert_predicts(found, model, case.rows("written"))


@some(10)
@given(cases())
def test_onnx(models, tmp_path, case):
    model = case.model(models)
    model.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    rows = case.rows("typed")
    inputs = (
        c.fill_null("") if c.dtype == pl.String else c if c.dtype.is_float() else c.dt.epoch() / 1e6
        for c in rows
    )
    named = zip(session.get_inputs(), inputs, strict=True)
    answers, *chances = session.run(None, {i.name: c.to_numpy()[:, None] for i, c in named})
    names = ["prediction", *(f"probability_{name}" for name in case.classes)]
    found = dict(zip(names, [answers[:, 0], *(chances[0].T if chances else [])], strict=True))
    models.assert_predicts(found, model, case.rows("written"))
    about = session.get_modelmeta().custom_metadata_map
    positive = None if case.positive is None else case.classes[case.positive]
    assert json.loads(about.get("positive", "null")) == positive


def test_workbooks(models, recalculated, tmp_path):
    """Gathered first, since LibreOffice takes seconds to start."""
    made = {}

    @some(4)
    @given(cases())
    def gather(case):
        model, path = case.model(models), tmp_path / f"{len(made)}.xlsx"
        model.export(excel=path, rows=case.rows("written").reverse())
        book = openpyxl.load_workbook(path)
        for sheet in book:
            sheet._charts.clear()
        for place, column in enumerate(case.made.values(), 1):
            for row, cell in enumerate(column.cells, 2):
                book["Predict"].cell(row, place).value = cell.entered
        book.save(path)
        made[path] = model, case.rows("written")

    gather()
    for (model, rows), book in zip(made.values(), recalculated(list(made)), strict=True):
        header, *lines = book["Predict"].values
        shown = ([None if cell == "#N/A" else cell for cell in line] for line in lines)
        found = dict(zip(header, zip(*shown, strict=True), strict=True))
        models.assert_predicts(found, model, rows)

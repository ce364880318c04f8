"""Models built by hand with awkward rows for them, and the programs that run the exports."""

import shutil
import sqlite3
import subprocess
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.api import Model
from glassfit.core.diagnostics import collect_warnings
from glassfit.model.features.categories import Category
from glassfit.model.features.dates import WEEKDAYS, DatePart, Weekday
from glassfit.model.features.missing_codes import Coded, WhichCode
from glassfit.model.features.numbers import Amount, Number
from glassfit.model.links import Link, Log, Logit, Softmax
from glassfit.model.tasks.classification import Classification
from glassfit.model.tasks.regression import Regression
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.line import Line
from glassfit.model.terms.surface import KnotsAxis, LevelsAxis, Surface
from glassfit.model.terms.words import Words
from glassfit.tables.table import Column

RELEASED = Path(__file__).parents[2] / "released" / "format-1"
NAME = "a\"b'; DROP {0} --"
LEVELS = (
    "O'Brien",
    'a"b',
    "x; DROP",
    "=1+1",
    "a*",
    "a?",
    "ab",
    "~",
    "AA",
    "Aa",
    "back\\slash",
    "{0}",
)
LEVELS += ("São Paulo", "Москва", "Οδός", "Inc.", "<r>x</r>", "_x0041_", "100%", "two\nlines", "😀")
SPELLED = [
    "o’brien",
    " AA ",
    "aa",
    "SÃO  PAULO",
    "sa\u0303o paulo",
    "МОСКВА\xa0",
    "ΟΔΌΣ",
    "inc",
    "AB.",
]
SPELLED += ["abc", "*", "", " ", "N/A", "null", "Unknown", None, "\ufeffab"]
PHRASES = (
    " late ",
    " not late ",
    " deliver",
    " very go",
    " été ",
    " плохо ",
    "很好",
    " i̇yi ",
    " i",
    " 5 ",
)
PHRASES += (" n ", " 100% ", " a\\b ", " x ", " ~ ", " καλόσ ")
TEXTS = [
    "Late, late; NOT   late!",
    "later",
    "Delivery:very GOOD",
    "ÉTÉ",
    "ПЛОХО…",
    "这个很好。",
    "İYİ",
    "ΚΑΛΌΣ!",
    "καλός",
    "N/A",
]
TEXTS += [
    "\u3000late\u200b",
    "a\u3000late",
    "it's_5",
    "100% A\\B",
    "X  x",
    "* ~ ?",
    "not\nlate",
    "",
    None,
]
OPTIONS = ["Red;Dark  blue", " red ; c++ ", "redder", ";;", "dark blue;red;red", "C++", None]


@cache
def loaded(name):
    return glassfit.load(RELEASED / f"{name}.glassfit")


class Builder:
    """Terms with random values, and a model of them."""

    def __init__(self, outputs=1):
        self.outputs, self.random = outputs, np.random.default_rng(outputs)

    def values(self, *shape):
        return self.random.normal(0, 0.5, (*shape, self.outputs))

    def curve(self, variable, knots):
        knots = np.asarray(knots, float)
        return Curve(variable, knots, self.values(len(knots)), None, "flat", self.values())

    def levels(self, source, levels):
        values = self.values(len(levels)), self.values(), self.values()
        return Levels(source, tuple(levels), *values, np.arange(len(levels)), None)

    def surface(self, *axes):
        return Surface(axes, self.values(*(axis.size for axis in axes)))

    def words(self, column, separator, phrases):
        return Words(
            column, separator, tuple(phrases), self.values(len(phrases)), np.ones(len(phrases))
        )

    def model(self, columns, terms, link=None, classes=(), positive=None, **bounds):
        base = loaded(f"linear-{'two' if classes else 'amount'}")._fitted
        task = (
            Classification(Column("y", "category"), classes, positive)
            if classes
            else Regression(Column("y", "number"))
        )
        rows = np.ones(len(classes), dtype=np.int64)
        own = {
            "variables": (),
            "intercept": self.values(),
            "terms": tuple(terms),
            "class_rows": rows,
        }
        return Model(
            replace(
                base,
                schema=replace(base.schema, task=task, features=tuple(columns)),
                model=replace(base.model, **own, link=link or Link(), **bounds),
                report=replace(base.report, effects=(), term_sizes=np.ones(len(terms))),
                profile=None,
            )
        )


def awkward(link):
    """Every kind of term, under names and levels that are hard to quote."""
    classes = {Logit: ("0", "1"), Softmax: ("it's", "=2+2", 'a"b')}.get(type(link), ())
    make, shops = Builder(3 if classes[2:] else 1), [f"shop {i}" for i in range(300)]
    knots, many = np.array([-3, -1, 0, 0.1, 2, 7]), np.cumsum(make.random.uniform(0.1, 2, 300))
    columns = [
        *(Column("x", "number", missing=("-999",)), Column("count", "number")),
        *(Column("flag", "number", largest=1), Column("day", "date")),
        Column(NAME, "category", LEVELS, missing=("unknown",)),
        *(Column("shop", "category", tuple(shops)), Column("open", "category", ("Yes", "No"))),
        *(Column("code", "category", ("007", "12", "3")), Column("tags", "text")),
        Column("note", "text", missing=("n/a",)),
    ]
    x, named = KnotsAxis(Number("x"), knots), LevelsAxis(Category(NAME), LEVELS[3:9])
    coded = Number("x", (-1e9, 0.0))
    which = LevelsAxis(source := WhichCode("x", coded.codes), source.levels)
    calendar = {
        "time": [-400, 0, 19_000.5],
        "month": [1, 3, 12.9],
        "day of month": [1, 31],
        "hour": [0, 9, 24],
    }
    terms = [
        *(make.curve(Number("x"), knots), make.curve(Number("count"), many)),
        *(make.curve(DatePart("day", part), at) for part, at in calendar.items()),
        Line(Amount("count", 2.0, 1.0, 9.0, 0.0), make.values()),
        Line(Amount("flag", 0.5, 0.0, 1.0), make.values()),
        *(make.levels(Category(c.name), c.levels[:250]) for c in columns if c.levels),
        make.levels(Weekday("day", None), WEEKDAYS[:6]),
        *(make.surface(x, named), make.surface(KnotsAxis(Number("count"), many[:17]), x)),
        *(make.curve(coded, knots), make.surface(KnotsAxis(coded, knots), which)),
        Line(Amount("count", 2.0, 1.0, 9.0, 0.0, (-5.0, 0.0)), make.values()),
        *(Line(Coded("count", 0.0), make.values()), make.levels(which.source, which.levels)),
        make.words("note", "", PHRASES),
        make.words("tags", ";", (";red;", ";dark blue;", ";c++;")),
    ]
    moments = [
        "2024-02-29 23:59:59.9996",
        "1969-12-31 23:59:59.5",
        "2000-03-01",
        "2100-02-28 09:00",
    ]
    days = [*map(datetime.fromisoformat, moments), None]
    days += [datetime(1968, 1, 1) + timedelta(seconds=86_399_017 * i // 3) for i in range(30)]
    cells = {
        "x": [*knots, -1e9, 1e9, None, -999, 0.05, 1 / 3, np.nextafter(2, 0)],
        "count": [0, 1, 2, 3, 7, None, 150, 299, 2_000_000_000, -5, 61],
        "flag": [True, False, None],
        "day": days,
        NAME: [*LEVELS, *SPELLED],
        "shop": ["shop 0", "SHOP 249", "shop299", "shop 300", None, "shop 17 ", "shop 99"],
        "open": [True, False, None, True],
        "code": [7, 12, 3, 4, None],
        "tags": OPTIONS,
        "note": TEXTS,
    }
    rows = pl.DataFrame({k: (v * 40)[:40] for k, v in cells.items()}, strict=False)
    bounds = {"low": 0.2, "high": 3.0} if isinstance(link, Log) else {}
    return make.model(columns, terms, link, classes, **bounds), rows


def wide(classes):
    """A hundred terms."""
    make, names, knots = Builder(classes), [f"x{i}" for i in range(90)], np.linspace(-2, 2, 8)
    axes = [KnotsAxis(Number(name), knots[::2]) for name in names]
    terms = [make.curve(Number(name), knots) for name in names]
    terms += [make.surface(*axes[i : i + 2]) for i in range(10)]
    labels = tuple(f"c{k}" for k in range(classes))
    model = make.model([Column(name, "number") for name in names], terms, Softmax(), labels)
    return model, pl.DataFrame(make.random.normal(size=(5, 90)), schema=names)


def large():
    """The largest tables that a fit makes."""
    make, knots = Builder(), np.linspace(0, 1, 1000) ** 2
    levels, words = tuple(f"Level {i}" for i in range(3000)), [f" w{i} " for i in range(2000)]
    columns = [Column("a", "number"), Column("b", "number"), Column("c", "category", levels)]
    terms = [make.curve(Number("a"), knots), make.levels(Category("c"), levels)]
    terms += [make.surface(*(KnotsAxis(Number(name), knots[::15]) for name in "ab"))]
    model = make.model([*columns, Column("t", "text")], [*terms, make.words("t", "", words)])
    cells = {
        "a": [*knots[[0, 1, 500, 998, 999]], *make.random.random(15)],
        "b": make.random.random(20),
    }
    cells["c"] = [f"{'Level' if i % 2 else 'LEVEL'} {i * 163}" for i in range(20)]
    return model, pl.DataFrame(cells | {"t": [f"W{i * 111}, w{i}" for i in range(20)]})


def steep(link):
    """Scores that run far past what exp can hold, in both directions."""
    classes = {Logit: ("a", "b"), Softmax: ("a", "b", "c")}.get(type(link), ())
    make = Builder(3 if classes[2:] else 1)
    line = Line(Amount("x", 0.0, 0.0, 1.0), np.arange(1.0, make.outputs + 1))
    rows = pl.DataFrame({"x": [-(10**9), -800, -744, -720, -360, 0, 1, 360, 700, 800, 10**9]})
    return make.model([Column("x", "number")], [line], link, classes), rows


def released(name):
    rows = pl.read_parquet(RELEASED / "rows.parquet")
    return loaded(name), rows


def predicted(model, rows):
    with collect_warnings():
        return model.predict(rows).select("^(prediction|probability_.*)$")


def assert_predicts(found, model, rows):
    """`found` has a sequence for each added column."""
    for wanted in predicted(model, rows):
        if "classes" in model.result and wanted.name == "prediction":
            assert list(found[wanted.name]) == wanted.to_list()
        else:
            values = np.array(found[wanted.name], dtype=float)
            same = np.isclose(values, wanted, rtol=1e-9, atol=1e-9, equal_nan=True)
            assert same.all(), (wanted.name, values, wanted.to_list(), rows.filter(~same).rows())


@pytest.fixture(scope="session")
def models():
    return SimpleNamespace(
        **{
            f.__name__: f
            for f in (Builder, awkward, wide, large, steep, released, predicted, assert_predicts)
        },
    )


@pytest.fixture(scope="session")
def additive():
    rows = pl.read_csv(Path(__file__).parents[3] / "examples" / "penguins.csv", null_values="NA")
    return glassfit.fit(rows, "sex", models=["additive"], validation_size=0.3), rows[::9]


@pytest.fixture
def sql_of(tmp_path):
    def export(model, dialect="sqlite", **options):
        model.export(sql=tmp_path / "model.sql", dialect=dialect, **options)
        return (tmp_path / "model.sql").read_bytes().decode()

    return export


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def quoted(self, name):
        """MySQL takes no name that ends in a space."""
        mark = "`" if self.dialect == "mysql" else '"'
        name = name.rstrip(" \t\r\n") if self.dialect == "mysql" else name
        return mark + name.replace(mark, 2 * mark) + mark

    def load(self, rows, table="data", types=None):
        """In the types that a database would have for them, unless `types` says otherwise."""
        usual = {pl.Float64: "FLOAT8", pl.Int64: "INTEGER", pl.Boolean: "BOOLEAN", pl.Date: "DATE"}
        moment = "DATETIME(6)" if self.dialect == "mysql" else "TIMESTAMP"
        usual |= {pl.String: "TEXT", pl.Datetime: moment}
        kinds = {c.name: usual[c.dtype.base_type()] for c in rows} | (types or {})
        listed = ", ".join(f"{self.quoted(name)} {kind}" for name, kind in kinds.items())
        self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.execute(f"CREATE TABLE {table} ({listed})")
        if self.dialect == "sqlite":
            rows = rows.with_columns(pl.selectors.temporal().cast(pl.String))
        cells = [x for row in rows.rows() for x in row]
        if self.dialect == "mysql":  # which has neither NaN nor infinity
            cells = [None if isinstance(x, float) and not np.isfinite(x) else x for x in cells]
        marks = ", ".join(["%s" if self.dialect in ("postgres", "mysql") else "?"] * rows.width)
        every = ", ".join([f"({marks})"] * rows.height)
        self.connection.execute(f"INSERT INTO {table} VALUES {every}", cells)

    def run(self, sql):
        ran = self.connection.execute(sql)
        cursor = self.connection if self.dialect == "mysql" else ran
        names = [column[0] for column in cursor.description]
        assert len(set(names)) == len(names)
        return dict(zip(names, zip(*cursor.fetchall(), strict=True), strict=True))


@pytest.fixture(params=["sqlite", "duckdb", "postgres", "mysql"])
def database(request):
    if request.param == "postgres":
        server = request.getfixturevalue("postgres")
        server.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        yield Database("postgres", server)
    elif request.param == "mysql":
        with request.getfixturevalue("mariadb").cursor() as cursor:
            for statement in ("DROP DATABASE IF EXISTS main", "CREATE DATABASE main", "USE main"):
                cursor.execute(statement)
            yield Database("mysql", cursor)
    else:
        import duckdb

        offline = {"autoinstall_known_extensions": False, "threads": 1}
        sqlite = request.param == "sqlite"
        connection = sqlite3.connect(":memory:") if sqlite else duckdb.connect(config=offline)
        yield Database(request.param, connection)
        connection.close()


@pytest.fixture(scope="session")
def recalculated(tmp_path_factory, program):
    """Open workbooks in LibreOffice, and give the values that it then shows."""
    import openpyxl

    soffice = program(shutil.which("soffice"), "libreoffice-calc-nogui")
    profile = f"-env:UserInstallation={tmp_path_factory.mktemp('profile').as_uri()}"

    def recalculate(paths):
        out = tmp_path_factory.mktemp("recalculated")
        command = [soffice, profile, "--headless", "--convert-to", "xlsx", "--outdir", out, *paths]
        subprocess.run(command, check=True, capture_output=True, timeout=600)
        return [
            openpyxl.load_workbook(out / path.name, data_only=True, read_only=True)
            for path in paths
        ]

    return recalculate

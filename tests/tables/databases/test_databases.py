"""Each engine is real, and PostgreSQL is the server that the tests start."""

import gc
import logging
import sqlite3
import sys
import traceback
from contextlib import closing
from datetime import datetime
from types import SimpleNamespace
from urllib.parse import quote

import duckdb
import polars as pl
import pytest

import glassfit
from glassfit.core import urls
from glassfit.core.diagnostics import GlassfitError
from glassfit.tables import parts
from glassfit.tables.databases import engine, queries, snapshot
from glassfit.tables.options import ReadOptions
from glassfit.tables.reader import read

PASSWORD = "Zq7x@Kv9w/Jy3m"
PIECES = ("Zq7x", "Kv9w", "Jy3m")
SALES = "CREATE TABLE sales (size FLOAT8, area TEXT, price FLOAT8); INSERT INTO sales VALUES " + (
    ", ".join(f"({i}.5, '{10115 + i % 3}', {2 * i + 40 * (i % 3) + i % 7})" for i in range(120))
)


def sqlite_file(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return str(path)


@pytest.fixture
def server(postgres):
    postgres.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    postgres.execute("DROP ROLE IF EXISTS reader")
    postgres.execute(f"CREATE ROLE reader SUPERUSER LOGIN PASSWORD '{PASSWORD}'")
    host, secret = f"127.0.0.1:{postgres.info.port}", quote(PASSWORD, safe="")
    url = f"postgresql://reader:{secret}@{host}/postgres"
    return SimpleNamespace(run=postgres.execute, host=host, secret=secret, url=url)


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def made(request, tmp_path):
    """Run a script in a new database, and give the source that names it."""

    def make(script):
        if request.param == "postgres":
            server = request.getfixturevalue("server")
            server.run(script)
            return server.url
        path = tmp_path / "shop #1.db"
        if request.param == "sqlite":
            return sqlite_file(path, script)
        with duckdb.connect(path) as connection:
            connection.execute(script)
        return str(path)

    make.engine = request.param
    return make


@pytest.fixture
def in_small_parts(monkeypatch):
    monkeypatch.setattr(parts, "LARGE_BYTES", 200)
    monkeypatch.setattr(snapshot, "PART_BYTES", 200)
    monkeypatch.setattr(engine, "BATCH_CELLS", 30)


def test_one_table_needs_no_query_and_several_are_listed(made):
    source = made(f"{SALES}; CREATE VIEW dear AS SELECT * FROM sales WHERE price > 100")
    assert read(source).frame.shape == (120, 3)
    made('CREATE TABLE "order" (x INT); CREATE TABLE "Odd ""one""" (x INT)')
    with pytest.raises(GlassfitError, match="several tables") as error:
        read(source)
    listed = queries.queries_of(source)
    assert set(listed) == {"sales", "dear", '"order"', '"Odd ""one"""'}
    assert all(name in str(error.value) for name in listed)
    with pytest.raises(GlassfitError, match=r"result of .*query.* has no rows"):
        read(source, ReadOptions(query=listed['"Odd ""one"""']))
    twice = read(source, ReadOptions(query="SELECT size, size FROM sales WHERE size < 2; -- two"))
    assert twice.frame.to_dict(as_series=False) == {"size": [0.5, 1.5], "size_2": [0.5, 1.5]}


def test_declared_types_are_kept(made):
    rows = [
        "('10115', '1.10', 1.234, TRUE, '2021-03-04', '2021-03-04 05:06:07.5', NULL)",
        "('01067', '1.1', 2.500, FALSE, '1969-12-31', NULL, NULL)",
    ]
    source = made(
        "CREATE TABLE t (area TEXT, version VARCHAR(9), cost DECIMAL(9, 3), open BOOLEAN, day DATE,"
        f" seen TIMESTAMP, unused INT); INSERT INTO t VALUES {', '.join(rows * 3)}"
    )
    table = read(source, ReadOptions(query="SELECT * FROM t"))
    assert table.frame.head(2).to_dict(as_series=False) == {
        "area": ["10115", "01067"],
        "version": ["1.10", "1.1"],
        "cost": [1.234, 2.5],
        "open": ["true", "false"],
        "day": [datetime(2021, 3, 4), datetime(1969, 12, 31)],
        "seen": [datetime(2021, 3, 4, 5, 6, 7, 500_000), None],
        "unused": [None, None],
    }


def test_digits_in_text_are_codes_unless_asked_for_as_numbers(made):
    source = made(SALES)
    table = read(source)
    assert table.columns["area"].levels == ("10115", "10116", "10117")
    assert [finding.code for finding in table.findings] == ["numbers_as_codes"]
    assert read(source, ReadOptions(kinds={"area": "number"})).frame["area"][0] == 10115


@pytest.mark.parametrize("made", ["duckdb", "postgres"], indirect=True)
def test_zones_intervals_and_rarer_types(made):
    source = made(
        "CREATE TYPE grade AS ENUM ('1', '2'); CREATE TABLE t (seen TIMESTAMPTZ, took INTERVAL,"
        " account_no DECIMAL(30, 0), grade grade, list INT[], ends DATE, key UUID);"
        "INSERT INTO t VALUES ('2021-01-01 12:00+02', '1 day 90 seconds', 123456789012345678901,"
        " '2', ARRAY[1], 'infinity', 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'),"
        " (NULL, NULL, 123456789012345678902, '1', NULL, '2020-01-01', NULL)"
    )
    table = read(source)
    row = table.frame.row(0, named=True)
    assert row.pop("list") in ("[1]", "{1}")
    assert row == {
        "seen": datetime(2021, 1, 1, 10),
        "took": 86_490,
        "account_no": "123456789012345678901",
        "grade": "2",
        "ends": None,
        "key": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    }
    assert table.columns["seen"].clock == "utc"


def test_sqlite_cells_of_any_type(tmp_path, in_small_parts):
    moments = ["'2021-03-04 12:00:00'", 1614859200, 1614859200000, 2459278.0]
    amounts = [*range(17), "NULL", 1.234, "'oops'"]
    rows = ", ".join(f"({x}, {moments[i % 4]})" for i, x in enumerate(amounts))
    script = f"CREATE TABLE t (x INTEGER, seen DATETIME); INSERT INTO t VALUES {rows}"
    table = read(source := sqlite_file(tmp_path / "a.db", script))
    assert table.frame["x"].to_list() == [*range(17), None, 1.234, None]
    assert set(table.frame["seen"]) == {datetime(2021, 3, 4, 12)}
    assert '"oops" in row 20' in table.findings[0].message
    later = list(parts.read_parts(source, list(table.columns.values())))
    assert len(later) > 1
    assert len({str(part.cells.schema) for part in later}) == 1
    assert pl.concat(part.frame for part in later).equals(table.frame)


def test_a_csv_file_that_was_loaded_as_text_is_read_as_that_file(tmp_path):
    script = "CREATE TABLE t (x TEXT, n TEXT); INSERT INTO t VALUES ('1.5', '7'), ('2.25', '9')"
    assert read(sqlite_file(tmp_path / "a.db", script)).frame.rows() == [(1.5, 7), (2.25, 9)]


def test_a_query_that_writes_is_refused(made, tmp_path):
    source = made(SALES)
    writes = [
        *("DELETE FROM sales RETURNING *", "DROP TABLE sales", "UPDATE sales SET price = 0"),
        "SELECT 1; COMMIT; DELETE FROM sales",
        "WITH gone AS (DELETE FROM sales RETURNING *) SELECT * FROM gone",
        *(f"VACUUM INTO '{tmp_path}/copy'", f"COPY sales TO '{tmp_path}/copy'"),
        f"ATTACH '{tmp_path}/other' AS other",
    ]
    if made.engine == "postgres":
        made("CREATE FUNCTION purge() RETURNS INT AS 'DELETE FROM sales; SELECT 1' LANGUAGE SQL")
        writes.append("SELECT purge()")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for query in writes:
        with pytest.raises(GlassfitError, match="Cannot run"):
            read(source, ReadOptions(query=query))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    assert read(source).frame["price"].sum() > 10_000


def test_a_large_result_is_fetched_once_and_read_in_parts(made, in_small_parts, monkeypatch):
    source, runs, batches = made(SALES), [], queries.batches
    whole = read(source)
    held = parts.fetched(source, ReadOptions())
    later, files = list(parts.read_parts(held, list(whole.columns.values()))), held.files
    assert max(part.frame.height for part in later) <= 40
    assert pl.concat(part.frame for part in later).equals(whole.frame)
    assert pl.concat(part.lines for part in later).to_list() == list(range(1, 121))
    del held
    gc.collect()
    assert not files[0].parent.exists()
    monkeypatch.setattr(queries, "batches", lambda *given: runs.append(1) or batches(*given))
    model = glassfit.fit(source, "price", models=["linear"])
    assert len(runs) == 1
    assert {column.name: column.kind for column in model.features}["area"] == "category"


def test_the_query_is_for_whichever_table_is_a_database(tmp_path):
    source, file = sqlite_file(tmp_path / "a.db", SALES), tmp_path / "a.csv"
    read(source).frame.tail(50).write_csv(file)
    options = {"models": ["linear"], "query": "SELECT * FROM sales LIMIT 70"}
    for train, test, rows in [(source, file, 70), (file, f"sqlite:///{source}", 50)]:
        report = glassfit.fit(train, "price", test=test, **options)._fitted.report
        assert report.rows == rows
        assert "--query 'SELECT * FROM sales LIMIT 70'" in report.command
    for call in (glassfit.read_table, glassfit.inspect):
        with pytest.raises(GlassfitError, match="is for a SQLite or DuckDB file"):
            call(file, query="SELECT 1")


def test_a_damaged_file_and_a_missing_driver(tmp_path, monkeypatch):
    path = tmp_path / "a.db"
    sqlite_file(path, SALES)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(GlassfitError, match=r"Cannot read .*malformed"):
        read(path)
    duckdb.connect(path := tmp_path / "b.db").close()
    with pytest.raises(GlassfitError, match="has no tables"):
        read(path)
    monkeypatch.setitem(sys.modules, "duckdb", None)
    with pytest.raises(GlassfitError, match=r'pip install "glassfit\[databases\]"'):
        read(path)


def assert_no_password(text):
    assert not [piece for piece in PIECES if piece in text]


@pytest.mark.parametrize("in_parameters", [False, True])
def test_no_file_or_message_has_the_password(server, cli, tmp_path, monkeypatch, in_parameters):
    monkeypatch.chdir(tmp_path)
    server.run(SALES)
    server.run(
        "CREATE TABLE days AS SELECT DATE '2020-01-01' + n AS day, n % 7 + n AS sold"
        " FROM generate_series(1, 40) n"
    )
    url = server.url
    if in_parameters:
        url = f"postgres://{server.host}/postgres?user=reader&password={server.secret}"
    query = ["--query", "SELECT * FROM sales WHERE area <> 'Kv9w'"]
    for status, *command in [
        (0, "fit", url, "--target", "price", "--models", "additive", "--test", url, *query),
        (0, "predict", "postgres.glassfit", url, *query),
        (0, "evaluate", "postgres.glassfit", url, "--json", *query),
        (0, "export", "postgres.glassfit", "--sql", "a.sql"),
        (0, "evaluate", "postgres.glassfit", url, "--by", "area", "--report", "by.html", *query),
        (0, "compare", "postgres.glassfit", url, "--against", "size", *query),
        (0, "predict", "postgres.glassfit", url, "--out", "predicted.xlsx", *query),
        (0, "lesson", "neighbors", url, "--target", "price", "--query", "TABLE sales"),
        (0, "edit", "postgres.glassfit", url, "--why=x", "--drop=area", "--out=b.glassfit", *query),
        (0, "inspect", url, *query),
        (0, "regress", url, "price ~ size", *query),
        (0, "cluster", url, *query),
        (0, "density", url, *query),
        (0, "forecast", url, "--time=day", "--target=sold", "--horizon=2", "--query=TABLE days"),
        (2, "fit", url, *query),
        (2, "fit", url, "--target", "absent", *query),
        (2, "inspect", url),
        (2, "inspect", url, url),
        (2, "predict", url, "postgres.glassfit"),
        (2, "predict", "postgres.glassfit", url, "--set", "size=1"),
    ]:
        ran = cli(*command)
        assert ran.code == status, ran
        assert_no_password(ran.out + ran.err)
    assert {"postgres.html", "postgres-regress.glassfit"} <= {p.name for p in tmp_path.iterdir()}
    for path in tmp_path.iterdir():
        assert_no_password(path.name + path.read_bytes().decode("latin-1"))


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("postgresql://reader:Zq7x@{host}/postgres", "password authentication failed"),
        ("postgresql://reader:{secret}@{host}/absent", '"absent" does not exist'),
        ("postgresql://reader:Zq7x%zz@{host}/postgres", "not well formed"),
        ("postgresql://{host}/postgres?pasword=Zq7x", "not well formed"),
        ("postgresql://{host}/postgres?password=Zq7x&Kv9w", "not well formed"),
    ],
)
def test_no_error_or_log_has_the_password(server, caplog, url, said):
    caplog.set_level(logging.DEBUG, "psycopg")
    with pytest.raises(GlassfitError, match=said) as error:
        glassfit.read_table(url.format(**vars(server)))
    assert_no_password("".join(traceback.format_exception(error.value)) + caplog.text)


def test_a_password_that_the_server_quotes_is_hidden(server):
    with pytest.raises(GlassfitError, match=r'integer: "\*\*\*"'):
        glassfit.read_table(server.url, query=f"SELECT '{PASSWORD}'::int")


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://reader:Zq7x@Kv9w@127.0.0.1/db",
        "postgresql://reader:12/Zq7x@127.0.0.1/db",
        "postgresql://reader:Zq7x/db",
        "postgresql://127.0.0.1?password=Zq7x@Kv9w",
        "postgresql://127.0.0.1/db;password=Zq7x",
        "postgresql:/reader:Zq7x@127.0.0.1/db",
        "jdbc:postgresql://127.0.0.1/db?password=Zq7x",
        "mysql://reader:Zq7x@127.0.0.1/db",
        "host=127.0.0.1 password=Zq7x",
        "reader:Zq7x@127.0.0.1/db",
    ],
)
def test_an_address_with_two_readings_is_neither_tried_nor_quoted(address):
    assert urls.postgres_url(address) is None
    with pytest.raises(GlassfitError, match="postgresql://") as error:
        glassfit.read_table(address)
    assert_no_password(str(error.value) + urls.database_name(address))

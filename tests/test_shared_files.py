"""A shared file holds a model, not people: marked cells are planted, and every output searched."""

import html
import re
import zipfile
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glassfit
from glassfit.core.diagnostics import collect_warnings
from glassfit.core.disclosure import round_range, unquoted
from glassfit.core.storage import container

MARK = "zqx"  # in every cell, title and folder that no file may hold
ROWS = 240
HIGHEST, WILD = 987.654321, 7654321.125  # a target, and a cell that is left out


def planted(**more):
    rng = np.random.default_rng(0)
    size, city = rng.uniform(0, 100, ROWS).round(3), rng.choice(["Rome", "Oslo", "Lima"], ROWS)
    fine, car = rng.random((2, ROWS)) < 0.5
    y = 5 * size + 120 * (city == "Rome") + 90 * fine + 90 * car + rng.normal(0, 30, ROWS)
    y[y.argmax()] = HIGHEST
    every = range(ROWS)

    def among(cells, others):
        return pl.Series(cells, dtype=pl.String).scatter(list(others), list(others.values()))

    sizes = {3: f"ask {MARK}a", 9: f'"{MARK}b" said {MARK}c', 15: str(WILD), 21: f"12 {MARK}"}
    rare = {20 * i + j: f"{MARK} town {i}" for i in range(1, 5) for j in range(i)}
    uses = ["bus;car" if one else "bus;tram" for one in car]
    days = [f"{datetime(2020, 1, 1) + timedelta(days=i):%Y-%m-%d}" for i in every]
    columns = {
        "size": among(size.astype(str), sizes),
        "city": among(city, rare | {110: f"{MARK.upper()} TOWN 2"}),
        "note": [f"{'fine' if fine[i] else 'poor'} flat of {i // 4:02}{MARK}" for i in every],
        "remark": [
            f"call {i:03}{MARK} at home today" if i % 3 == 0 else "no remarks" for i in every
        ],
        "uses": among(uses, {7: f"bus;{MARK}boat", 8: f"car;{MARK}boat"}),
        "day": among(days, {5: f"{MARK} knows"}),
        "email": [f"{MARK}{i}@example.org" for i in rng.permutation(ROWS) // 4],
        "branch": [f"{MARK}{i}" for i in rng.permutation(ROWS) // 8],
        "id": [f"{MARK}-{i:04}" for i in every],
        "floor": among(rng.integers(1, 999, ROWS).astype(str), {2: f"ask {MARK} 555-0199"}),
        "y": y.round(6),
        "sold": np.where(y > np.median(y), "yes", "no"),
    }
    return pl.DataFrame(columns | more)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp(MARK) / "flats.csv"
    path.write_text(f"Flats of {MARK}\n\n{planted().write_csv()}\nSource: the files of {MARK}\n")
    return path


def contents(path):
    if not zipfile.is_zipfile(path):
        return path.read_bytes()
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def written(found, folder):
    """Every file that can be shared, by name."""
    found.report(folder / "report.html")
    with collect_warnings():
        if hasattr(found, "save"):
            found.save(folder / "model.glassfit")
        if isinstance(found, glassfit.Model) and found.result.get("readable", True):
            found.export(sql=folder / "model.sql")
            found.export(excel=folder / "model.xlsx")
            found.export(onnx=folder / "model.onnx")
    return {path.name: contents(path) for path in folder.iterdir()}


def leaks(files, marks=(MARK, str(HIGHEST)[:7], str(WILD)[:6], "7,654,3", "555-0199")):
    pattern = re.compile(b"(?is)" + "|".join(map(re.escape, marks)).encode())
    return {
        name: data[max(found.start() - 60, 0) : found.end() + 20]
        for name, data in files.items()
        if (found := pattern.search(re.sub(rb"base64,[\w+/=]+", b"", data)))
    }


def numbers_in(path):
    with container.opened(path) as model:
        return np.concatenate([array.ravel() for array in model.arrays.values()])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"models": "additive", "target": "sold", "group": "email"},
        {"models": "linear", "group": "branch"},
        {"models": "lasso", "time": "day"},
        {"models": "spline", "target": "sold"},
        {"models": "mlp"},
        {"models": "baseline"},
        {"models": "blend,linear,additive", "prefer": "best"},
    ],
    ids=str,
)
def test_no_file_of_a_fit_holds_a_planted_cell(table, tmp_path, options):
    options = {"target": "y", "validation_size": 0.3} | options
    other = "sold" if options["target"] == "y" else "y"
    model = glassfit.fit(table, drop=["floor", "branch", other], **options)
    assert leaks(written(model, tmp_path)) == {}
    stored = numbers_in(tmp_path / "model.glassfit")
    assert not np.isin([WILD, *planted()["y"]], stored).any()


def test_nor_does_a_file_of_regress(table, tmp_path):
    model = glassfit.regress(table, "y ~ log(size + 1) + day", cluster="email")
    files = written(model, tmp_path)
    assert leaks(files, [MARK, str(HIGHEST)[:7], "555-0199"]) == {}
    assert not np.isin(planted()["y"], numbers_in(tmp_path / "model.glassfit")).any()


def test_nor_does_a_test_table_or_the_name_of_a_folder(table, tmp_path):
    held_out = table.with_name("held-out.csv")
    model = glassfit.fit(
        table, "y", features="size", models="linear", test=table, out_of_fold=held_out
    )
    files = written(model, tmp_path)
    assert leaks(files) == {}
    assert b"glassfit fit flats.csv --target y" in files["report.html"]


def test_whoever_makes_a_fit_sees_the_cells_and_its_files_give_their_rows(table, tmp_path):
    model = glassfit.fit(table, "y", drop="floor,sold,id,note", models="linear")
    told = {(one.code, *one.columns): one.message for one in model.findings}
    assert f'"ask {MARK}a" in row 7' in told["bad_cells", "size"]
    assert "555-0199" in told["bad_cells", "floor"]
    report = html.unescape(written(model, tmp_path)["report.html"].decode())
    kept = {
        (one.code, *one.columns): one.message
        for one in glassfit.load(tmp_path / "model.glassfit").findings
    }
    assert "a cell in row 7" in kept["bad_cells", "size"]
    assert kept["bad_cells", "size"] in report
    assert kept["wild_cell", "size"].startswith('Left out row 19: "size" is far from')
    assert ("bad_cells", "floor") not in kept


def test_a_common_level_of_a_column_without_a_term_is_not_kept(tmp_path):
    model = glassfit.fit(planted(), "y", features="size,branch", models="additive")
    assert [term["columns"] for term in model.explanation["terms"]] == [["size"]]
    assert leaks(written(model, tmp_path)) == {}


def test_a_withheld_level_is_predicted_as_others_are_and_its_caution_is_true():
    model = glassfit.fit(planted(), "y", features="size,city", models="linear")
    with pytest.warns(glassfit.GlassfitWarning, match="rare or not seen in training"):
        rows = model.predict({"size": [50] * 3, "city": [f"{MARK} town 3", "Bern", "Rome"]})
    assert rows["prediction"][0] == rows["prediction"][1]
    assert rows["caution"][0] == f'city "{MARK} town 3" was rare or not seen in training'
    assert rows["caution"][2] == ""


@pytest.mark.parametrize("family", ["linear", "additive"])
def test_a_rare_level_with_clear_evidence_keeps_its_own_value(family):
    rng = np.random.default_rng(0)
    kind = np.array(["wholesale"] * 4 + [f"{MARK}{i // 3}" for i in range(30)] + ["retail"] * 266)
    y = rng.normal(300, 20, 300) + 400 * (kind == "wholesale")
    model = glassfit.fit({"kind": kind, "y": y}, "y", models=family, wild="keep")
    row = model.predict({"kind": "wholesale"})
    assert (row["prediction"].item(), row["caution"].item()) == (pytest.approx(700, rel=0.1), "")


def test_the_groups_of_a_small_table_keep_their_values():
    x, shift = np.arange(12.0) * 10, np.tile([-5, 0, 5], 4)
    rows = pl.DataFrame({"x": x, "group": list("abc") * 4, "y": x + shift + np.sin(x) / 10})
    predicted = glassfit.fit(rows, "y", models="linear").predict(rows)
    assert predicted["prediction"].to_numpy() == pytest.approx(x + shift, abs=0.2)
    assert set(predicted["caution"]) == {""}


def test_the_examples_in_a_report_are_made_up(tmp_path):
    rows = planted(size=np.random.default_rng(1).uniform(1000, 2000, ROWS).round() + 0.5)
    model = glassfit.fit(
        rows.with_columns(y=pl.col("y") + pl.col("size")),
        "y",
        features="size,city",
        models="linear",
    )
    report = written(model, tmp_path)["report.html"].decode()
    sizes = {float(size.replace(",", "")) for size in re.findall(r"size is ([\d,]+\.?\d*)", report)}
    assert len(sizes) == 3
    assert not sizes & set(rows["size"])
    assert "made-up rows" in report
    assert "it was" not in "".join(re.findall("Predicted y.*", report))


@given(st.lists(st.text(alphabet='ab" ,.:', max_size=8), min_size=1, max_size=3))
def test_a_cell_is_withheld_whatever_punctuation_it_has(halves):
    cells = ", ".join(f'"{MARK}{text}{MARK}" in row 4' for text in halves)
    told = unquoted(f'"size" has {cells}. Give --kind "size=number".', {"size"})
    assert MARK not in told
    assert told.startswith('"size" has ')


@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2).map(sorted))
def test_a_round_range_holds_the_range_and_is_little_wider(ends):
    low, high = round_range(*ends)
    slack = 1e-6 * (ends[1] - ends[0] or abs(ends[1])) + 1e-14 * max(map(abs, ends))
    assert low - slack <= ends[0]
    assert ends[1] <= high + slack
    assert high - low <= 1.2 * (ends[1] - ends[0] or abs(ends[1])) + 2 * slack


@pytest.mark.parametrize("method", ["kmeans", "mixture"])
def test_no_file_of_clusters_holds_a_planted_cell(table, tmp_path, method):
    found = glassfit.cluster(table, clusters=2, method=method, drop="size,floor,branch,y")
    assert leaks(written(found, tmp_path)) == {}
    with collect_warnings():
        again = glassfit.load(tmp_path / "model.glassfit").predict(table)
    assert again["cluster"].equals(found.rows["cluster"])
    assert "city has a level that was rare or not seen" in again["caution"][20]


def test_a_density_report_names_no_rare_level_and_its_save_says_what_it_holds(table, tmp_path):
    found = glassfit.density(table, features="city,sold")
    assert MARK in found.summary()
    found.report(tmp_path / "report.html")
    assert leaks({"report": contents(tmp_path / "report.html")}) == {}
    with pytest.warns(glassfit.GlassfitWarning, match="holds the rows"):
        found.save(tmp_path / "model.glassfit")


def test_a_forecast_report_holds_nothing_but_its_series(table, tmp_path):
    found = glassfit.forecast(table, "y", "day", 3)
    assert leaks(written(found, tmp_path), [MARK, "555-0199"]) == {}


@pytest.mark.parametrize("kind", [glassfit.AdditiveRegressor, glassfit.AdditiveClassifier])
def test_nor_does_an_estimator_hold_a_planted_cell(tmp_path, kind):
    rows = planted()
    y = rows["y" if kind is glassfit.AdditiveRegressor else "sold"]
    glassfit.save(
        kind().fit(rows["city", "note", "remark", "uses", "email", "branch", "id"], y),
        tmp_path / "model",
    )
    assert leaks({"model": contents(tmp_path / "model")}) == {}


def test_a_column_of_people_is_used_by_no_command_unless_it_is_named(tmp_path):
    rows = planted()["y", "sold", "branch"].rename({"branch": "customer_name"})
    for found in (glassfit.regress(rows, "y ~ ."), glassfit.cluster(rows), glassfit.density(rows)):
        assert leaks(written(found, tmp_path), [MARK]) == {}
    named = glassfit.cluster(rows, features="y,customer_name")
    assert named.result["features"] == ["y", "customer_name"]


def test_a_cluster_of_one_row_is_not_described_in_the_report(tmp_path):
    rows = pl.DataFrame({"x": [*np.sin(np.arange(99)), 4321.0], "z": [*range(99), 8765]})
    found = glassfit.cluster(rows, clusters=2, method="kmeans")
    assert "4,321" in found.summary()
    with pytest.warns(glassfit.GlassfitWarning, match="a cluster of under 5 rows"):
        found.save(tmp_path / "model.glassfit")
    assert leaks({"report": written(found, tmp_path)["report.html"]}, ["4,321", "8,765"]) == {}


@pytest.mark.filterwarnings("always:.* holds the rows")
def test_a_model_of_neighbours_says_that_it_holds_the_rows(cli, table):
    run = cli("fit", table, "--target", "y", "--features", "size", "--models", "knn", "--json")
    assert "holds_rows" in [finding["code"] for finding in run.json["findings"]]
    assert "holds_rows" in [finding.code for finding in glassfit.load("flats.glassfit").findings]

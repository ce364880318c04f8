from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

both = pytest.mark.parametrize("command", ["cluster", "density"])


@pytest.fixture
def penguins(examples):
    return examples / "penguins.csv"


def test_cluster_finds_the_penguins_species(cli, penguins):
    run = cli("cluster", penguins)
    assert "There are 3 clusters" in run.out
    assert "species = Gentoo" in run.out
    assert Path("penguins-clusters.html").exists()
    written = pl.read_csv("penguins-clusters.csv", infer_schema=False)
    assert written.drop("cluster").equals(pl.read_csv(penguins, infer_schema=False))
    assert adjusted_rand_score(written["species"], written["cluster"]) > 0.9


def test_measurements_alone_set_the_gentoos_apart(cli, penguins):
    result = cli("cluster", penguins, "--drop", "species, island,sex,year", "--json").json
    gentoos = next(profile for profile in result["profiles"] if profile["rows"] == 123)
    assert result["clear"]
    assert gentoos["marks"][0]["column"] == "flipper_length_mm"


def test_density_names_rows_as_the_file_numbers_them(cli):
    Path("t.csv").write_text("x\n" + "".join(f"{v}\n" for v in [1.5, 1.2, 1.4, 90, 1.1, 1.3, 1.7]))
    result = cli("density", "t.csv", "--out", "o.parquet", "--no-report", "--json").json
    assert (result["unusual"][0]["index"], result["unusual"][0]["row"]) == (3, 5)
    assert pl.read_parquet("o.parquet")["log_density"].arg_min() == 3
    assert not list(Path().glob("*.html"))


@both
def test_a_clash_of_names_is_refused_until_there_is_a_prefix(cli, command):
    Path("t.csv").write_text("cluster,log_density\n1.5,2\n2.5,7\n4,3\n")
    refused = cli(command, "t.csv", "--out", "o.csv")
    assert (refused.code, "--prefix" in refused.err, Path("o.csv").exists()) == (2, True, False)
    assert cli(command, "t.csv", "--out", "o.csv", "--prefix", "new_").code == 0
    assert pl.read_csv("o.csv").columns[-1].startswith("new_")


@both
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "t.csv"], "is an input"),
        (["--out", "o.txt"], ".csv"),
        (["--features", "size"], 'no column "size"'),
        (["--features", "x", "--drop", "y"], "not both"),
        (["--report", "r.html", "--no-report"], "not both"),
        (["--drop", "x,y"], "no column to learn from"),
        (["--seed", "-1"], "--seed"),
    ],
)
def test_bad_requests_are_refused(cli, command, flags, message):
    Path("t.csv").write_text("x,y\n1.5,2\n2.5,7\n4,3\n")
    run = cli(command, "t.csv", *flags)
    assert (run.code, run.out) == (2, "")
    assert message in run.err


def awkward_tables():
    random = np.random.default_rng(0)
    days = np.datetime64("2024-01-01") + np.r_[0:30, 400:430]
    x = random.normal(size=60) + np.repeat([0, 12], 30)
    return {
        "three rows": {"x": [1.5, 2.5, 9.0], "y": [3.5, 1.0, 2.0]},
        "dates": {"day": days, "x": x},
        "only a date": {"day": days},
        "only categories": {"a": list("ab") * 30, "b": list("xyz") * 20},
        "a ticked box": {"tick": ["x", None] * 30, "x": x},
        "blank in one cluster": {"x": x, "y": [*x[:30], *[None] * 30], "z": -x},
        "nearly constant": {"x": [0.0] * 58 + [1.5, 2.5], "y": x},
        "huge and tiny": {"x": x * 1e200, "y": x[::-1] * 1e-200, "z": 1.75e12 + x},
    }


@both
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", awkward_tables())
def test_awkward_tables_get_a_value_in_every_row(cli, command, name):
    table = pl.DataFrame(awkward_tables()[name])
    table.write_parquet("t.parquet")
    assert cli(command, "t.parquet", "--out", "o.parquet", "--json").json["rows"] == table.height
    assert np.isfinite(pl.read_parquet("o.parquet")[:, -1].to_numpy()).all()


@pytest.mark.parametrize(("command", "flags"), [("cluster", []), ("density", ["--denoise", 0.5])])
def test_pages_draw_fit_a_phone_and_keep_text_as_text(cli, open_page, penguins, command, flags):
    name = "<b>bill</b>"
    Path("t.csv").write_text(penguins.read_text().replace("bill_length_mm", name))
    assert cli(command, "t.csv", "--report", "r.html", *flags).code == 0
    page = open_page("r.html", width=390)
    page.wait_for_selector(".plot .points > circle")
    assert name in page.inner_text("body")
    assert page.locator("b", has_text="bill").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit

FAR = np.arange(90) >= 60
X, Y = np.random.default_rng(0).normal(size=(2, 90)) + 10 * FAR
TABLE = pl.DataFrame({"x": [None, *X[1:]], "y": Y, "kind": np.where(FAR, "far", "near")})


@pytest.mark.parametrize("method", ["auto", "gaps", "kmeans", "mixture"])
def test_saved_clusters_place_old_rows_as_before_and_new_rows_with_them(method, tmp_path):
    found = glassfit.cluster(TABLE, method=method)
    glassfit.save(found, tmp_path / "model")
    model = glassfit.load(tmp_path / "model")
    assert model.predict(TABLE)["cluster"].equals(found.rows["cluster"])
    new = {"kind": ["far", "near", "odd"], "y": [9.5, 0.1, 1e300], "x": [10.2, None, 3.0]}
    with pytest.warns(glassfit.GlassfitWarning, match="not seen"):
        added = model.predict(new)
    assert added["cluster"][:2].to_list() == [2, 1]
    assert added["probability"][:2].min() > 0.99
    assert added["probability"].is_between(0.5, 1).all()
    assert added["caution"].to_list() == [
        "",
        "x is missing",
        "y is outside the training range; kind has a level that was not seen in training",
    ]


@pytest.mark.filterwarnings("always:.* holds the rows")
def test_a_saved_density_scores_old_rows_as_before_and_says_why_new_ones_are_odd(cli):
    TABLE.write_csv("old.csv")
    assert cli("density", "old.csv", "--save", "m.glassfit", "--no-report", "--json").json["model"]
    assert cli("predict", "m.glassfit", "old.csv", "--out", "again.csv").code == 0
    before, after = (pl.read_csv(name)["log_density"] for name in ("old-density.csv", "again.csv"))
    assert_allclose(after, before, rtol=1e-12)
    Path("new.csv").write_text("x,y,kind\n0,0,near\n0,1e300,near\n0,10,\n0,0,mars\n,,far\n")
    assert cli("predict", "m.glassfit", "new.csv", "--out", "o.csv").code == 0
    added = pl.read_csv("o.csv")
    assert (added["unusualness"] > 0.95).to_list() == [False, True, True, True, False]
    assert added["log_density"][3] == pytest.approx(
        added["log_density"][0] - np.log(9 * 90), abs=0.01
    )
    assert added["reason"][1].startswith("y = 1e+300 is unusually high")
    assert all(part in added["reason"][2] for part in ("x = 0", "y = 10", "unusual with"))
    assert added["reason"][3].startswith("kind = mars was not seen before")
    assert added["reason"].is_null().to_list() == [True, False, False, False, True]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("predict m.glassfit --set x=1", 'no columns "y" and "kind"'),
        ("predict m.glassfit t.csv --interval 0.9", "glassfit fit"),
        ("explain m.glassfit", "only predict"),
        ("density t.csv --save t.csv", "is an input"),
    ],
)
def test_what_a_saved_density_cannot_do_is_refused(cli, arguments, message):
    TABLE.write_csv("t.csv")
    with pytest.warns(glassfit.GlassfitWarning, match="m.glassfit holds the rows"):
        glassfit.density(TABLE).save("m.glassfit")
    run = cli(*arguments.split())
    assert (run.code, run.out) == (2, "")
    assert message in run.err

"""`--bins`, and cards that are read as a person would read them: band by band, from the file."""

import sqlite3
from itertools import combinations, pairwise

import numpy as np
import onnxruntime
import openpyxl
import polars as pl
import pytest

import glassfit
from glassfit import GlassfitError
from glassfit.learners.additive import banding


@pytest.fixture(scope="module")
def loans(examples):
    rows = pl.read_csv(examples / "loans.csv")
    place = pl.int_range(pl.len())
    coded = pl.when((place % 9 == 0) & (pl.col("default") == "yes") | (place % 40 == 0)).then(-999)
    debt = coded.when(place % 50 == 1).then(None).otherwise("debt_percent")
    return rows.with_columns(debt_percent=debt)


@pytest.fixture(scope="module")
def card(loans):
    return glassfit.fit(loans, "default", bins=4, max_terms=8, decreasing="income", folds=2)


def holds(band, cell):
    if cell is None:
        return "(missing)" in band
    if isinstance(cell, str) or cell == -999 or band[0] == "(" or band == "-999":
        return str(cell) in band.split(", ")
    low, _, high = band.removeprefix(">= ").partition("< ")
    return float(low.removesuffix(" to ") or "-inf") <= cell < float(high or "inf")


def looked_up(table, rows, column):
    """Rows × characteristics. Exactly one band must hold each cell."""
    found = []
    for (name,), bands in table.group_by("characteristic"):
        own = list(bands.select("band", column).rows())
        found.append([[value for band, value in own if holds(band, cell)] for cell in rows[name]])
    return np.array(found).squeeze(axis=2).T


def test_points_are_the_sum_of_the_card_and_follow_the_scale(card, loans, tmp_path):
    scale = {"base_points": 500, "base_odds": 20, "pdo": 40}
    card.export(scorecard=tmp_path / "card.csv", **scale)
    table, scored = pl.read_csv(tmp_path / "card.csv"), card.predict(loans, points=True, **scale)
    assert table.columns == ["characteristic", "band", "rows", "points"]
    points = looked_up(table, loans, "points")
    assert points.sum(axis=1).tolist() == scored["points"].to_list()
    odds = (scored["probability_no"] / scored["probability_yes"]).to_numpy()
    misses = points.sum(axis=1) - (500 + 40 * np.log2(odds / 20))
    assert np.abs(misses).max() <= points.shape[1] / 2 + 0.5
    assert abs(misses.mean()) <= 0.5
    for name, band, rows, _ in table.rows():
        assert rows == sum(holds(band, cell) for cell in loans[name])
    assert {"-999", "(missing)"} <= set(table.filter(characteristic="debt_percent")["band"])


def test_bands_are_few_round_full_and_monotone(card, loans):
    terms = {
        t["columns"][0]: t
        for t in card.explanation["terms"]
        if "code" not in str(t.get("levels")) and t["kind"] == "steps"
    }
    assert len(terms) >= 4
    for term in terms.values():
        assert len(term["values"]) <= 4
        assert min(term["shares"]) >= 0.02
        assert all(cut == float(f"{cut:.2g}") for cut in term["cuts"])
    assert (np.diff(terms["income"]["values"]) < 0).all()
    assert all(len(term["columns"]) == 1 for term in card.explanation["terms"])
    assert all(len(set(term["values"])) <= 4 for term in card.explanation["terms"])


def test_true_steps_and_groups_are_found():
    random = np.random.default_rng(0)
    x, level = random.uniform(0, 100, 3000), random.choice(list("abcdef"), 3000)
    y = 2.0 * (x >= 37) - (x >= 80) + np.isin(level, list("ace")) + random.normal(0, 0.3, 3000)
    terms = glassfit.AdditiveRegressor(bins=3).fit(pl.DataFrame({"x": x, "l": level}), y).terms_
    assert terms["x"]["cuts"] == [37, 80]
    assert np.diff(terms["x"]["values"]) == pytest.approx([2, -1], abs=0.05)
    assert terms["l"]["values"] == pytest.approx([0.5, -0.5] * 3, abs=0.05)


@pytest.mark.parametrize("seed", range(10))
def test_no_other_cuts_gain_more(seed):
    random = np.random.default_rng(seed)
    means, mass, rows = (
        random.normal(size=(9, 1)),
        random.uniform(1, 5, 9),
        random.integers(1, 6, 9),
    )

    def gain(starts):
        bands = [slice(*ends) for ends in pairwise([0, *starts, 9])]
        if min(rows[band].sum() for band in bands) < 5:
            return -np.inf
        squares = sum((mass[b] @ means[b, 0]) ** 2 / mass[b].sum() for b in bands)
        return squares / 2 - banding.BAND_PRICE * len(starts)

    best = max(gain(starts) for n in range(4) for starts in combinations(range(1, 9), n))
    assert gain(banding.partition(means, mass, rows, np.zeros(8), 4, 5)) == pytest.approx(best)


def test_exports_of_an_edited_card_predict_alike_and_have_its_log(card, loans, tmp_path):
    edited = card.edit(loans, why="=policy\n--x", drop="purpose", effect="income=(missing):0.25")
    files = {"sql": "m.sql", "onnx": "m.onnx", "excel": "m.xlsx", "scorecard": "card.xlsx"}
    for form, name in [*files.items(), ("scorecard", "card.csv")]:
        edited.export(**{form: tmp_path / name})
    edited.report(tmp_path / "m.html")
    for name in ("m.sql", "card.csv", "m.html"):
        assert "=policy" in (tmp_path / name).read_text("utf-8")
    (income,) = (
        x for x in (tmp_path / "m.sql").read_text("utf-8").splitlines() if 'AS "term_income"' in x
    )
    assert (income.count("CASE"), income.count("WHEN")) == (1, 4)
    for name in ("m.xlsx", "card.xlsx"):
        assert "=policy" in str([list(s.values) for s in openpyxl.load_workbook(tmp_path / name)])
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    assert "=policy" in session.get_modelmeta().custom_metadata_map["edits"]
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE data ({', '.join(loans.columns[:-1])})")
    database.executemany("INSERT INTO data VALUES (?, ?, ?, ?, ?, ?, ?)", loans[:, :-1].rows())
    found = [row[-1] for row in database.execute((tmp_path / "m.sql").read_text())]
    database.close()
    assert found == pytest.approx(edited.predict(loans)["probability_yes"].to_list())


def test_relativities_multiply_to_the_prediction(examples, tmp_path):
    rows = pl.read_csv(examples / "policies.csv")
    model = glassfit.fit(rows, "claims", exposure="years", bins=5, folds=2)
    model.export(scorecard=tmp_path / "tariff.csv")
    table = pl.read_csv(tmp_path / "tariff.csv")
    rates = table["relativity"][0] * looked_up(table[1:], rows, "relativity").prod(axis=1)
    assert rates * rows["years"].to_numpy() == pytest.approx(model.predict(rows)["prediction"])
    for (name,), bands in table[1:].group_by("characteristic"):
        assert bands.sort("exposure").select("relativity", "base").row(-1) == (1, True)
        for band, exposure in bands.select("band", "exposure").rows():
            within = rows["years"].filter([holds(band, cell) for cell in rows[name]])
            assert exposure == pytest.approx(within.sum(), abs=0.51)
    with pytest.raises(GlassfitError, match="two classes"):
        model.predict(rows, points=True)


def test_what_makes_no_card_says_why(card, loans, tmp_path):
    smooth = glassfit.fit(loans[:300], "default", models="linear")
    with pytest.raises(GlassfitError, match="bins=6"):
        smooth.export(scorecard=tmp_path / "card.csv")
    with pytest.raises(GlassfitError, match=r"\.xlsx or \.csv"):
        card.export(scorecard=tmp_path / "card.txt")
    with pytest.raises(GlassfitError, match="pdo"):
        card.predict(loans, points=True, pdo=0)
    with pytest.raises(GlassfitError, match="neither was asked for"):
        card.predict(loans, pdo=40)
    with pytest.raises(GlassfitError, match="needs an additive model"):
        glassfit.fit(loans, "default", bins=4, models="linear")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("positive", ["good", "bad"])
def test_more_points_are_safer_whichever_class_is_positive(loans, positive):
    outcome = pl.col("default").replace({"yes": "bad", "no": "good"})
    rows = loans[:800].select("income", "debt_percent", outcome=outcome)
    card = glassfit.fit(rows, "outcome", bins=3, positive=positive, folds=2)
    scored = card.predict(rows, points=True)
    assert scored.select(pl.corr("points", "probability_bad")).item() < -0.8


def test_a_level_with_a_comma_reads_as_one(tmp_path):
    random = np.random.default_rng(0)
    purpose = random.choice(["car", "debt, other", "home"], 600)
    bad = random.random(600) < np.where(purpose == "home", 0.1, 0.6)
    card = glassfit.fit({"purpose": purpose, "bad": bad}, "bad", bins=2, folds=2)
    card.export(scorecard=tmp_path / "card.csv")
    assert 'car, "debt, other"' in pl.read_csv(tmp_path / "card.csv")["band"]

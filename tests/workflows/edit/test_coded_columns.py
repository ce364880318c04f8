"""An edit holds for a column's whole effect, however many terms read that column."""

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit import GlassfitError
from glassfit.app.site.edits import step_of
from glassfit.app.site.term_charts import TermChart, editable_terms
from glassfit.core import storage
from glassfit.model.edits import Constraint
from glassfit.selection.families.additive.holding import check_held

CELLS = [-999, None, 5, 40, 75]


def table(blanks=0.12, seed=0, rows=900):
    random = np.random.default_rng(seed)
    months, draw = random.integers(0, 80, rows) * 1.0, random.random(rows)
    kind = random.choice(list("abcd"), rows)
    y = np.where(draw < 0.25, -2, np.where(draw > 1 - blanks, 3, months / 20))
    y += 2 * np.isin(kind, ["a", "b"]) + random.normal(0, 0.5, rows)
    months = np.where(draw < 0.25, -999, np.where(draw > 1 - blanks, np.nan, months))
    return pl.DataFrame({"months": months, "kind": kind, "y": y}, nan_to_null=True)


ROWS = table()


def effects(model, cells=CELLS, column="months"):
    rows = ROWS.head(len(cells)).with_columns(pl.Series(column, cells))
    found = model.predict(rows, contributions=True)[f"contribution_{column}"]
    return dict(zip(cells, found, strict=True))


@pytest.fixture(scope="module")
def card():
    return glassfit.fit(ROWS, "y", bins=4, folds=2)


@pytest.mark.parametrize(
    "pins", [{5: 1.0}, {-999: 0.0}, {None: 0.5}, {5: 1.0, -999: 0.0}, {75: 0, -999: -1, None: 1}]
)
def test_a_pin_is_the_whole_effect_of_a_band_a_code_or_a_blank(card, pins):
    asked = {"(missing)" if cell is None else cell: value for cell, value in pins.items()}
    edited = card.edit(ROWS, why="policy", effect={"months": asked})
    found = effects(edited)
    assert {cell: found[cell] for cell in pins} == pytest.approx(pins, abs=1e-9)
    free = [cell for cell in (-999, None, 75) if cell not in pins]  # which keep their distances
    assert np.ptp([found[cell] - effects(card)[cell] for cell in free] or [0]) < 0.15
    before, after = (one.result["test"]["rmse"]["value"] for one in (card, edited))
    cost = sum(edit["cost"] for edit in edited.explanation["edits"])
    assert cost == pytest.approx(after - before, abs=0.06)
    assert cost > 0.1


@pytest.mark.parametrize(
    ("family", "edits"),
    [
        ("additive", {"increasing": "months", "flat_below": "months=40"}),
        ("linear", {"cuts": "months=50"}),
    ],
)
def test_a_code_is_pinned_beside_a_curve_or_a_line_and_on_new_rows(family, edits):
    model = glassfit.fit(ROWS, "y", models=family, folds=2)
    edited = model.edit(ROWS, why="policy", effect="months=-999:-1", **edits)
    for one in (edited, glassfit.fit(table(seed=1), like=edited)):
        found = effects(one)
        assert found[-999] == pytest.approx(-1)
        assert found[5] == pytest.approx(found[40])
        assert found[None] > found[40] + 1
        assert found[75] > found[40] + 1
    with pytest.raises(GlassfitError, match="no band at 10"):
        model.edit(ROWS, why="x", effect="months=10:0")


def test_a_code_without_a_term_of_its_own_is_not_taken_for_the_lowest_band():
    rows = table(blanks=0)
    model = glassfit.fit(rows, "y", bins=4, folds=2)
    edited = model.edit(rows, why="policy", effect="months=-999:0")
    before, found = effects(model), effects(edited)
    assert found[-999] == pytest.approx(0, abs=1e-9)
    assert found[75] - found[5] == pytest.approx(before[75] - before[5], abs=0.1)
    assert 'along with "(missing)"' in edited.explanation["edits"][0]["what"]
    found = effects(model.edit(rows, why="policy", effect="months=(missing):1"))
    assert (found[None], found[-999]) == pytest.approx((1, before[-999]), abs=0.05)


def test_bands_are_flat_below_a_cut_and_codes_stay_apart(card):
    cut = next(t["cuts"][0] for t in card.explanation["terms"] if "cuts" in t)
    found = effects(card.edit(ROWS, why="x", flat_below={"months": cut}), [-999.0, 0.0, cut])
    assert found[0] == found[cut]
    assert found[-999] == pytest.approx(effects(card)[-999], abs=0.1)


def test_a_merge_moves_only_the_levels_that_its_log_names():
    card = glassfit.fit(ROWS, "y", bins=2, folds=2)
    before = effects(card, list("abcd"), "kind")
    assert (before["a"], before["c"]) == (before["b"], before["d"])
    merged = card.edit(ROWS, why="x", merge="kind=a,c")
    found = effects(merged, list("abcd"), "kind")
    assert found["a"] == found["c"]
    assert (found["b"], found["d"]) == pytest.approx((before["b"], before["d"]), abs=0.1)
    (edit,) = merged.editor(ROWS).preview(merge="kind=c,d").edits
    assert edit.what.endswith('along with "a"')


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"effect": "months: code=any other number:0"}, "its own effect"),
        ({"merge": "months=-999,any other number"}, "its own effect"),
        ({"drop": "months", "effect": "months=-999:1"}, "contradicts"),
        ({"drop": "months: code", "effect": "months=-999:1"}, "would not hold"),
        (
            {"merge": "months=-999,(missing)", "effect": ["months=-999:1", "months=(missing):0"]},
            "contradicts",
        ),
    ],
)
def test_what_cannot_hold_is_refused(card, edits, message):
    with pytest.raises(GlassfitError, match=message):
        card.edit(ROWS, why="x", **edits)


@pytest.mark.parametrize(
    "constraint",
    [
        Constraint("effect", "months", (0.0, 5.0)),
        Constraint("merge", "kind", levels=("a", "c")),
        Constraint("flat_above", "months", (10.0,)),
        Constraint("cuts", "months", (70.0,)),
        Constraint("decreasing", "months"),
        Constraint("drop", "kind"),
    ],
    ids=lambda one: one.action,
)
def test_terms_that_break_a_constraint_are_caught(card, constraint):
    terms = card.editor(ROWS).preview(increasing="months").terms
    with pytest.raises(GlassfitError, match="would not hold"):
        check_held(terms, [constraint], {"months": -1}, ROWS, 1)


@pytest.mark.parametrize("pin", ["months=5:1", "months=-999:0"])
def test_the_apps_charts_show_the_whole_effects(card, pin, tmp_path):
    edited = card.edit(ROWS, why="x", effect=pin)
    edited.save(tmp_path / "m.glassfit")
    shown, found = editable_terms(storage.read(tmp_path / "m.glassfit")), effects(edited)
    bands, codes = shown["months"].view, shown["months: code"].view
    drawn = bands.values[0, 0], bands.blank[0], codes.values[0, 0]
    assert drawn == pytest.approx((found[5], found[None], found[-999]), abs=1e-9)
    assert "-999" not in TermChart.of(shown["months"]).note
    assert "-999" in TermChart.of(shown["months: code"]).svg


@pytest.mark.parametrize(
    ("typed", "cuts"),
    [("50,000", "50000"), ("1,250,000.5; 2,5", "1250000.5,2.5"), ("25,40,100", "25,40,100")],
)
def test_the_app_takes_a_place_as_its_chart_writes_it(typed, cuts):
    assert step_of({"action": "cuts", "place": typed}, "x", False, False) == ("cuts", f"x={cuts}")


def test_beside_a_pinned_band_the_term_of_codes_compares_with_the_average_measurement(card):
    edited = card.edit(ROWS, why="x", effect="months=5:1")
    codes = next(t for t in edited.explanation["terms"] if "-999" in t.get("levels", ()))
    own = edited.predict(ROWS, contributions=True).filter(ROWS["months"] >= 0)
    gap = effects(edited)[-999] - own["contribution_months"].mean()
    assert codes["values"][0] - codes["values"][1] == pytest.approx(gap)
    assert 1.5 < edited.certificate.degrees_of_freedom["months: code"] <= 2

"""The page's script against `predict`, for a model with each kind of term and link."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit
from glassfit.model.decomposition import acting_together, part_names
from glassfit.present.report.fit import view as fit
from glassfit.present.report.page import WhatIf

pytestmark = pytest.mark.filterwarnings("ignore::glassfit.core.diagnostics.GlassfitWarning")
SAVED = Path(__file__).parents[2] / "saved"
MODELS = {path.stem: glassfit.load(path) for path in sorted(SAVED.glob("table-*.glassfit"))}
READABLE = [
    name
    for name, m in MODELS.items()
    if isinstance(m, glassfit.Model)
    and m._fitted.model.readable
    and m._fitted.profile
    and m._fitted.model.terms
]
PARTS = "all => all.map(one => Number(one.value))"


def entered(page, changes):
    """Makes each change in turn, and gives the row that the form holds after it."""
    page.locator(".what-if details").evaluate("details => details.open = true")
    for change in changes:
        yield page.locator(".what-if form").evaluate(
            """(f, change) => Object.fromEntries([...f.querySelectorAll("label")].map(label => {
                const box = label.control;
                if (box.options) box.selectedIndex = change ? 1 : box.length - 1;
                else if (!change) box.value = "";
                else if (box.type === "text") box.value = "Very LATE, not good; bus";
                else if (box.type === "number") box.value = box.valueAsNumber * change + 0.3;
                else box.valueAsNumber += 40 * change * 86400000;
                box.dispatchEvent(new Event("input", {bubbles: true}));
                return [label.textContent, box.value === "(blank)" ? null : box.value || null];
            }))""",
            change,
        )


def check(model, page):
    for row in entered(page, [1.2, 30, 0]):
        row = {column.name: None for column in model._fitted.schema.features} | row
        told = model.predict(
            pl.DataFrame([row], schema=dict.fromkeys(row, pl.String)), contributions=True
        )
        warned = "outside the training range" in page.text_content(".answer .warning")
        assert warned == ("outside the training range" in (told["caution"][0] or ""))
        expected = told.select("^probability_.*$" if model._fitted.task.classes else "prediction")
        shown = json.loads(page.get_attribute(".answer output", "data-prediction"))
        if model._fitted.model.link.gives_row:  # of risks or quantiles, "prediction" is one
            shown = [shown[model._fitted.task.shown]]
        assert_allclose(np.array(shown, float), expected.to_numpy()[0], rtol=1e-9, atol=1e-12)
        if shown == [None]:  # a blank exposure
            assert "no prediction" in page.text_content(".answer")
            continue
        if model._fitted.model.link.gives_row:
            assert not page.locator(".parts data").count()
            continue
        parts = told.select("^contribution_.*$").drop(
            "contribution_base", "contribution_(limits)", strict=False
        )
        bars = page.locator(".parts data").evaluate_all(PARTS)
        groups = acting_together(part_names(model._fitted.model))
        sums = (sum(parts.row(0)[j] for j in group.parts) for group in groups)
        largest = sorted(sums, key=abs, reverse=True)
        assert_allclose(
            [*bars[:-1], sum(bars)], [*largest[: len(bars) - 1], sum(largest)], rtol=1e-7, atol=1e-9
        )


@pytest.mark.parametrize("name", READABLE)
def test_the_panel_agrees_with_predict(name, open_page, tmp_path):
    MODELS[name].report(tmp_path / "report.html")
    check(MODELS[name], open_page(tmp_path / "report.html"))


@pytest.mark.parametrize("models", ["polynomial", "spline", "additive"])
def test_it_agrees_on_many_classes_words_and_dates(models, open_page, tmp_path):
    rng = np.random.default_rng(0)
    x, late, day = rng.normal(size=150), rng.random(150) < 0.4, rng.integers(400, size=150)
    table = {
        "x": x,
        "day": np.datetime64("2023-01-01") + day,
        "note": [
            f"parcel {i} came very {'late' if one else 'soon'} today" for i, one in enumerate(late)
        ],
        "y": np.array(["a", "b", "c"])[
            np.digitize(x + 2 * late + day / 200 + rng.normal(size=150) / 2, [1, 2.5])
        ],
    }
    model = glassfit.fit(table, "y", models=models, folds=2, transform="none")
    assert ("note" in model.result["features"]) == (models == "additive")
    model.report(tmp_path / "report.html")
    check(model, open_page(tmp_path / "report.html"))


def test_the_keyboard_moves_it_and_it_warns_past_the_training_range(open_page, tmp_path):
    MODELS["table-additive"].report(tmp_path / "report.html")
    page = open_page(tmp_path / "report.html")
    start = page.text_content(".answer output")
    page.locator(".what-if [type=range]").first.press("End")
    assert page.text_content(".answer output") != start
    assert "outside" not in page.text_content(".answer .warning")
    page.locator(".what-if [type=number]").first.fill("1e9")
    assert "outside the training range" in page.inner_text(".answer .warning")
    page.locator(".what-if button").press("Enter")
    page.wait_for_selector(".answer .warning", state="hidden")
    assert page.text_content(".answer output") == start


def test_a_model_that_cannot_be_read_has_no_panel():
    assert not any(
        isinstance(block, WhatIf) for block in fit.page(MODELS["table-blend"]._fitted).blocks
    )

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.predict.account import Account

NAME = "</script><img src=x onerror=alert(1)><b>a"
LEVEL = '<a href="https://example.com">b</a>'


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    x, noise, other = rng.normal(size=(3, 400))
    kind = rng.choice([LEVEL, "plain"], 400)
    y = 3 * x + (kind == "plain") + noise
    return pl.DataFrame(
        {NAME: x, "kind": kind, "other": other, "y": y, "class": np.where(y > 2, LEVEL, "low")}
    )


def model_of(table, target):
    return glassfit.fit(table, target, features=[NAME, "kind", "other"], models="linear,knn")


@pytest.mark.parametrize(
    ("target", "width", "expected"),
    [
        ("y", 1200, ["Predicted against actual", "Residuals", "mean width"]),
        ("class", 380, ["Confusion matrix", "ROC curve", "Calibration", "lift"]),
    ],
)
def test_the_report_is_whole_offline_and_keeps_text_as_text(
    table, open_page, tmp_path, target, width, expected
):
    model_of(table, target).save(tmp_path / "model")
    glassfit.load(tmp_path / "model").report(tmp_path / "report.html")
    page = open_page(tmp_path / "report.html", width)
    text = page.inner_text("body")
    common = ["Learning curve", "Complexity: knn", "Effects are not causes", "glassfit fit TABLE"]
    assert [part for part in [*expected, *common, NAME] if part not in text] == []
    assert text.index("How good is it?") < text.index("How the model was chosen")
    labels = page.locator("svg text").all_text_contents()
    assert NAME in labels
    assert any(label.startswith(LEVEL) for label in labels)
    assert page.locator("img, svg a").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_columns_are_ranked_by_how_far_their_terms_move_the_rows(table):
    model = model_of(table, "y")
    first, second, last = Account(model._fitted).effects
    assert [first.column, second.column, last.column] == [NAME, "kind", "other"]
    assert first.importance == pytest.approx(3, abs=0.3)
    assert last.importance == pytest.approx(0, abs=0.1)
    assert np.diff(first.predictions[:, 0]) / np.diff(first.values) == pytest.approx(3, abs=0.15)


def test_a_model_shows_its_report_in_a_notebook(table, open_page, tmp_path):
    (tmp_path / "cell.html").write_text(model_of(table, "y")._repr_html_(), encoding="utf-8")
    frame = open_page(tmp_path / "cell.html").frame_locator("iframe")
    assert frame.locator("h1").inner_text() == "Predicting y"

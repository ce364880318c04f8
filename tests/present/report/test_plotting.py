import io
import sys
from datetime import datetime, timedelta

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest
from matplotlib.collections import LineCollection, PathCollection, QuadMesh
from matplotlib.dates import num2date
from matplotlib.figure import Figure

import glassfit
from glassfit.core.diagnostics import GlassfitError

PLANS = ["$5 to $10", r"$\frac$", "basic"]


@pytest.fixture(scope="module")
def rows():
    random, n = np.random.default_rng(0), 600
    age, u, days = random.uniform(18, 80, n), random.normal(size=n), random.integers(0, 300, n)
    plan, words = (
        random.integers(0, 3, n),
        random.choice(["late", "box", "was", "the", "a"], (n, 5)),
    )
    y = np.sin(age / 12) + plan * (1 + u) + days / 100 + 2 * (words == "late").any(axis=1)
    return pl.DataFrame(
        {
            "age": pl.Series(np.where(random.random(n) < 0.1, np.nan, age)).fill_nan(None),
            "u": u,
            "plan": np.take(PLANS, plan),
            "day": [datetime(2020, 1, 1) + timedelta(days=int(day)) for day in days],
            "note": list(map(" ".join, words)),
            "idle": 1.0,
            "y": y + random.normal(0, 0.3, n),
        }
    )


@pytest.fixture(scope="module")
def estimator(rows):
    return glassfit.AdditiveRegressor().fit(rows.drop("y"), rows["y"])


@pytest.fixture
def ax():
    return Figure().subplots()


def only(ax, kind):
    (found,) = (one for one in ax.collections if isinstance(one, kind))
    return found


def test_a_curve_is_what_the_model_adds_with_its_band_its_rows_and_its_blank(estimator, rows, ax):
    assert estimator.plot("age", ax=ax) is ax
    x, y = ax.lines[0].get_data()
    cases = rows.drop("y")[[0] * (len(x) + 1)].with_columns(age=pl.Series([*x, None]))
    blank = only(ax, PathCollection).get_offsets()[0, 1]
    assert np.ptp(estimator.predict(cases) - [*y, blank]) < 1e-9
    histogram, band = (patch.get_xy() for patch in ax.patches)
    assert (band[: len(x), 1] < y).all()
    assert (band[len(x) : 2 * len(x), 1][::-1] > y).all()
    assert 0 <= histogram[:, 1].min() < histogram[:, 1].max() <= 0.15
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "added to y")


def test_levels_have_whiskers_and_shares_and_their_names_stay_text(estimator, ax):
    estimator.plot("plan", ax)
    ax.figure.savefig(io.BytesIO(), format="svg")  # which would fail on \frac as mathematics
    labels = [label.get_text().replace(r"\$", "$") for label in ax.get_yticklabels()]
    assert [label.rpartition(" (")[0] for label in labels] == PLANS[::-1]
    assert all(label.endswith("%)") for label in labels)
    values = only(ax, PathCollection).get_offsets()[:, 0]
    assert (-np.diff(values)).tolist() == pytest.approx([1, 1], abs=0.2)
    assert len(only(ax, LineCollection).get_segments()) == 3


def test_dates_words_and_pairs(estimator):
    day, note, *pairs = Figure().subplots(1, 5)
    first = num2date(estimator.plot("day", day).lines[0].get_xdata()[0])
    assert (first.year, first.month) == (2020, 1)
    bars = estimator.plot("note", note).patches
    assert max(bar.get_width() for bar in bars) == pytest.approx(2, abs=0.2)
    for name, ax in zip(["plan:u", ("u", "plan"), [2, 1]], pairs, strict=True):
        assert only(estimator.plot(name, ax), QuadMesh).get_array().shape[0] == 3


def test_a_new_figure_for_every_term_of_a_classifier(rows):
    mpl.use("agg")
    labels = np.digitize(rows["y"], rows["y"].to_numpy().mean() + np.array([-0.7, 0.7]))
    estimator = glassfit.AdditiveClassifier(pairs=0).fit(rows["age", "u"].to_numpy(), labels)
    assert estimator.terms_
    for title in estimator.terms_:
        ax = estimator.plot(title)
        assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0", "1", "2"]
        mpl.pyplot.close(ax.figure)


def test_a_model_of_another_family_is_drawn_as_its_report_draws_it(rows, ax):
    model = glassfit.fit(rows["u", "y"], "y", models="linear")
    x, y = model.plot("u", ax).lines[0].get_data()
    low, high = model.predict({"u": x[[0, -1]]})["prediction"]
    assert y[-1] - y[0] == pytest.approx(high - low)


def test_what_cannot_be_drawn_is_named(estimator, monkeypatch):
    with pytest.raises(GlassfitError, match='Did you mean "age"'):
        estimator.plot("agee")
    with pytest.raises(GlassfitError, match='no term for "idle"'):
        estimator.plot("idle")
    with pytest.raises(TypeError, match="not a Figure"):
        estimator.plot("age", Figure())
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(GlassfitError, match=r'pip install "glassfit\[plot\]"'):
        estimator.plot("age")

"""The evaluator's ways with many rows give what its ways with few give."""

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.model.expressions.evaluator import FEW_VALUES, Evaluator, on_values
from glassfit.model.expressions.text import normalized, occurrences
from glassfit.model.expressions.tree import Expr, constant, numbers, opaque, step
from glassfit.tables.distinct import MANY_CELLS


@pytest.mark.parametrize("count", [2, 3, 17, 18, 33, 34, 100, 1000])
def test_a_piece_is_the_one_that_a_binary_search_finds(count):
    random = np.random.default_rng(count)
    knots = np.sort(random.normal(size=count))
    x = np.r_[random.normal(size=FEW_VALUES), knots, np.nan, np.inf, -np.inf][:, None]
    found = on_values(Expr("piece", (constant(x),), knots), len(x))
    assert (found == np.searchsorted(knots[1:-1], x, side="right")).all()


CALLS = []


def counted(values):
    CALLS.append(len(values))
    return values


def test_a_step_is_let_go_only_after_its_last_use():
    inner = step("inner", opaque(counted, numbers("x")))
    outer = step("outer", inner * inner)
    CALLS.clear()
    found = Evaluator(pl.DataFrame({"x": [2.0, 3.0]})).last(outer + outer * inner)
    assert (found[:, 0].tolist(), CALLS) == ([12, 36], [2])


def test_each_phrase_counts_once_in_a_cell():
    cells = pl.Series(["late, late, not late", None, "none", "Not  late"])
    rows, which = occurrences(normalized(cells), [" not late ", " late ", " lat"])
    assert (rows.tolist(), which.tolist()) == ([0, 0, 0, 3, 3, 3], [0, 1, 2, 0, 1, 2])


def test_a_tall_table_is_predicted_as_its_rows_are():
    random = np.random.default_rng(0)
    x, town = random.normal(size=300), random.choice(["Rome", "Oslo", "Bern"], 300)
    table = {"x": x, "town": town, "y": np.sin(2 * x) + (town == "Oslo") + x**2 / 10}
    model = glassfit.fit(table, "y", models=["additive"])
    cases = pl.DataFrame({"x": [0.5, None, 99.0]}).join(
        pl.DataFrame({"town": ["Rome", "oslo ", None, "Lima"]}), how="cross"
    )
    places = random.integers(0, cases.height, 2 * MANY_CELLS)
    with pytest.warns(glassfit.GlassfitWarning):
        few, many = (model.predict(rows, 0.9) for rows in (cases, cases[places]))
    assert many.equals(few[places])
    assert few["caution"][0] == ""
    assert few["caution"][7] == 'x is missing; town "Lima" was not seen in training'

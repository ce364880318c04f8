import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.model.report import Effect
from glassfit.predict.effects import VariedRows, _background, _partial_dependence
from glassfit.predict.groups import GRID
from glassfit.selection.dataset import Dataset


@pytest.mark.filterwarnings("ignore:These rows are unlike")
@pytest.mark.parametrize("seed", range(3))
def test_an_effect_stands_at_the_level_of_the_whole_table(seed):
    rng = np.random.default_rng(seed)
    x, plan = rng.normal(size=1500), rng.choice(["a", "b"], 1500)
    gone = 2 * x + (plan == "a") + rng.logistic(size=1500) > 2
    table = pl.DataFrame({"x": x, "plan": plan, "y": np.where(gone, "yes", "no")})
    model = glassfit.fit(table, "y", models="linear")
    fitted, frame = model._fitted, table.drop("y")
    background = _background(fitted.model, Dataset(frame, gone * 1, fitted.task))
    varied = VariedRows(fitted.model, pl.concat([background] * GRID))
    effect = _partial_dependence(varied, frame, Effect("plan", 1.0, 0.0))
    given = (table.with_columns(plan=pl.lit(level)) for level in effect.values)
    means = [model.predict(rows)["probability_yes"].mean() for rows in given]
    # The mean of 100 random rows would have a standard error of 0.03.
    assert effect.predictions[:, 1] == pytest.approx(means, abs=0.01)

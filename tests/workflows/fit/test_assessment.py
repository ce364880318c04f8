import numpy as np
import pytest
from scipy.stats import binomtest

import glassfit


def test_a_perfect_score_on_few_rows_is_not_called_certain():
    def table(sick, well):
        dose = np.r_[np.linspace(0, 1, sick), np.linspace(3, 4, well)]
        return {"dose": dose, "state": ["sick"] * sick + ["well"] * well}

    test = glassfit.fit(table(20, 40), "state", models="linear", test=table(7, 23)).result["test"]
    for name, trials in [("accuracy", 30), ("auc", 7)]:
        assert test[name]["value"] == 1
        assert test[name]["lower"] == pytest.approx(binomtest(trials, trials).proportion_ci().low)

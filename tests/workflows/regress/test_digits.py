"""The solver's digits hold through the formula."""

import json
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"]
NIST += [f"Wampler{k}" for k in range(1, 6)]


@pytest.mark.parametrize("name", NIST)
def test_nist(name, shared_data, analysed):
    certified = json.loads((shared_data / "nist" / "certified.json").read_text())[name]
    powers = " + ".join(f"I(x^{k})" for k in range(1, (certified["degree"] or 1) + 1))
    terms = "." if name == "Longley" else powers
    formula = f"y ~ {int(certified['intercept'])} + {terms}"
    analysis = analysed(shared_data / "nist" / f"{name}.csv", formula)
    ours, statistics = analysis.coefficients.values(), analysis.statistics()
    assert analysis.fit.certificate.proved
    assert_allclose([one.estimate for one in ours], np.array(certified["coef"], float), 1e-13)
    stderr = np.array(certified["stderr"], float)
    assert_allclose([one.stderr for one in ours], stderr, 1e-12, atol=1e-13 * (not stderr.any()))
    assert_allclose(statistics["r2"], float(certified["r2"]), 1e-12)


@pytest.mark.parametrize("terms", ["poly(x, 7, raw = TRUE)", "x + I(x^2) + I(x^3) + I(x^2 * x^2)"])
def test_powers_agree_with_exact_fractions(terms, analysed):
    random = np.random.default_rng(0)
    x, y = random.uniform(20, 24, 30), random.normal(size=30)
    ours = [c.estimate for c in analysed({"x": x, "y": y}, f"y ~ {terms}").coefficients.values()]
    X = np.array([[Fraction(value) ** k for k in range(len(ours))] for value in x])
    system = X.T @ np.column_stack([X, list(map(Fraction, y))])
    for j in range(len(ours)):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    assert_allclose(ours, system[:, -1].astype(float), 1e-14)


def test_units_and_origins_do_not_change_a_glm(study, analysed):
    moved = study.with_columns(x=study["x"] * 1e-9, z=study["z"] + 2000)
    formula = "claims ~ x + z + I(z^2) + I(z^3)"
    plain, awkward = (analysed(t, formula, family="poisson", se="hc3") for t in (study, moved))
    assert awkward.fit.certificate.proved
    for place in (1, 4):
        assert_allclose(
            awkward.coefficients[place].p_value, plain.coefficients[place].p_value, 1e-9
        )

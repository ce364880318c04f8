"""Average marginal effects, and the coefficients in words."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from glassfit.workflows.regress.results import margins
from glassfit.workflows.regress.results.sentences import sentences


def marginal_effects(analysis):
    return [effect for own in margins.marginal_effects(analysis).values() for effect in own]


@pytest.mark.parametrize(
    ("family", "response", "peer"),
    [("binomial", "ticked", sm.Logit), ("poisson", "claims", sm.Poisson)],
)
def test_marginal_effects_are_those_of_statsmodels(family, response, peer, study, analysed):
    ours = marginal_effects(analysed(study, f"{response} ~ x + z + sex", family=family))
    X = sm.add_constant(np.column_stack([study["x"], study["z"], study["sex"] == "m"]))
    theirs = peer(study[response].to_numpy(), X).fit(disp=False).get_margeff(dummy=True)
    assert [effect.term for effect in ours] == ["x", "z", "sex[m]"]
    assert_allclose([effect.estimate for effect in ours], theirs.margeff, 1e-7)
    assert_allclose([effect.stderr for effect in ours], theirs.margeff_se, 1e-7)


def test_a_marginal_effect_passes_through_every_term(study, analysed):
    analysis = analysed(study, "y ~ z + I(z^2) + log(z) + z:sex", weight="w", se="hc1")
    z, male = study["z"].to_numpy(), (study["sex"] == "m").to_numpy()
    slopes = np.column_stack([0 * z, 1 + 0 * z, 2 * z, 1 / z, male])
    gradient = np.average(slopes, axis=0, weights=study["w"])
    effect = marginal_effects(analysis)[0]
    assert_allclose(effect.estimate, gradient @ analysis.theta, 1e-7)
    assert_allclose(effect.stderr, np.linalg.norm(gradient @ analysis.covariance.root), 1e-7)


def test_a_root_has_no_mean_slope_where_a_row_is_zero(study, analysed):
    assert np.isnan(marginal_effects(analysed(study, "y ~ sqrt(claims)"))[0].estimate)


@pytest.mark.parametrize(
    ("formula", "options", "term", "figure", "words"),
    [
        ("y ~ z", {}, "z", lambda b: b, "Each 1 more in z goes with a mean y that is {} higher"),
        (
            "log(cost) ~ log(z)",
            {},
            "log(z)",
            lambda b: 100 * (1.1**b - 1),
            "Each 10% more in z goes with a geometric mean cost that is {}% higher",
        ),
        (
            "won ~ x * sex",
            {"family": "binomial"},
            "x",
            lambda b: 100 * np.expm1(b),
            'Where sex is "f", each 1 more in x goes with odds of won = yes that are {}% higher',
        ),
        (
            "claims ~ town",
            {"family": "poisson", "exposure": "years", "reference": {"town": "Brig"}},
            "town[Chur]",
            lambda b: -100 * np.expm1(b),
            'Having town "Chur" rather than "Brig" goes with a rate of claims per years that is '
            "{}% lower",
        ),
        (
            "y ~ x * sex",
            {},
            "x:sex[m]",
            lambda b: -b,
            'With sex "m" rather than "f", the difference in y for each 1 more in x is {} lower',
        ),
        (
            "y ~ sex / x",
            {},
            "sex[f]:x",
            lambda b: b,
            'Where sex is "f", each 1 more in x goes with a mean y that is {} higher',
        ),
    ],
)
def test_a_coefficient_in_words(formula, options, term, figure, words, study, analysed):
    analysis = analysed(study, formula, **options)
    estimate = analysis.theta[analysis.design.names.index(term)]
    assert sentences(analysis)[term].startswith(words.format(f"{figure(estimate):.3g}"))


def test_terms_that_cannot_move_alone_have_no_sentence(study, analysed):
    assert list(sentences(analysed(study, "y ~ z + I(z^2) + poly(size, 2) + x"))) == ["x"]


@pytest.mark.parametrize(("yes", "no"), [("Yes", "no"), ("TRUE", "false"), ("b", "a")])
def test_the_event_is_yes_however_it_sorts(yes, no, study, analysed):
    table = study.with_columns(said=np.where(study["ticked"], yes, no))
    ours, plain = (analysed(table, f"{y} ~ x", family="binomial") for y in ("said", "ticked"))
    assert marginal_effects(ours) == marginal_effects(plain)

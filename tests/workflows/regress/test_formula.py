import re
from contextlib import suppress
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glassfit
from glassfit import GlassfitError


def terms(analysis):
    return [one.term for one in analysis.coefficients.values()]


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("y~log( z )+I(x**2)", "Intercept|log(z)|I(x^2)"),
        ("y ~ x*town", "Intercept|x|town[Brig]|town[Chur]|x:town[Brig]|x:town[Chur]"),
        ("y ~ C(gear)", "Intercept|C(gear)[6]|C(gear)[10]"),
        ("y ~ 0 + sex", "sex[f]|sex[m]"),
        ("y ~ -1 + x + x + 1", "Intercept|x"),
        ("y ~ `body mass` + log(`body mass`)", "Intercept|body mass|log(`body mass`)"),
        ("Y ~ Body_Mass", "Intercept|body mass"),
        ("y ~ poly(x, degree = 2)", "Intercept|poly(x, degree = 2)[1]|poly(x, degree = 2)[2]"),
        ("y ~ " + " + ".join(["x"] * 3000), "Intercept|x"),
    ],
    ids=lambda text: text[:40],
)
def test_terms_are_named(formula, names, study, analysed):
    assert terms(analysed(study, formula)) == names.split("|")


def test_a_dot_is_the_columns_without_another_job(study, analysed):
    names = [f"P{i:04}" for i in range(study.height)]
    table = study["y", "x", "patchy", "sex", "w"].with_columns(id=pl.Series(names))
    analysis = analysed(table, "log(y) ~ . - patchy", weight="w")
    assert terms(analysis) == ["Intercept", "x", "sex[m]"]
    assert analysis.sample.kept.all()
    assert [(f.code, f.columns) for f in analysis.sample.findings] == [("set_aside", ("id",))]


def test_a_reference_changes_the_contrasts_and_not_the_fit(study, analysed):
    formula = "won ~ town + factor(gear)"
    first = analysed(study, formula, family="binomial")
    levels = {"town": "chur", "gear": 10, "won": "yes"}
    other = analysed(study, formula, family="binomial", reference=levels)
    assert terms(other)[1:] == ["town[Aarau]", "town[Brig]", "factor(gear)[4]", "factor(gear)[6]"]
    assert other.response.outcome == "log-odds(won = no)"
    np.testing.assert_allclose(other.fit.eta, -first.fit.eta, atol=1e-12)


def test_a_date_counts_in_years():
    days = [date(2020, 1, 1) + timedelta(days=40 * i) for i in range(20)]
    y = 2 * np.arange(20) * 40 / 365.2425 + np.tile([1e-3, -1e-3, -1e-3, 1e-3], 5)
    result = glassfit.regress({"day": days, "y": y}, "y ~ day").result
    assert result["coefficients"][1]["estimate"] == pytest.approx(2)
    assert "The unit of day is years since 2020-01-01." in result["notes"]


@pytest.mark.parametrize(
    ("formula", "underlined", "cause"),
    [
        ("y ~ x + log(sise)", "sise", 'no column "sise". Did you mean "size"?'),
        ("y ~ lgo(z)", "lgo", 'no function "lgo". Did you mean "log"?'),
        ("y ~ body mass", "mass", "between back-quotes"),
        ("y ~ `body mass", "`", "never closed"),
        ("y ~ x + * z", "*", "where a column was expected"),
        ("y ~ x +", "", "ends where a column was expected"),
        ("y ~ log(z", "", 'ends where ")" was expected'),
        ("y ~ x)", ")", 'stray ")"'),
        ("y ~ x ~ z", "~", 'stray "~"'),
        ("~ x", "~", "needs a response"),
        ("y ~ x + x^2", "x^2", "write I(x^2)"),
        ("y ~ 2 * x", "2", "inside I()"),
        ("y ~ x + y", "y", "is the response"),
        ("y ~ log(town)", "town", 'holds text such as "'),
        ("y ~ log(x)", "log(x)", "not a finite number in row"),
        ("y ~ I(1/ticked)", "1/ticked", "(where ticked is 0)"),
        ("y ~ I(2)", "I(2)", "reads no column"),
        ("y ~ I(x:z)", "x:z", "no meaning in arithmetic"),
        ("y ~ log(z, 2)", "log(z, 2)", "takes one argument"),
        ("y ~ poly(x)", "poly(x)", "Write poly(x, 3)"),
        ("y ~ poly(gear, 3)", "poly(gear, 3)", "more than 3 distinct values"),
        ("y ~ log(factor(gear))", "factor(gear)", "cannot stand here"),
        ("y ~ x:offset(z)", "offset(z)", "cannot be part of an interaction"),
        ("y ~ x + (1 | school)", "|", 'cannot have "|"'),
        ("won ~ x", "won", 'add family="binomial"'),
        ("y ~ open('made', 'w')", "'", "cannot have"),
        ("y ~ __import__(x)", "__import__", "no function"),
    ],
)
def test_a_mistake_is_pointed_at(formula, underlined, cause, study):
    with pytest.raises(GlassfitError, match=re.escape(cause)) as raised:
        glassfit.regress(study, formula)
    _, line, marks = str(raised.value).split("\n")
    assert line[marks.index("^") : len(marks)] == underlined


@pytest.mark.parametrize(
    "terms",
    ["(" * 900 + "x" + ")" * 900, "-" * 900 + "x", f"I({'x+' * 900}x)", "x:" * 900 + "x"],
    ids=["brackets", "signs", "sum", "product"],
)
def test_deep_nesting_is_refused(terms, study):
    with pytest.raises(GlassfitError, match="nested too deeply"):
        glassfit.regress(study, f"y ~ {terms}")


LEAVES = st.sampled_from(["x", "z", "town", "0", "1", "2", ".", "raw = T", "1e999"])
FORMS = ["{}+{}", "{}-{}", "{}:{}", "{}*{}", "{}/{}", "{}^{}", "({})", "-{}", "I({})", "log({})"]
FORMS += ["poly({}, {})", "C({})", "offset({})", "sqrt({})", "exp({})"]


@settings(max_examples=60)
@given(
    st.recursive(
        LEAVES, lambda part: st.builds(str.format, st.sampled_from(FORMS), part, part), max_leaves=6
    )
)
def test_any_formula_is_fitted_or_refused_in_words(study, analysed, right):
    with suppress(GlassfitError):
        analysis = analysed(study[:30, ["y", "x", "z", "town"]], f"y ~ {right}")
        assert np.isfinite(analysis.fit.theta).all()


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("y", {}, "with the response before the ~"),
        ("y ~ 1", {}, "no column after the ~"),
        ("y ~ 0 + offset(x)", {}, "nothing to estimate"),
        ("y ~ x", {"family": "poison"}, 'Did you mean "poisson"?'),
        ("y ~ x", {"se": "hc2"}, 'no kind of standard error "hc2"'),
        ("y ~ x", {"se": "hc3", "cluster": "school"}, "cannot also be hc3"),
        ("y ~ x", {"cluster": "shcool"}, 'Did you mean "school"?'),
        ("y ~ x", {"exposure": "years"}, "Set `family` to poisson"),
        ("y ~ z", {"weight": "x"}, 'The weight "x" is negative in row'),
        ("y ~ x", {"weight": "town"}, "was read as category"),
        ("y ~ x", {"count": "w"}, "not a whole number in row"),
        ("y ~ town", {"reference": {"town": "Brigg"}}, 'Did you mean "Brig"?'),
        ("y ~ gear", {"reference": {"gear": 4}}, "put it in factor()"),
        ("y ~ town", {"reference": "town=Brig"}, "a level for each column"),
        ("x ~ z", {"family": "poisson"}, "needs a response of 0 or more"),
        ("claims ~ z", {"family": "gamma"}, "needs a response above 0"),
        ("I(claims/gear) ~ z", {"family": "binomial"}, "needs a response from 0 to 1"),
        ("town ~ z", {"family": "binomial"}, 'needs two values, but "town" has 3'),
        ("y ~ factor(x)", {}, "a coefficient for each of the 240 rows"),
        ("y ~ factor(x):factor(z)", {}, "The limits are"),
    ],
)
def test_bad_options_name_their_cause(formula, options, cause, study):
    with pytest.raises(GlassfitError, match=re.escape(cause)):
        glassfit.regress(study, formula, **options)

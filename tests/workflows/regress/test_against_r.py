"""R's lm, glm, glm.nb, sandwich and clubSandwich, which are run once for all the cases."""

import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glassfit
from glassfit.stats.clusters import BiasReduced

INSTALL = "apt-get install r-base-core r-cran-mass r-cran-sandwich r-cran-clubsandwich"
FORMULAS = [
    "log(cost) ~ z + I(z^2) + sex * town",
    "y ~ town:x + sex",
    "y ~ x + town:x",
    "y ~ 0 + x + town + sex",
    "y ~ x * town - 1",
    "y ~ x:sex + z - 1",
    "y ~ town / x",
    "y ~ town:sex",
    "y ~ (x + town + sex)^3 - x:town:sex",
    "y ~ x * town * sex",
    "y ~ poly(z, 3) * sex + patchy",
    "y ~ poly(log(size), 2, raw = TRUE) + factor(gear)",
    "sqrt(cost) ~ exp(x) + sqrt(z) + log10(size) + log2(z) + log1p(years) + abs(x)",
    "I(y/size) ~ I(-x^2 + 2 * z/size) + I(z^-1.5) + I(2^x) + `body mass`",
    "y ~ x + z + I(x + 2 * z) + size",
]
RESPONSES = {
    "gaussian": ("y", "lm({})"),
    "binomial": ("won", "settled(glm({}, family = binomial, control = tight))"),
    "poisson": ("claims", "settled(glm({}, family = poisson, control = tight))"),
    "negative-binomial": ("visits", "suppressWarnings(glm.nb({}, control = tight))"),
    "gamma": ("cost", "settled(glm({}, family = Gamma('log'), control = tight))"),
}
OPTIONS = [
    {},
    {"se": "hc1"},
    {"se": "hc3"},
    {"cluster": "school"},
    {"cluster": "school", "se": "hc1"},
    {"weight": "w"},
    {"weight": "w", "se": "hc3"},
    {"weight": "w", "cluster": "school"},
    {"count": "times"},
    {"count": "times", "se": "hc3"},
    {"count": "times", "weight": "w", "cluster": "school"},
]
CASES = [
    *((formula, {}) for formula in FORMULAS),
    *(
        # R rounds a binomial's weights for its likelihood, so there they are whole.
        (
            f"{response} ~ x * sex + z + town",
            {"family": family}
            | options
            | ({"weight": "gear"} if family == "binomial" and "weight" in options else {}),
        )
        for family, (response, _) in RESPONSES.items()
        for options in OPTIONS
    ),
    ("claims ~ x + town", {"family": "poisson", "exposure": "years"}),
    ("claims ~ 1", {"family": "poisson", "exposure": "years"}),
    ("visits ~ x + town", {"family": "negative-binomial", "exposure": "years", "se": "hc1"}),
    ("claims ~ 0 + x + offset(log(years))", {"family": "poisson"}),
    ("ticked ~ poly(z, 2) + patchy", {"family": "binomial"}),
    ("share ~ x + town", {"family": "binomial", "weight": "gear"}),
    ("share ~ x + town", {"family": "binomial", "weight": "gear", "se": "hc3"}),
    ("y ~ poly(z, 2)", {"count": "times"}),
]
STATISTICS = {"r2": "r.squared", "adjusted_r2": "adj.r.squared"}


def in_r(case, formula, options):
    formula += f" + offset(log({options['exposure']}))" if "exposure" in options else ""
    rows = "repeated" if "count" in options else "study"
    weights = f", weights = {options['weight']}" if "weight" in options else ""
    fit = RESPONSES[options.get("family", "gaussian")][1].format(
        f"{formula}, data = {rows}{weights}"
    )
    kind = f", type = '{options['se'].upper()}'" if "se" in options else ""
    if "cluster" in options:
        clusters = f"{rows}${options['cluster']}"
        covariance, df = f"vcovCL(fit, {clusters}{kind})", f"length(unique({clusters})) - 1"
    else:
        covariance, df = f"vcovHC(fit{kind})", "df.residual(fit)"
    robust = kind or "cluster" in options
    shown = f"robust({case}, fit, {covariance}, {df})" if robust else f"classic({case}, fit)"
    shown += f"; bias_reduced({case}, fit, {clusters})" if "cluster" in options else ""
    return f"fit <- {fit}; {shown}\n"


@pytest.fixture(scope="module")
def r(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    study.write_csv(folder / "study.csv")
    (folder / "cases.R").write_text("".join(in_r(i, *case) for i, case in enumerate(CASES)))
    command = ["Rscript", "--vanilla", Path(__file__).with_name("oracle.R")]
    run = shutil.which("Rscript") and subprocess.run(
        command, cwd=folder, capture_output=True, text=True
    )
    if not run or "there is no package called" in run.stderr:
        pytest.skip(f"this needs R: {INSTALL}")
    assert run.returncode == 0, run.stderr
    figures = defaultdict(dict)
    for case, name, *values in (line.split("\t") for line in run.stdout.splitlines()):
        figures[case][name] = values if name == "term" else np.array(values, dtype=float)
    return figures


def bare(term):
    """R writes townBrig and (Intercept)."""
    return re.sub(r"[][()`]", "", term)


@pytest.mark.parametrize("case", range(len(CASES)), ids=lambda case: str(CASES[case]))
def test_estimates_errors_and_statistics_are_those_of_r(case, r, study, analysed):
    (formula, options), expected = CASES[case], r[str(case)]
    analysis = analysed(study, formula, **options)
    ours = analysis.coefficients.values()
    assert [bare(one.term) for one in ours] == list(map(bare, expected["term"]))
    bias_reduced = isinstance(analysis.covariance, BiasReduced)
    if bias_reduced:
        assert "se" not in options
        assert_allclose([one.stderr for one in ours], expected["cr2"], 1e-7)
        kept = np.array([one.df for one in ours]) / expected["satterthwaite"]
        assert_allclose(kept.max(), 1, 1e-7)  # shocks to whole clusters may only lower them
    for name in (
        ["estimate"] if bias_reduced else ["estimate", "stderr", "p_value", "lower", "upper"]
    ):
        assert_allclose([getattr(one, name) for one in ours], expected[name], 1e-7, err_msg=name)
    statistics = analysis.statistics()
    for name in statistics.keys() - {"rows", "observations", "clusters", "bic", "dispersion"}:
        theirs = expected[STATISTICS.get(name, name)]
        assert_allclose(statistics[name], theirs, 1e-7, atol=1e-14, err_msg=name)
    fit, influence, times = analysis.fit, analysis.influence, analysis.data.counts.astype(int)
    assert_allclose(fit.family.mean(fit.eta).repeat(times), expected["fitted"], 1e-7)
    assert_allclose(influence.leverage.repeat(times), expected["leverage"], 1e-7)
    assert_allclose(influence.cooks_distance.repeat(times), expected["cooks"], 1e-7, atol=1e-12)


def test_a_joint_test_on_few_clusters_is_the_approximate_hotelling_test(r, study, analysed):
    analysis = analysed(study, "y ~ town + factor(school)", cluster="school")
    covariance = analysis.covariance
    ours = getattr(covariance, "bias_reduced", covariance).wald(analysis.theta, np.eye(42)[1:3])
    assert_allclose(ours, r["hotelling"]["town"], 1e-7)


def test_joint_tests_are_those_of_anova(r, study):
    result = glassfit.regress(study, "y ~ x * town + sex").result
    tests = {test["term"]: test for test in result["joint_tests"]}
    assert tests["town"]["including"] == ["x:town"]
    for term, expected in r["joint"].items():
        ours = [tests[term][name] for name in ("df", "statistic", "p_value")]
        assert_allclose(ours[: len(expected)], expected, 1e-7)

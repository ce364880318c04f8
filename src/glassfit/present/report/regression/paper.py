"""A specified model's coefficients as a journal prints them: a plain table, and LaTeX."""

import math
import re

import numpy as np

from glassfit.model.specification import Estimate, Specification
from glassfit.present.report.page import TableBlock
from glassfit.present.report.plain import printable
from glassfit.present.report.words import number

UNMEASURED = "An estimate that a single cluster or row decides has no standard error."
_STATISTICS = {
    "df_residual": "residual degrees of freedom",
    "sigma": "residual SD",
    "r2": "R²",
    "adjusted_r2": "adjusted R²",
    "theta": "θ",
    "log_likelihood": "log-likelihood",
    "aic": "AIC",
    "bic": "BIC",
}
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # which would be read as arguments of \\
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"},
    **{"−": "$-$", "²": "$^2$", "θ": r"$\theta$", "\n": " "},
}


def is_finite(found: Specification, one: Estimate) -> bool:
    """Return whether the estimate is a maximum, and not just where the search stopped."""
    return not math.isnan(one.stderr) or one.term in found.unmeasured_terms


def ratio(found: Specification, one: Estimate) -> float | None:
    """The intercept's would be no ratio, and nor has a coefficient that is not determined one."""
    if one.term == "Intercept" or not is_finite(found, one):
        return None
    with np.errstate(over="ignore"):
        return float(np.exp(one.estimate))


def statistics(found: Specification) -> dict[str, str]:
    def shown(name: str, value: float) -> str:
        if isinstance(value, int):
            return f"{value:,}"
        compared = name in ("log_likelihood", "aic", "bic", "deviance") and math.isfinite(value)
        return f"{value:,.1f}" if compared else number(value)

    return {_STATISTICS.get(k, k): shown(k, value) for k, value in found.statistics.items()}


def table(found: Specification) -> TableBlock:
    """Where there are ratios, the interval is theirs."""
    named = [found.ratio.capitalize()] if found.ratio else []
    header = ["Term", "Estimate", "SE", *named, "95% CI", "p"]
    rows = [[one.term, *_figures(found, one)] for one in found.listed()]
    return TableBlock(header, rows, "<".ljust(len(header), ">"))


def _figures(found: Specification, one: Estimate) -> list[str]:
    as_ratio = bool(found.ratio)
    if math.isnan(one.stderr):
        estimate = number(one.estimate).replace("-", "−") if is_finite(found, one) else "not finite"
        return [estimate, *[""] * (3 + as_ratio)]
    p = "<0.001" if one.p_value < 0.001 else "" if math.isnan(one.p_value) else f"{one.p_value:.3f}"
    estimate, stderr, *limits = _rounded(one.stderr, one.estimate, one.stderr, one.lower, one.upper)
    if not as_ratio:
        return [estimate, stderr, " to ".join(limits), p]
    if (value := ratio(found, one)) is None:
        return [estimate, stderr, "", "", p]
    with np.errstate(over="ignore"):
        lower, upper = np.exp([one.lower, one.upper]).tolist()
    shown, *limits = _rounded(min((value - lower) / 2, lower), value, lower, upper)
    return [estimate, stderr, shown, " to ".join(limits), p]


def _rounded(error: float, *values: float) -> list[str]:
    """Round them all to the place of the error's second digit."""
    if 1e-8 < error < 1e12 and all(abs(value) < 1e15 for value in values):
        form = f"z,.{max(1 - math.floor(math.log10(error)), 0)}f"
    else:
        form = ".4g"
    return [format(value, form).replace("-", "−") for value in values]


def unlisted(found: Specification) -> list[str]:
    """Return a sentence on the terms that the table leaves out, if there are any."""
    parts = [f"{len(own):,} of {label}" for label, own in found.of_long_terms().items()]
    return (
        [f"The model has more coefficients than are listed: {', '.join(parts)}."] if parts else []
    )


def note(found: Specification) -> str:
    shown = statistics(found)
    size = f"N = {shown.get('observations', shown['rows'])}"
    wanted = ("clusters", "R²", "adjusted R²", "θ", "log-likelihood", "AIC")
    figures = [f"{name} = {shown[name].replace('-', '−')}" for name in wanted if name in shown]
    interval = [f"The CI is that of the {found.ratio}."] if found.ratio else []
    fit = f"Outcome: {found.outcome}. {'; '.join([size, *figures])}."
    blank = [UNMEASURED] if found.unmeasured else []
    return " ".join([fit, *interval, *unlisted(found), *found.notes, *blank])


def latex(found: Specification) -> str:
    """It needs no package."""
    shown = table(found)
    lines = (" & ".join(map(_escaped, row)) + r" \\" for row in [shown.header, *shown.rows])
    header, *rows = lines
    return "\n".join(
        [
            r"\begin{table}[ht]",
            r"\centering",
            rf"\caption{{{_escaped(found.formula)}}}",
            rf"\begin{{tabular}}{{{'l'.ljust(len(shown.header), 'r')}}}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            rf"\par\smallskip{{\footnotesize {_escaped(note(found))}}}",
            r"\end{table}",
        ]
    )


def _escaped(text: str) -> str:
    quoted = re.sub(r'"([^"]*)"', r"“\1”", printable(text))
    return quoted.translate(str.maketrans(_LATEX))

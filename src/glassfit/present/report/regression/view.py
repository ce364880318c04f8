"""A specified model's results: for the terminal, as JSON, and as a page."""

import math
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import PurePath
from typing import Any

import numpy as np

from glassfit.core.diagnostics import counted, quoted
from glassfit.model.report import Settled
from glassfit.model.specification import Estimate, JointTest, Specification
from glassfit.model.table_model import TableModel
from glassfit.present.report.fit import opening, whatif
from glassfit.present.report.page import (
    Block,
    Callout,
    CodeBlock,
    Fact,
    Facts,
    Folded,
    Heading,
    MathBlock,
    Page,
    Points,
    Prose,
    Row,
    TableBlock,
    Verdict,
)
from glassfit.present.report.regression import figures, paper
from glassfit.present.report.words import number

MOST_SENTENCES = 30
SHAKY_TERMS = ("collinear", "aliased", "lone_level")
LONGEST_OPEN_TABLE = 40
ASSOCIATIONS = "Each holds the other columns fixed. They are associations, and need not be causes."


def _specification(fitted: TableModel) -> Specification:
    assert fitted.report.specification is not None
    return fitted.report.specification


def record(fitted: TableModel) -> dict[str, Any]:
    found = _specification(fitted)
    return {
        **{key: getattr(found, key) for key in ("formula", "family", "outcome", "errors")},
        **found.statistics,
        "dropped_rows": found.dropped_rows,
        "df": _finite(found.df),
        "coefficients": [_coefficient(found, one) for one in found.coefficients],
        "aliased": list(found.aliased),
        "joint_tests": [_test(found, test) for test in found.tests],
        "marginal_effects": [_estimate(found, effect) for effect in found.marginal_effects],
        "headlines": [{"column": name, "text": text} for name, text in _headlines(found).items()],
        "notes": [*found.notes, *filter(None, [found.prediction_note])],
        "certificate": asdict(fitted.model.certificate),
    }


def _finite(df: float) -> float | None:
    return df if math.isfinite(df) else None


def _denominator(found: Specification, test: JointTest) -> float:
    return found.df if test.df_denominator is None else test.df_denominator


def _test(found: Specification, test: JointTest) -> dict[str, Any]:
    known = replace(test, df_denominator=_finite(_denominator(found, test)))
    return asdict(known) | {"including": list(test.including)}


def _estimate(found: Specification, one: Estimate) -> dict[str, Any]:
    return vars(one) | {"df": None if math.isnan(one.stderr) else _finite(one.df or found.df)}


def _coefficient(found: Specification, one: Estimate) -> dict[str, Any]:
    ratio = {found.ratio.replace(" ", "_"): paper.ratio(found, one)} if found.ratio else {}
    return _estimate(found, one) | ratio | {"sentence": found.sentences.get(one.term)}


def summary(fitted: TableModel) -> list[Block]:
    found = _specification(fitted)
    return [
        *filter(None, [opening.alarm(fitted.findings)]),
        Prose(_lead(fitted)),
        MathBlock(found.formula),
        _coefficients(found, found.listed()),
        *(Prose(f"{text} `glassfit regress --json` has them.") for text in paper.unlisted(found)),
        *_conventions(found),
        *_in_words(found),
        *_joint_tests(found),
        *_marginal_effects(found),
    ]


def page(fitted: TableModel) -> Page:
    found, report, certificate = _specification(fitted), fitted.report, fitted.model.certificate
    proof = "proved" if certificate.proved else "not proved"
    verdict = opening.alarm(report.findings) or _all_clear(fitted)
    blocks = [
        Prose(_lead(fitted)),
        MathBlock(found.formula),
        *opening.first_screen(fitted, verdict, _clearest(fitted)),
        Heading("Coefficients"),
        _headline(found),
        _folded(_coefficients(found, found.listed())),
        *(
            Folded(f"Show the {len(own):,} coefficients of {label}", [_coefficients(found, own)])
            for label, own in found.of_long_terms().items()
        ),
        *_conventions(found),
        *figures.coefficients(found),
        *_in_words(found),
        *_joint_tests(found),
        *_marginal_effects(found),
        *whatif.panel(fitted),
        Heading("Diagnostics"),
        Row(figures.diagnostics(found, report.rows)),
        Callout(f"Certificate, {proof}", certificate.claim, warning=not certificate.proved),
        Heading("For a paper"),
        Prose("For Word, select this table and its note, copy and paste."),
        _folded(paper.table(found)),
        Prose(paper.note(found)),
        Folded("The same in LaTeX", [CodeBlock(paper.latex(found))]),
        Heading("To reproduce"),
        CodeBlock(report.command),
        *([Prose(found.prediction_note)] if found.prediction_note else []),
    ]
    kind = f"Regression report: {PurePath(report.table).name}"
    return Page(
        f"Modelling {found.response}", blocks, f"{verdict.headline} {_lead(fitted)}", kind, verdict
    )


def _all_clear(fitted: TableModel) -> Verdict:
    text = (
        "Its estimates hold if the formula has the terms that matter, which no check can tell. "
        "Nothing was tested on unseen rows."
    )
    if coded := next((f for f in fitted.findings if f.code == "coded_slope"), None):
        headline = f"Check that {quoted(coded.columns)} is meant to have one slope."
        return Verdict("care", headline, coded.message, coded)
    if shaky := next((f for f in fitted.findings if f.code in SHAKY_TERMS), None):
        return Verdict(
            "care", "Some of its coefficients mean little one by one.", shaky.message, shaky
        )
    found = _specification(fitted)
    if _headlines(found) or all(one.term == "Intercept" for one in found.coefficients):
        return Verdict("good", "No check put this model's estimates in doubt.", text)
    return Verdict(
        "care",
        "No column is clearly related to the response.",
        f"None passes a 5% test of all its terms together. {text}",
    )


def _headlines(found: Specification) -> dict[str, str]:
    """Return the clear effects in words. A file that stores none has only its tests to go by."""
    if found.headlines is not None:
        return found.headlines
    joint = [test for test in found.tests if test.term != "all terms"]
    covered = tuple(term for test in joint for term in (test.term, *test.including))
    single = [
        one
        for one in found.coefficients
        if re.sub(r"\[.*?\]", "", one.term) not in ("Intercept", *covered)
    ]
    tested: list[JointTest | Estimate] = [*joint, *single]
    clear = [one for one in tested if one.p_value < 0.05]
    return {
        one.term: found.sentences.get(one.term) or f"Its p-value is {_p(one.p_value)}."
        for one in sorted(clear, key=lambda one: one.p_value)
    }


def _clearest(fitted: TableModel) -> list[Block]:
    found = _specification(fitted)
    items = list(_headlines(found).items())[: opening.MOST_DRIVERS]
    untested = any(math.isnan(one.p_value) for one in found.coefficients)
    none = f"None {'that could be tested ' if untested else ''}is clear of chance."
    if any(f.code == "repeated_people" and not isinstance(f, Settled) for f in fitted.findings):
        none = "None is named, since these errors don't allow for one person's several rows."
    return [Heading("The clearest effects"), Points(items) if items else Prose(none)]


def _folded(block: Block) -> Block:
    long = isinstance(block, TableBlock) and len(block.rows) > LONGEST_OPEN_TABLE
    return Folded("Show the table", [block]) if long else block


def _lead(fitted: TableModel) -> str:
    report, dropped = fitted.report, _specification(fitted).dropped_rows
    rest = f"; {dropped:,} more {'was' if dropped == 1 else 'were'} left out" if dropped else ""
    title = report.title[0].upper() + report.title[1:]
    total = _specification(fitted).statistics.get("observations")
    rows = counted(report.rows, "row") + (f" ({total:,} observations)" if total else "")
    return f"{title}, as specified, on {rows}{rest}."


def _headline(found: Specification) -> Facts:
    shown = paper.statistics(found)
    wanted = ("rows", "observations", "clusters", "R²", "residual SD", "θ", "deviance", "AIC")
    return Facts([Fact(name, shown[name]) for name in wanted if name in shown])


def _coefficients(found: Specification, estimates: Sequence[Estimate]) -> Block:
    header = ["term", *_HEADINGS, *filter(None, [found.ratio])]
    header.insert(3, "z" if math.isinf(found.df) else "t")
    own_df = any(one.df for one in found.coefficients)
    header[4:4] = ["df"] if own_df else []
    rows = []
    for one in estimates:
        cells, ratio = _cells(one), paper.ratio(found, one)
        with np.errstate(all="ignore"):
            cells.insert(3, number(np.float64(one.estimate) / one.stderr, 3))
        cells[4:4] = [number(one.df or math.nan, 3)] if own_df else []
        rows.append(cells + (["" if ratio is None else _near_one(ratio)] if found.ratio else []))
    title = f"Coefficients for {found.outcome}:"
    return TableBlock(header, rows, "<".ljust(len(header), ">"), title)


def _conventions(found: Specification) -> list[Block]:
    shown = "; ".join(f"{name} {value}" for name, value in paper.statistics(found).items())
    return [Prose(" ".join(found.notes)), Prose(f"{shown[0].upper()}{shown[1:]}.")]


_HEADINGS = ("estimate", "std. error", "p-value", "95% lower", "95% upper")


def _cells(one: Estimate) -> list[str]:
    limits = number(one.lower), number(one.upper)
    return [one.term, number(one.estimate, 6), number(one.stderr), _p(one.p_value), *limits]


def _near_one(ratio: float) -> str:
    """1.00016, and not 1."""
    return number(ratio, 4 if abs(ratio - 1) > 0.1 else 4 - int(math.log10(abs(ratio - 1) + 1e-8)))


def _p(value: float) -> str:
    return "<1e-300" if value < 1e-300 else number(value, 3)


def _in_words(found: Specification) -> list[Block]:
    sentences = [found.sentences[one.term] for one in found.listed() if one.term in found.sentences]
    if not (shown := sentences[:MOST_SENTENCES]):
        return []
    count = len(found.sentences)
    more = f" `glassfit regress --json` has all {count:,}." if count > len(shown) else ""
    return [Heading("In words"), *map(Prose, shown), Prose(ASSOCIATIONS + more)]


def _joint_tests(found: Specification) -> list[Block]:
    def row(test: JointTest) -> list[str]:
        name = f"{test.term}, with {_listed(test.including)}" if test.including else test.term
        df = _denominator(found, test)
        statistic = (
            f"χ²({test.df})" if math.isinf(df) else f"F({test.df}, {number(round(df, 1), 9)})"
        )
        if math.isnan(test.p_value):
            return [name, "none", "", ""]
        return [name, statistic, number(test.statistic), _p(test.p_value)]

    if not found.tests:
        return []
    header = ["term", "test", "statistic", "p-value"]
    title = "Wald tests that a term has no effect:"
    return [Heading("Joint tests"), TableBlock(header, list(map(row, found.tests)), "<>>>", title)]


def _listed(terms: Sequence[str]) -> str:
    return " and ".join(terms) if len(terms) <= 2 else f"its {len(terms)} interactions"


def _marginal_effects(found: Specification) -> list[Block]:
    """Those of a linear model of plain columns only repeat its coefficients."""
    own = {one.term: one.estimate for one in found.coefficients}
    effects = found.marginal_effects
    if all(math.isclose(e.estimate, own.get(e.term, math.nan), rel_tol=1e-6) for e in effects):
        return []
    title = (
        f"The change in {found.marginal_scale} per unit of a number, or from the reference level, "
        "averaged over the rows:"
    )
    table = TableBlock(["column", *_HEADINGS], list(map(_cells, effects)), "<>>>>>", title)
    return [Heading("Average marginal effects"), table]

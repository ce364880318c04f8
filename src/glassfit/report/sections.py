"""The parts of a fit's story that are words and tables, for the terminal and the page alike."""

from dataclasses import fields

import numpy as np

from glassfit.diagnostics import Certificate
from glassfit.explain.equation import read_model
from glassfit.explain.terms import Told, told_terms
from glassfit.explain.units import shortened
from glassfit.linear.summary import Summary
from glassfit.model.report import Assessment, Effect, Entry, FitReport, Score
from glassfit.model.table_model import TableModel
from glassfit.model.tasks.task import Task
from glassfit.report import words
from glassfit.report.page import Block, Callout, Formula, Heading, Prose, Table, callouts
from glassfit.report.words import figure, label, number

NOT_CAUSES = (
    "Effects are not causes: they show what the model learned from these rows, not what would "
    "happen if you changed a column."
)
MOST_COLUMNS = 30
MOST_COEFFICIENTS = 300
MOST_SENTENCES = 3


def fit_summary(fitted: TableModel) -> list[Block]:
    """What `glassfit fit` prints."""
    report, equation = fitted.report, read_model(fitted).equation
    return [
        Prose(words.task(fitted)),
        leaderboard(report),
        Prose(words.verdict(fitted)),
        *([Formula(equation)] if equation else []),
        *_strongest(told_terms(fitted)),
        score_table(report.assessment, report.baseline, f"Assessed on {report.testing}:"),
        *detail(report.assessment, fitted.task, brief=True),
    ]


def _strongest(terms: list[Told]) -> list[Block]:
    rows = [[shortened(told.term.title, 30), told.sentence] for told in terms[:MOST_SENTENCES]]
    some = len(rows) < len(terms)
    title = f"The strongest of its {len(terms):,} terms:" if some else "Its terms:"
    return [Table(["term", "effect"], rows, "<<", title, wraps=True)] if terms else []


def explanation(fitted: TableModel) -> list[Block]:
    """What `glassfit explain` prints."""
    return [
        Prose(f"{words.task(fitted)} {words.verdict(fitted)}"),
        Heading("What matters"),
        importance(fitted),
        Prose(NOT_CAUSES),
        Heading("The model"),
        *model(fitted),
        *([Heading("Beware"), *callouts(fitted.findings)] if fitted.report.findings else []),
    ]


def leaderboard(report: FitReport) -> Table:
    def row(entry: Entry, remark: str) -> list[str]:
        stderr = figure(report.metric, entry.stderr, digits=2)
        return [entry.name, figure(report.metric, entry.value), f"± {stderr}", remark]

    rows = [row(entry, entry.settings) for entry in report.leaderboard]
    if report.yardstick:
        rows.append(row(report.yardstick, "scikit-learn's, as a yardstick; never chosen"))
    rows += [[name, "", "", f"skipped: {reason}"] for name, reason in report.skipped.items()]
    return Table(
        ["model", label(report.metric), "std. error", "settings"],
        rows,
        "<>><",
        title=f"Compared by {report.validation}:",
        marked=[entry.name for entry in report.leaderboard].index(report.chosen.name),
    )


def score_table(assessment: Assessment, baseline: dict[str, Score] | None, title: str) -> Table:
    rows = [
        [label(name), figure(name, score.value), words.interval(name, score)]
        + ([figure(name, baseline[name].value)] if baseline else [])
        for name, score in assessment.scores.items()
    ]
    header = ["score", "value", "95% interval", *(["baseline"] if baseline else [])]
    return Table(header, rows, "<>>>"[: len(header)], title)


def detail(assessment: Assessment, task: Task, brief: bool = False) -> list[Block]:
    """Coverage of the intervals, or precision, recall and lift by list size."""
    if not task.classes:
        covered = f"Approximate 90% intervals covered {assessment.covered:.0%} of these rows"
        return [Prose(f"{covered}.") if brief else _coverage(assessment, f"{covered}:")]
    if task.positive is None or not assessment.lists:
        return []
    rows = [
        [
            f"{top.share:.0%}",
            f"{top.threshold:.3f}",
            *map("{:.1%}".format, (top.precision, top.recall)),
            f"{top.lift:.1f}×",
        ]
        for top in assessment.lists
    ]
    title = f'Listing the rows likeliest to be "{task.classes[task.positive]}":'
    return [Table(["top", "threshold", "precision", "recall", "lift"], rows, ">>>>>", title)]


def _coverage(assessment: Assessment, title: str) -> Table:
    rows = [
        [f"{number(b.low)} to {number(b.high)}", f"{b.rows:,}", f"{b.covered:.0%}", number(b.width)]
        for b in assessment.coverage
    ]
    return Table(["predicted", "rows", "covered", "mean width"], rows, "<>>>", title)


def importance(fitted: TableModel) -> Table:
    report, shown = fitted.report, fitted.report.effects[:MOST_COLUMNS]
    rows = [
        [effect.column, number(effect.importance, 3), _effect(effect, fitted.task)]
        for effect in shown
    ]
    of = f" (the top {len(shown)} of {len(report.effects):,})" * (len(report.effects) > len(shown))
    on = "the fitted rows" if report.specification else "unseen rows"
    title = f"How much worse the {label(report.metric)} gets on {on} when a column is shuffled"
    return Table(["column", "importance", "effect"], rows, "<><", f"{title}{of}:")


def drawn_classes(effect: Effect, task: Task, most: int) -> list[int]:
    """The positive class, or else those whose probability the column moves most."""
    if task.positive is not None or effect.predictions is None:
        return [task.positive or 0]
    return sorted(np.argsort(-np.ptp(effect.predictions, axis=0), kind="stable")[:most].tolist())


def _effect(effect: Effect, task: Task) -> str:
    if effect.predictions is None:
        return ""
    (output,) = drawn_classes(effect, task, most=1)
    curve = effect.predictions[:, output]
    if np.ptp(curve) == 0:
        return "none"

    def point(i: int) -> str:
        value, height = effect.values[i], curve[i]
        at = f"for {value}" if isinstance(value, str) else f"at {value:.6g}"
        return f"{height:.0%} {at}" if task.classes else f"{number(height)} {at}"

    subject = f"P({task.classes[output]})" if task.classes else task.target
    ends = [int(curve.argmin()), int(curve.argmax())]
    if not isinstance(effect.values[0], str):  # in order along the column, by way of any turn
        slight = np.ptp(curve) / 4
        turns = [i for i in ends if min(abs(curve[i] - curve[[0, -1]])) > slight]
        ends = sorted({0, *turns, len(curve) - 1})
    return f"{subject} goes from " + " to ".join(map(point, ends))


def model(fitted: TableModel) -> list[Block]:
    reading = read_model(fitted)
    blocks: list[Block] = [Formula(reading.equation)] if reading.equation else []
    if reading.coefficients:
        blocks += _coefficients(reading.coefficients)
    if reading.notes:
        blocks.append(Prose(" ".join(reading.notes)))
    if terms := told_terms(fitted):
        blocks += _terms(terms)
    return [*blocks, _certificate(fitted.model.certificate)]


def _terms(terms: list[Told]) -> list[Block]:
    rows = [
        [told.term.title, number(told.importance, 3), f"{told.freedom:,.1f}", told.sentence]
        for told in terms[:MOST_COEFFICIENTS]
    ]
    title = (
        "Importance is a term's standard deviation over the rows; df is its degrees of freedom, "
        "about 1 for a straight line:"
    )
    blocks: list[Block] = [
        Table(["term", "importance", "df", "effect"], rows, "<>><", title, wraps=True)
    ]
    if len(terms) > len(rows):
        blocks.append(Prose(f"`glassfit explain --json` has all {len(terms):,} terms."))
    return blocks


def _coefficients(summary: Summary) -> list[Block]:
    header, *rows = summary.cells()
    for row in rows:
        if summary.log_odds and row[0].endswith("intercept"):
            row[-1] = ""  # the odds where every column is 0, which is no ratio
    blocks: list[Block] = [Table(header, rows[:MOST_COEFFICIENTS], "<" + ">" * (len(header) - 1))]
    if len(rows) > MOST_COEFFICIENTS:
        blocks.append(Prose(f"`glassfit explain --json` has all {len(rows):,} coefficients."))
    if figures := summary.figures():
        blocks.append(Prose("; ".join(figures) + "."))
    return blocks


def _certificate(certificate: Certificate) -> Callout:
    figures = [
        f"{field.name.replace('_', ' ')} {value if isinstance(value, str) else number(value, 3)}"
        for field in fields(certificate)[2:]
        if isinstance(value := getattr(certificate, field.name), str | float | int)
        and not isinstance(value, bool)
    ]
    text = certificate.claim + f" ({', '.join(figures)})" * bool(figures)
    verdict = "proved" if certificate.proved else "not proved"
    return Callout(f"Certificate, {verdict}", text, warning=not certificate.proved)

"""The parts of a fit's story that are words and tables, for the terminal and the page alike."""

from dataclasses import fields, replace

from glassfit.core.diagnostics import Certificate
from glassfit.learners.linear.summary import Summary
from glassfit.model.certificates import AdditiveCertificate
from glassfit.model.report import Assessment, Entry, FitReport, Score
from glassfit.model.table_model import TableModel
from glassfit.predict.account import Account
from glassfit.present.explain import drivers
from glassfit.present.explain.equation import read_model
from glassfit.present.explain.terms import TermSummary, term_summaries
from glassfit.present.report import words
from glassfit.present.report.fit import edits, opening
from glassfit.present.report.page import (
    Block,
    Callout,
    Heading,
    MathBlock,
    Points,
    Prose,
    TableBlock,
    callouts,
)
from glassfit.present.report.words import figure, label, number

NOT_CAUSES = (
    "Effects are not causes: they show what the model learned from these rows, not what would "
    "happen if you changed a column."
)
EQUAL = "what the model predicts with other things equal"
MOST_COLUMNS = 30
MOST_COEFFICIENTS = 300


def fit_summary(fitted: TableModel) -> list[Block]:
    """What `glassfit fit` prints: the report's order, on one screen."""
    report, equation = fitted.report, read_model(fitted).equation
    evidence = [_compared(report), _assessed(report)] if fitted.has_scores else []
    _, matters = opening.matters(fitted)
    return [
        opening.verdict(fitted),
        Prose(f"{words.task(fitted)} {opening.skill(fitted)}"),
        replace(matters, title=f"What matters most, by {EQUAL}:")
        if isinstance(matters, Points)
        else matters,
        Prose(" ".join([words.model(fitted), *evidence])),
        *([MathBlock(equation)] if equation else []),
        *edits.directions(fitted),
        *edits.blocks(fitted),
    ]


def _compared(report: FitReport) -> str:
    entries = [*report.leaderboard, *filter(None, [report.yardstick])]
    scores = [f"{entry.name} {figure(report.metric, entry.value)}" for entry in entries]
    yardstick = " (a yardstick)" if report.yardstick else ""
    skipped = f" Skipped: {', '.join(report.skipped)}." if report.skipped else ""
    how = f"Compared by {report.validation}, in {label(report.metric)}"
    passed_over = report.choice and report.chosen.name != report.leaderboard[0].name
    why = f" {report.choice}" if passed_over else ""
    return f"{how}: {', '.join(scores)}{yardstick}.{why}{skipped}"


def _assessed(report: FitReport) -> str:
    scores = [
        f"{label(name)} {figure(name, s.value)}" for name, s in report.assessment.scores.items()
    ]
    found = report.assessment
    covered = f"; 90% intervals covered {found.covered:.0%}" if found.coverage else ""
    return f"Assessed on {report.testing}: {', '.join(scores)}{covered}."


def in_brief(fitted: TableModel) -> str:
    """Any reason to distrust the model, then which it is and how good."""
    alarm = opening.alarm(fitted.findings)
    return " ".join(
        [*([alarm.headline] if alarm else []), words.model(fitted), opening.skill(fitted)]
    )


def explanation(fitted: TableModel) -> list[Block]:
    """What `glassfit explain` prints."""
    return [
        Prose(f"{words.task(fitted)} {in_brief(fitted)}"),
        Heading("What matters"),
        importance(fitted),
        Prose(NOT_CAUSES),
        Heading("The model"),
        *model(fitted),
        *([Heading("Beware"), *callouts(fitted.findings)] if fitted.report.findings else []),
    ]


def leaderboard(report: FitReport) -> TableBlock:
    def row(entry: Entry, remark: str) -> list[str]:
        stderr = figure(report.metric, entry.stderr, digits=2)
        return [entry.name, figure(report.metric, entry.value), f"± {stderr}", remark]

    rows = [row(entry, entry.settings) for entry in report.leaderboard]
    if report.yardstick:
        rows.append(row(report.yardstick, "scikit-learn's, as a yardstick; never chosen"))
    rows += [[name, "", "", f"skipped: {reason}"] for name, reason in report.skipped.items()]
    return TableBlock(
        ["model", label(report.metric), "std. error", "settings"],
        rows,
        "<>><",
        title=f"Compared by {report.validation}:",
        marked=[entry.name for entry in report.leaderboard].index(report.chosen.name),
    )


def score_table(
    assessment: Assessment, baseline: dict[str, Score] | None, title: str
) -> TableBlock:
    rows = [
        [label(name), figure(name, score.value), words.interval(name, score)]
        + ([figure(name, baseline[name].value)] if baseline else [])
        for name, score in assessment.scores.items()
    ]
    header = ["score", "value", "95% interval", *(["baseline"] if baseline else [])]
    return TableBlock(header, rows, "<>>>"[: len(header)], title)


def importance(fitted: TableModel) -> TableBlock:
    every = Account(fitted).drivers
    shown = every[:MOST_COLUMNS]
    rows = [[one.name, number(one.importance, 3), drivers.sentence(fitted, one)] for one in shown]
    title = (
        f"How far each typically moves {fitted.scale.gauge}, and {EQUAL}"
        if fitted.model.readable
        else f"How much worse the {label(fitted.report.metric)} gets on unseen rows when a column "
        "is shuffled, for the model as tested, before its refit"
    )
    of = f" (the top {len(shown)} of {len(every):,})" if len(every) > len(shown) else ""
    return TableBlock(["column", "importance", "effect"], rows, "<><", f"{title}{of}:", wraps=True)


def model(fitted: TableModel) -> list[Block]:
    reading = read_model(fitted)
    blocks: list[Block] = [MathBlock(reading.equation)] if reading.equation else []
    if reading.coefficients:
        blocks += _coefficients(reading.coefficients)
    if reading.notes:
        blocks.append(Prose(" ".join(reading.notes)))
    if terms := term_summaries(fitted):
        blocks += _terms(terms)
    return [*blocks, *edits.blocks(fitted), _certificate(fitted.model.certificate)]


def _terms(terms: list[TermSummary]) -> list[Block]:
    rows = [
        [
            t.term.title,
            number(t.importance, 3),
            "-" if t.edf is None else f"{t.edf:,.1f}",
            t.sentence,
        ]
        for t in terms[:MOST_COEFFICIENTS]
    ]
    title = (
        "Importance is a term's standard deviation over the rows; df is its degrees of freedom, "
        "about 1 for a straight line:"
    )
    blocks: list[Block] = [
        TableBlock(["term", "importance", "df", "effect"], rows, "<>><", title, wraps=True)
    ]
    if len(terms) > len(rows):
        blocks.append(Prose(f"`glassfit explain --json` has all {len(terms):,} terms."))
    return blocks


def _coefficients(summary: Summary) -> list[Block]:
    header, *rows = summary.cells()
    for row in rows:
        if summary.log_odds and row[0].endswith("intercept"):
            row[-1] = ""  # the odds where every column is 0, which is no ratio
    blocks: list[Block] = [
        TableBlock(header, rows[:MOST_COEFFICIENTS], "<" + ">" * (len(header) - 1))
    ]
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
    if isinstance(certificate, AdditiveCertificate):  # whose count of steps tells a reader nothing
        power = certificate.power
        estimated = power is not None and power % 1  # a whole power comes with the distribution
        text = certificate.claim
        text += f" The variance goes with the mean to the power {power:.3g}." if estimated else ""
    verdict = "proved" if certificate.proved else "not proved"
    return Callout(f"Certificate, {verdict}", text, warning=not certificate.proved)

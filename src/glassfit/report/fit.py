"""The report of a fit: the verdict first, then the evidence for it."""

from pathlib import PurePath

from glassfit.explain.terms import told_terms
from glassfit.model.table_model import TableModel
from glassfit.report import decisions, figures, records, sections, terms, words
from glassfit.report.page import (
    Block,
    Code,
    Fact,
    Facts,
    Folded,
    Heading,
    Page,
    Prose,
    Row,
    Table,
    callouts,
)

LONGEST_OPEN_TABLE = 25


summary, record = sections.fit_summary, records.fit_result


def page(fitted: TableModel) -> Page:
    report = fitted.report
    blocks = [
        _headline(fitted),
        Heading("Beware"),
        *(
            callouts(report.findings)
            or [Prose("The checks on this table and model found nothing.")]
        ),
        Heading("How the model was chosen"),
        *_choice(fitted),
        Heading("How it does on unseen rows"),
        *_assessment(fitted),
        *decisions.gains(fitted),
        Heading("What matters"),
        *_effects(fitted),
        *decisions.waterfalls(fitted),
        Heading("The model"),
        *map(_folded, sections.model(fitted)),
        Heading("How each column was read"),
        _folded(_columns(fitted)),
        Heading("To reproduce"),
        Code(report.command),
    ]
    title = f"Predicting {fitted.task.target}"
    return Page(
        title,
        blocks,
        lead=words.verdict(fitted),
        kind=f"Model report: {PurePath(report.table).name}",
    )


def _folded(block: Block) -> Block:
    long = isinstance(block, Table) and len(block.rows) > LONGEST_OPEN_TABLE
    return Folded("Show the table", [block]) if long else block


def _headline(fitted: TableModel) -> Facts:
    report = fitted.report
    scores = report.assessment.scores
    facts = [
        Fact(
            words.label(name),
            words.figure(name, scores[name].value),
            f"95%: {words.interval(name, scores[name])}",
        )
        for name in fitted.task.headline
    ]
    columns = f"{len(fitted.schema.features):,} columns used"
    return Facts([*facts, Fact("rows", f"{report.rows:,}", columns)])


def _choice(fitted: TableModel) -> list[Block]:
    report = fitted.report
    why = words.why_chosen(fitted)
    curves = [figures.error_curve(curve, report.metric) for curve in report.curves]
    gap = (
        "Training error keeps falling as a model grows more complex; validation error shows when "
        "that stops helping. A learning curve that is still improving means more rows would help."
    )
    return [
        Prose(f'{words.task(fitted)} The choice is "{report.chosen.name}". {why}'),
        figures.leaderboard(report),
        sections.leaderboard(report),
        Prose(gap),
        Row(curves),
    ]


def _assessment(fitted: TableModel) -> list[Block]:
    report, task = fitted.report, fitted.task
    found, charts = report.assessment, []
    if found.confusion is not None:
        charts.append(figures.confusion(found.confusion, task.classes))
    if found.roc:
        charts.append(figures.roc(found.roc))
    if found.calibration is not None:
        charts.append(figures.calibration(found.calibration, task))
    scores = sections.score_table(found, report.baseline, "Scores, with bootstrap intervals:")
    return [
        Prose(f"Assessed on {report.testing}, before the final fit on all rows."),
        Row([scores, *sections.detail(found, task)]),
        Row(charts or figures.regression(found, task.target)),
    ]


def _effects(fitted: TableModel) -> list[Block]:
    if told := told_terms(fitted):
        return [
            figures.importance(fitted.report),
            Prose(f"{terms.HOW_TO_READ} {sections.NOT_CAUSES}"),
            *terms.blocks(told),
        ]
    kinds = {column.name: column.kind for column in fitted.schema.features}
    how = "Each chart shows the average prediction when every row is given that value."
    return [
        figures.importance(fitted.report),
        Prose(f"{how} {sections.NOT_CAUSES}"),
        Row(figures.effects(fitted.report, fitted.task, kinds)),
    ]


def _columns(fitted: TableModel) -> Table:
    schema = fitted.schema
    jobs = {
        "weight": schema.weight,
        "group": schema.group,
        "time": schema.time,
        "count": schema.count,
    }
    used = [
        ("target", schema.task.column),
        *((job, column) for job, column in jobs.items() if column),
        *(("feature", column) for column in schema.features),
    ]
    rows = [[column.name, column.kind, job, column.description] for job, column in used]
    rows += [[name, kind, "not used", ""] for name, kind in fitted.report.unused.items()]
    return Table(["column", "kind", "role", "notes"], rows, "<<<<")

"""The report of a fit: the verdict first, then the evidence for it."""

from pathlib import PurePath

from glassfit.modeling.fitted import Fitted
from glassfit.report import figures, sections, words
from glassfit.report.page import Block, Code, Fact, Facts, Folded, Heading, Page, Prose, Row, Table

LONGEST_OPEN_TABLE = 25


def fit_page(fitted: Fitted) -> Page:
    record = fitted.record
    blocks = [
        _headline(fitted),
        Heading("Beware"),
        *(
            sections.findings(record)
            or [Prose("The checks on this table and model found nothing.")]
        ),
        Heading("How the model was chosen"),
        *_choice(fitted),
        Heading("How it does on unseen rows"),
        *_assessment(fitted),
        Heading("What matters"),
        *_effects(fitted),
        Heading("The model"),
        *map(_folded, sections.model(fitted)),
        Heading("How each column was read"),
        _folded(_columns(fitted)),
        Heading("To reproduce"),
        Code(record.command),
    ]
    title = f"Predicting {fitted.schema.target.name}"
    return Page(
        title,
        blocks,
        lead=words.verdict(fitted),
        kind=f"Model report: {PurePath(record.table).name}",
    )


def _folded(block: Block) -> Block:
    long = isinstance(block, Table) and len(block.rows) > LONGEST_OPEN_TABLE
    return Folded("Show the table", [block]) if long else block


def _headline(fitted: Fitted) -> Facts:
    record, classes = fitted.record, fitted.schema.target.classes
    scores = record.assessment.scores
    shown = ["accuracy", "log_loss", "auc"] if classes else ["mae", "rmse", "r2"]
    facts = [
        Fact(
            words.label(name),
            words.figure(name, scores[name].value),
            f"95%: {words.interval(name, scores[name])}",
        )
        for name in shown
    ]
    columns = f"{len(fitted.schema.features):,} columns used"
    return Facts([*facts, Fact("rows", f"{record.rows:,}", columns)])


def _choice(fitted: Fitted) -> list[Block]:
    record = fitted.record
    best = record.leaderboard[0].name == record.chosen.name
    why = "It scored best." if best else "It is the simplest within a standard error of the best."
    curves = [figures.error_curve(curve, record.metric) for curve in record.curves]
    gap = (
        "Training error keeps falling as a model grows more complex; validation error shows when "
        "that stops helping. A learning curve that is still improving means more rows would help."
    )
    return [
        Prose(f'{words.task(fitted)} The choice is "{record.chosen.name}". {why}'),
        figures.leaderboard(record),
        sections.leaderboard(record),
        Prose(gap),
        Row(curves),
    ]


def _assessment(fitted: Fitted) -> list[Block]:
    record, target = fitted.record, fitted.schema.target
    found, charts = record.assessment, []
    if found.confusion is not None:
        charts.append(figures.confusion(found.confusion, target.classes))
    if found.roc:
        charts.append(figures.roc(found.roc))
    if found.calibration is not None:
        charts.append(figures.calibration(found.calibration, target))
    scores = sections.score_table(found, record.baseline, "Scores, with bootstrap intervals:")
    return [
        Prose(f"Assessed on {record.testing}, before the final fit on all rows."),
        Row([scores, *sections.detail(found, target)]),
        Row(charts or figures.regression(found, target.name)),
    ]


def _effects(fitted: Fitted) -> list[Block]:
    kinds = {column.name: column.kind for column in fitted.schema.features}
    how = "Each chart shows the average prediction when every row is given that value."
    return [
        figures.importance(fitted.record),
        Prose(f"{how} {sections.NOT_CAUSES}"),
        Row(figures.effects(fitted.record, fitted.schema.target, kinds)),
    ]


def _columns(fitted: Fitted) -> Table:
    schema = fitted.schema
    jobs = {"weight": schema.weight, "group": schema.group, "time": schema.time}
    used = [
        ("target", schema.target.column),
        *((job, column) for job, column in jobs.items() if column),
        *(("feature", column) for column in schema.features),
    ]
    rows = [[column.name, column.kind, job, column.description] for job, column in used]
    rows += [[name, kind, "not used", ""] for name, kind in fitted.record.unused.items()]
    return Table(["column", "kind", "role", "notes"], rows, "<<<<")

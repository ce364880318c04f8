"""The report of a fit: the verdict first, then the evidence for it."""

from pathlib import PurePath

from glassfit.core.diagnostics import counted
from glassfit.model.table_model import TableModel
from glassfit.present.explain.terms import term_summaries
from glassfit.present.report import words
from glassfit.present.report.fit import (
    decisions,
    figures,
    opening,
    records,
    sections,
    terms,
    whatif,
)
from glassfit.present.report.fit.tasks import presenter
from glassfit.present.report.page import (
    Block,
    CodeBlock,
    Folded,
    Heading,
    Page,
    Prose,
    Row,
    TableBlock,
)

LONGEST_OPEN_TABLE = 25


summary, record = sections.fit_summary, records.fit_result


def page(fitted: TableModel) -> Page:
    report, verdict = fitted.report, opening.verdict(fitted)
    blocks = [
        *opening.first_screen(fitted, verdict, opening.matters(fitted)),
        *whatif.panel(fitted),
        Heading("What each column does"),
        *_effects(fitted),
        *decisions.waterfalls(fitted),
        Heading("How it does on unseen rows"),
        *_assessment(fitted),
        *decisions.gains(fitted),
        Heading("How the model was chosen"),
        *_choice(fitted),
        Heading("The model"),
        *map(_folded, sections.model(fitted)),
        Heading("How each column was read"),
        _folded(_columns(fitted)),
        Heading("To reproduce"),
        CodeBlock(report.command),
    ]
    source = f"{PurePath(report.table).name}, {counted(report.rows, 'row')}"
    lead = f"{verdict.headline} {opening.skill(fitted)}"
    return Page(
        f"Predicting {fitted.task.target}", blocks, lead, f"Model report: {source}", verdict
    )


def _folded(block: Block) -> Block:
    long = isinstance(block, TableBlock) and len(block.rows) > LONGEST_OPEN_TABLE
    return Folded("Show the table", [block]) if long else block


def _choice(fitted: TableModel) -> list[Block]:
    report = fitted.report
    why = words.why_chosen(fitted)
    curves = [figures.error_curve(curve, report) for curve in report.curves]
    gap = (
        "Training error is measured on rows that a model learned from, and validation error on "
        "others, so only the second shows what helps. A learning curve that is still improving "
        "means that more rows would help. Its smaller fits may run on only some folds, and are "
        "then scaled for how hard those are."
    )
    return [
        Prose(f"{words.task(fitted)} {words.model(fitted)} {why}"),
        Row([sections.leaderboard(report), figures.leaderboard(report)]),
        *([Prose(gap)] if curves else []),
        Row(curves),
    ]


def _assessment(fitted: TableModel) -> list[Block]:
    report, shown = fitted.report, presenter(fitted)
    found = report.assessment
    scores = sections.score_table(found, report.baseline, "Scores, with bootstrap intervals:")
    return [
        Prose(f"Assessed on {report.testing}, before the final fit on all rows."),
        *shown.charts(found),
        scores,
        Prose(words.glossary(fitted)),
        *shown.tables(found),
    ]


def _effects(fitted: TableModel) -> list[Block]:
    if summaries := term_summaries(fitted):
        return [
            figures.importance(fitted.report),
            Prose(f"{terms.HOW_TO_READ} {sections.NOT_CAUSES}"),
            *terms.blocks(summaries),
        ]
    how = figures.about_effects(fitted.report)
    return [
        figures.importance(fitted.report),
        Prose(f"{how} {sections.NOT_CAUSES}"),
        Row(figures.effects(fitted, presenter(fitted).prediction_axis)),
    ]


def _columns(fitted: TableModel) -> TableBlock:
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
        *(("exposure" if c == schema.exposure else "feature", c) for c in schema.features),
    ]
    rows = [[column.name, column.kind, job, column.description] for job, column in used]
    rows += [[name, kind, "not used", ""] for name, kind in fitted.report.unused.items()]
    return TableBlock(["column", "kind", "role", "notes"], rows, "<<<<")

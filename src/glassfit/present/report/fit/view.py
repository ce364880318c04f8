"""The report of a fit: the verdict first, then the evidence for it."""

from dataclasses import replace
from pathlib import PurePath

from glassfit.core.diagnostics import counted
from glassfit.model.table_model import TableModel
from glassfit.present.explain.terms import TermSummary, drawn_terms
from glassfit.present.report import words
from glassfit.present.report.fit import (
    card,
    decisions,
    edits,
    figures,
    frontier,
    misses,
    opening,
    records,
    sections,
    terms,
    values,
    whatif,
)
from glassfit.present.report.fit.tasks import presenter
from glassfit.present.report.page import (
    Block,
    CodeBlock,
    ContentsBlock,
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
    drawn = drawn_terms(fitted)
    detail = [
        *whatif.panel(fitted),
        Heading("What each column does"),
        *_effects(fitted, drawn),
        *decisions.waterfalls(fitted),
        *(_evidence(fitted) if fitted.has_scores else []),
        Heading("The model"),
        *map(_folded, sections.model(fitted)),
        Heading("How each column was read"),
        Prose(_counted_columns(fitted)),
        _folded(_columns(fitted), printed=False),
        Heading("To reproduce"),
        CodeBlock(report.command),
    ]
    detail = [replace(b, linked=True) if isinstance(b, Heading) else b for b in detail]
    contents = ContentsBlock([block.text for block in detail if isinstance(block, Heading)])
    glance = [*card.blocks(drawn), *edits.directions(fitted), contents]
    blocks = [*opening.first_screen(fitted, verdict, opening.matters(fitted), glance), *detail]
    source = f"{PurePath(report.table).name}, {counted(report.rows, 'row')}"
    lead = f"{verdict.headline} {opening.skill(fitted)}"
    return Page(
        f"Predicting {fitted.task.target}", blocks, lead, f"Model report: {source}", verdict
    )


def _evidence(fitted: TableModel) -> list[Block]:
    return [
        Heading(f"How it does on {'later' if fitted.schema.time else 'unseen'} rows"),
        *_assessment(fitted),
        *decisions.gains(fitted),
        *misses.blocks(fitted),
        Heading("How the model was chosen"),
        *_choice(fitted),
    ]


def _folded(block: Block, printed: bool = True) -> Block:
    if isinstance(block, TableBlock) and block.wraps:  # its sentences stand under the charts too
        return Folded("Show the terms as a table", [block], printed=False)
    long = isinstance(block, TableBlock) and len(block.rows) > LONGEST_OPEN_TABLE
    return Folded("Show the table", [block], printed) if long else block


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
        *frontier.charts(report),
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


def _effects(fitted: TableModel, summaries: list[TermSummary]) -> list[Block]:
    if not fitted.model.terms:
        return [Prose("No column does anything: every row gets the same prediction.")]
    if summaries:
        return [
            figures.importance(fitted),
            Prose(f"{terms.HOW_TO_READ} {sections.NOT_CAUSES}"),
            values.by_hand(fitted, summaries),
            *terms.blocks(summaries),
            *presenter(fitted).effects(),
        ]
    how = figures.about_effects(fitted)
    return [
        figures.importance(fitted),
        Prose(f"{how} {sections.NOT_CAUSES}"),
        Row(figures.effects(fitted, presenter(fitted).prediction_axis)),
    ]


def _counted_columns(fitted: TableModel) -> str:
    features, unused = len(fitted.schema.features), len(fitted.report.unused)
    left_out = f" It was not offered {counted(unused, 'other column')}." if unused else ""
    return (
        f"The model uses {len(fitted.model.columns):,} of {counted(features, 'feature')}.{left_out}"
    )


def _columns(fitted: TableModel) -> TableBlock:
    schema = fitted.schema
    jobs = {
        "weight": schema.weight,
        "group": schema.group,
        "time": schema.time,
        "count": schema.count,
    }
    used = [
        *(("target", column) for column in (schema.task.column, *schema.task.companions)),
        *((job, column) for job, column in jobs.items() if column),
        *(("exposure" if c == schema.exposure else "feature", c) for c in schema.features),
    ]
    idle = set(fitted.unneeded)
    used = [("no term" if job == "feature" and c.name in idle else job, c) for job, c in used]
    rows = [[column.name, column.kind, job, column.description] for job, column in used]
    rows += [[name, kind, "not used", ""] for name, kind in fitted.report.unused.items()]
    return TableBlock(["column", "kind", "role", "notes"], rows, "<<<<")

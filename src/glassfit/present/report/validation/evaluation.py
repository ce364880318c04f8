"""A model's scores on a later table: in words, as a report and as JSON."""

from dataclasses import replace
from typing import Any

from glassfit.core.formatting import significant
from glassfit.present.report import words
from glassfit.present.report.fit import edits, records, sections
from glassfit.present.report.fit.tasks import presenter
from glassfit.present.report.page import Block, Heading, Page, Prose, TableBlock
from glassfit.present.report.validation import document, wording
from glassfit.selection.metrics import METRICS
from glassfit.workflows.validate.evaluation import Evaluation

BY_THRESHOLD = ("accuracy", "precision", "recall")
WORSE = "worse than"


def summary(found: Evaluation) -> list[Block]:
    return [
        *_scored(found, found.table),
        *document.statistics(found.validation),
        *_detail(found),
        *document.segment_tables(found.validation),
    ]


def page(found: Evaluation) -> Page:
    fitted, table, (how, scored) = found.fitted, wording.file_name(found.table), _against_fit(found)
    findings = [*fitted.doubts, *found.findings]
    grave, notes = wording.shared_findings(findings, [fitted.schema], [found.table])
    about = f"The model is {fitted.report.title}, which learned from {fitted.report.rows:,} rows."
    return Page(
        f"The model of {fitted.task.target}, on {table}",
        [
            *(*grave, Heading("Scores"), Prose(about), *_scored(found, table), *_detail(found)),
            *(*edits.blocks(fitted), *document.sections(found.validation), *notes),
        ],
        lead=f"How the model does on {len(found.validation.rows):,} rows whose target is known.",
        kind="validation report",
        verdict=document.verdict(found.validation, found.findings, how == WORSE, scored),
    )


def _scored(found: Evaluation, table: str) -> list[Block]:
    task, rows = found.fitted.task, found.validation.rows
    told = (
        task.told_census(task.census(rows.y), len(rows)),
        task.definition,
        _against_fit(found)[1],
    )
    return [_scores(found, table), *map(Prose, filter(None, told))]


def _detail(found: Evaluation) -> list[Block]:
    return [*presenter(found.fitted).tables(found.assessment), *_costs(found)]


def record(found: Evaluation) -> dict[str, Any]:
    result = records.scores(found.assessment) | records.detail(found.assessment)
    result |= document.record(found.validation)
    fitted = found.fitted
    result["at_fit"] = records.scores(fitted.report.assessment) if fitted.has_scores else None
    if judged := found.fitted.task.about().get("judged_by"):
        result["judged_by"] = judged
    if found.decision.costs:
        rules = {rule: outcome._asdict() for rule, outcome in found.outcomes.items()}
        costs = dict(zip(("false_positive", "false_negative"), found.decision.costs, strict=True))
        result |= {"threshold": found.decision.cutoff, "costs": costs | {"rules": rules}}
    return result


def _scores(found: Evaluation, name: str) -> TableBlock:
    """`fit` answered the likeliest class, so a score that follows a threshold has no like there."""
    new, old = found.assessment, found.fitted.report.assessment.scores
    cutoff = found.decision.cutoff
    at = "" if cutoff is None else f", at a threshold of {cutoff:.4g}"
    title = f'Predicting "{found.fitted.task.target}" in {new.rows:,} rows of {name}{at}:'
    table = sections.score_table(new, None, title)
    if not old:
        return table

    def at_fit(name: str) -> list[str]:
        if name not in old or (cutoff is not None and name in BY_THRESHOLD):
            return ["", ""]
        return [words.figure(name, old[name].value), words.interval(name, old[name])]

    rows = [[*row, *at_fit(name)] for row, name in zip(table.rows, new.scores, strict=True)]
    header = [*table.header, "at fit", "95% interval"]
    return replace(table, header=header, rows=rows, align=table.align + ">>")


def _against_fit(found: Evaluation) -> tuple[str, str]:
    """Return how the metric compares, and that as a sentence; or nothing, if it cannot be told.

    Two scores differ by more than chance if their gap is wider than its own 95% interval.
    """
    report = found.fitted.report
    name = found.fitted.task.comparable(report.metric)
    new, old = found.assessment.scores.get(name), report.assessment.scores.get(name)
    unlike = found.decision.cutoff is not None and name in BY_THRESHOLD
    if not (new and old) or unlike or new.lower == new.upper:
        return "", ""
    low, high = sorted([new, old], key=lambda score: score.value)
    gap = high.value - low.value
    doubt = abs(complex(low.upper - low.value, high.value - high.lower))
    if not gap + doubt < float("inf"):
        return "", ""
    how = WORSE if METRICS[name].sign * (new.value - old.value) > 0 else "better than"
    how = how if gap > doubt else "within chance of"
    then = "that of the fitted rows" if report.specification else "what fit measured on unseen rows"
    return how, f"The {words.label(name)} is {how} {then}."


def _costs(found: Evaluation) -> list[Block]:
    if not found.decision.costs:
        return []
    alarm, miss = (significant(cost, 6, comma_from=0) for cost in found.decision.costs)
    rules = {
        "threshold": f"from {found.decision.cutoff:.4g}",
        "half": "from 0.5",
        "everyone": "on everyone",
        "no_one": "on no one",
    }
    rows = [
        [
            rules[rule],
            *(f"{count:,.0f}" for count in outcome[:3]),
            significant(outcome.cost, 5, comma_from=0),
        ]
        for rule, outcome in found.outcomes.items()
    ]
    own, *others = rules
    savings = [_saving(found.outcomes[rule].saving, rules[rule]) for rule in others]
    weighted = " Rows count by their weights." if found.fitted.schema.weight else ""
    title = f"If a false positive costs {alarm} and a false negative {miss}:"
    header = ["acting", "rows", "false positives", "false negatives", "cost"]
    told = f"On these rows, acting {rules[own]} {savings[0]}, {savings[1]}, and {savings[2]}."
    return [TableBlock(header, rows, "<>>>>", title, marked=0), Prose(told + weighted)]


def _saving(amount: float, rule: str) -> str:
    if amount == 0:
        return f"costs the same as acting {rule}"
    size = significant(abs(amount), 5, comma_from=0)
    return f"{'saves' if amount > 0 else 'loses'} {size} against acting {rule}"

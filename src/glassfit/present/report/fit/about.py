"""What an exported workbook says of its model, as rows of cells. A heading follows an empty row."""

from glassfit.model.table_model import TableModel
from glassfit.present.report import words
from glassfit.present.report.fit import sections


def about(fitted: TableModel) -> list[list[str]]:
    report = fitted.report
    scores = sections.score_table(report.assessment, report.baseline, "")
    tested = [
        [f"It was assessed on {report.testing}."],
        [],
        [heading.capitalize() for heading in scores.header],
        *map(list, scores.rows),
    ]
    findings = [[finding.message] for finding in report.findings]
    return [
        [],
        ["What was fitted"],
        [words.task(fitted)],
        [sections.in_brief(fitted)],
        *(tested if fitted.has_scores else []),
        [],
        *([["Edits"], *([edit.logged] for edit in fitted.edits), []] if fitted.edits else []),
        ["Beware"],
        *findings,
        [sections.NOT_CAUSES],
        ["Unlike glassfit predict, it gives no caution for a new level or an unusual number."],
    ]

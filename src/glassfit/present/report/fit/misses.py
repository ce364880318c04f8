"""Where the model is most wrong: the segments, and the single rows by their numbers."""

from glassfit.model.misses import Misses, WeakSegment
from glassfit.model.table_model import TableModel
from glassfit.present.report.fit.tasks import presenter
from glassfit.present.report.fit.tasks.presenter import Presenter
from glassfit.present.report.page import Block, Heading, Prose, TableBlock


def blocks(fitted: TableModel) -> list[Block]:
    if (found := fitted.misses) is None or not found.worst:
        return []
    words = presenter(fitted)
    told = (
        f"Each of {found.rows:,} rows was predicted by a model that had not seen it. On average, "
        f"{words.miss} was {words.outcome(found.mean)}."
    )
    none = "No level or range of a column that it uses is missed by more than chance explains."
    segments = _segments(words, found) if found.segments else Prose(none)
    return [Heading("Where it is most wrong"), Prose(told), segments, _rows(words, found)]


def _segments(words: Presenter, found: Misses) -> TableBlock:
    def row(one: WeakSegment) -> list[str]:
        side = "too high" if one.expected > one.actual else "too low"
        figures = (words.outcome(value) for value in (one.miss, one.actual, one.expected))
        fault = f"it runs {side}" if one.leans else "larger misses"
        return [f"{one.column} is {one.value}", f"{one.rows:,}", *figures, fault]

    header = ["where", "rows", "mean miss", *words.outcome_headings(), "what is wrong"]
    title = "The segments that stand out most, beyond chance:"
    return TableBlock(header, [*map(row, found.segments)], "<>>>><", title)


def _rows(words: Presenter, found: Misses) -> Prose:
    listed = "; ".join(f"row {one.row} ({words.one_miss(one.size)})" for one in found.worst)
    how = "as the table numbers them" if found.by_line else "counting from 1 below the header"
    return Prose(
        f"The largest misses, {how}: {listed}. Look there for slips, or for a missing cause."
    )

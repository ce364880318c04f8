"""Where the model is most wrong: the segments, and the single rows by their numbers."""

from glassfit.model.misses import Misses, WeakSegment
from glassfit.model.table_model import TableModel
from glassfit.model.wording import chance, in_units
from glassfit.present.report.page import Block, Heading, Prose, TableBlock


def blocks(fitted: TableModel) -> list[Block]:
    if (found := fitted.misses) is None or not found.worst:
        return []
    miss = "the chance that it gave to wrong classes" if fitted.task.classes else "its miss"
    told = (
        f"Each of {found.rows:,} rows was predicted by a model that had not seen it. On average, "
        f"{miss} was {_figure(fitted, found.mean)}."
    )
    none = "No level or range of a column that it uses is missed by more than chance explains."
    segments = _segments(fitted, found) if found.segments else Prose(none)
    return [Heading("Where it is most wrong"), Prose(told), segments, _rows(fitted, found)]


def _figure(fitted: TableModel, value: float) -> str:
    return chance(value) if fitted.task.classes else in_units(value, fitted.task.column)


def _segments(fitted: TableModel, found: Misses) -> TableBlock:
    task, header = fitted.task, ["mean actual", "mean predicted"]
    if task.positive is not None:
        header = [f'were "{task.classes[task.positive]}"', "predicted"]
    elif task.classes:
        header = ["answered rightly", "expected"]

    def row(one: WeakSegment) -> list[str]:
        side = "too high" if one.expected > one.actual else "too low"
        figures = (_figure(fitted, value) for value in (one.miss, one.actual, one.expected))
        fault = f"it runs {side}" if one.leans else "larger misses"
        return [f"{one.column} is {one.value}", f"{one.rows:,}", *figures, fault]

    header = ["where", "rows", "mean miss", *header, "what is wrong"]
    title = "The segments that stand out most, beyond chance:"
    return TableBlock(header, [*map(row, found.segments)], "<>>>><", title)


def _rows(fitted: TableModel, found: Misses) -> Prose:
    def size(value: float) -> str:
        if fitted.task.classes:
            return "over 99%" if value > 0.99 else chance(value)
        return f"{_figure(fitted, abs(value))} too {'low' if value > 0 else 'high'}"

    listed = "; ".join(f"row {one.row} ({size(one.size)})" for one in found.worst)
    how = "as the table numbers them" if found.by_line else "counting from 1 below the header"
    return Prose(
        f"The largest misses, {how}: {listed}. Look there for slips, or for a missing cause."
    )

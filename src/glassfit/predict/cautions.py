"""Which rows are unlike those that a model learned from."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from glassfit.core.diagnostics import Finding, counted, quoted
from glassfit.model.features.categories import Indicators
from glassfit.model.features.numbers import Amount, Number
from glassfit.model.features.variable import Caution, cautions_of
from glassfit.model.fitted_model import FittedModel
from glassfit.model.table_model import TableModel
from glassfit.model.terms.view import LevelsView

_ADVICE = {
    "unseen_category": "has {values}, {seen} in training, in {rows}. They get the prediction "
    "of an average or a rare category; check the spelling, or fit again with them.",
    "unseen_option": "has an option that training had seldom or never, in {rows}. It adds nothing; "
    "check the spelling, and that the separator is the one used in training.",
    "out_of_range": "is outside the training range in {rows}, where the model is untested.",
    "in_a_gap": "lies in a wide gap between its training values in {rows}, where the model is "
    "untested.",
    "unseen_time": "falls on a weekday, in a month or at an hour that training did not have, in "
    "{rows}. The model has learned nothing of such times.",
    "imputed": "is missing in {rows}, where a typical value stands in for it.",
    "no_exposure": "is missing or negative in {rows}, so there is no prediction there.",
    "undefined": "leaves a log, a root or a ratio of the formula undefined in {rows}, where a "
    "training value stands in. Don't rely on those predictions.",
}
_UNREAD = "is blank or unlike its training values in {rows}. The model has no term for it."
_OWN_BLANK = "is missing in {rows}, where the model uses its value for a blank."


def _with_own_blank(model: FittedModel) -> set[str]:
    """The columns in which the model learned what a blank is worth, and fills none in."""
    inputs = (variable for term in model.terms for variable in term.inputs)
    numbers = {one.column for one in inputs if isinstance(one, Number)}
    coded = {one.column for one in model.variables if isinstance(one, Indicators) and one.own_blank}
    levels = ((term, view) for term in model.terms if isinstance(view := term.view(), LevelsView))
    tabled = {name for t, view in levels if (view.blank != view.other).any() for name in t.columns}
    return (numbers | coded | tabled) & set(model.columns)


def cautions_for(fitted: TableModel) -> list[Caution]:
    """Return every caution that a row may get. Blank numbers are named first."""
    found = cautions_of(fitted.model.variables)
    found.sort(key=lambda pair: not (isinstance(pair[0], Amount) and pair[1].code == "imputed"))
    cautions = [caution for _, caution in found]
    return fitted.familiar.adjusted(cautions) if fitted.familiar else cautions


def _by_row(
    marks: Sequence[tuple[pl.Series, pl.Series]], height: int, blank: str | None
) -> pl.Series:
    """Join each row's texts, given as places and texts, in time that only the marked rows take."""
    texts = pl.concat([pl.Series([blank], dtype=pl.String), *(texts for _, texts in marks)])
    if not marks:
        return texts.new_from_index(0, height)
    rows = pl.concat(places for places, _ in marks).to_numpy()
    own, chosen = np.arange(1, len(texts), dtype=np.uint32), np.zeros(height, dtype=np.uint32)
    chosen[rows] = own
    has_several = np.zeros(height, dtype=bool)
    has_several[rows[chosen[rows] != own]] = True
    if (shared := has_several[rows]).any():
        each = pl.DataFrame({"row": rows[shared], "text": texts[1:].filter(shared)})
        places, lists = each.group_by("row").agg("text")
        chosen[places.to_numpy()] = len(texts) + np.arange(len(lists))
        texts = pl.concat([texts, lists.list.join("; ")])
    return texts.rechunk().gather(chosen)


class Cautions:
    """Marks the rows that are unlike the training rows, and keeps count across a stream."""

    def __init__(self, fitted: TableModel) -> None:
        model, self._horizon, self._cautions = fitted.model, fitted.horizon, cautions_for(fitted)
        indicators = (one for one in model.variables if isinstance(one, Indicators))
        self._withheld = {one.column for one in indicators if one.withheld}
        self._own_blank = _with_own_blank(model)
        self._unread = {v.column for v in model.variables if model.terms} - set(model.columns)
        self._counts: Counter[tuple[str, str]] = Counter()
        self._of_all = fitted.task.caution
        self._unseen: dict[str, list[str]] = {}

    def of(
        self, frame: pl.DataFrame, of_reader: Sequence[pl.Series] = (), blank: str | None = None
    ) -> pl.Series:
        """`frame` may lack the columns that the model has no need of. Most rows get `blank`."""
        marks = [(texts.is_not_null().arg_true(), texts.drop_nulls()) for texts in of_reader]
        if self._of_all:
            every = pl.int_range(frame.height, dtype=pl.UInt32, eager=True)
            marks.append((every, pl.Series([self._of_all.message]).new_from_index(0, len(every))))
        for caution, rows, cells in self._raised(frame):
            texts = cells.with_columns(caution.text.alias(caution.column))[caution.column]
            marks.append((rows, texts))
            self._counts[caution.code, caution.column] += len(rows)
            if caution.code == "unseen_category":
                known, values = self._unseen.get(caution.column, []), cells[caution.column]
                self._unseen[caution.column] = sorted({*known, *values.unique()})[:1000]
        return _by_row(marks, frame.height, blank).alias("caution")

    def _raised(self, frame: pl.DataFrame) -> Iterator[tuple[Caution, pl.Series, pl.DataFrame]]:
        """Each caution that some row gets, with those rows' places and the cells that it reads."""
        present = set(frame.columns)
        cautions = [one for one in self._cautions if present.issuperset((one.column, *one.others))]
        discounted = self._horizon.discounted(frame) if self._horizon else frame
        frames = [discounted if one.code == "out_of_range" else frame for one in cautions]
        found: dict[str, pl.Series] = {}
        for rows in [frame] if discounted is frame else [frame, discounted]:
            own = {str(i): one.where for i, one in enumerate(cautions) if frames[i] is rows}
            found |= rows.select(**own).to_dict()
        for i, (one, rows) in enumerate(zip(cautions, frames, strict=True)):
            if (where := found[str(i)]).any():
                places = where.arg_true()
                names = dict.fromkeys((one.column, *one.others))
                cells = pl.DataFrame([rows[name].gather(places) for name in names])
                yield one, places, cells.cast({pl.Categorical: pl.String})

    def findings(self) -> list[Finding]:
        def finding(code: str, name: str, count: int) -> Finding:
            rows, values = counted(count, "row"), quoted(self._unseen.get(name, ()))
            advice = _OWN_BLANK if code == "imputed" and name in self._own_blank else _ADVICE[code]
            advice = _UNREAD if name in self._unread else advice
            seen = "rare or not seen" if name in self._withheld else "not seen"
            advice = advice.format(rows=rows, values=values, seen=seen)
            return Finding(code, (name,), f'"{name}" {advice}')

        found = [finding(*key, count) for key, count in self._counts.items()]
        return [*found, self._of_all.reworded(f"{self._of_all.marked}.")] if self._of_all else found

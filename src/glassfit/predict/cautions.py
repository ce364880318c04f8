"""Which rows are unlike those that a model learned from."""

from collections import Counter
from collections.abc import Sequence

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

    def of(self, frame: pl.DataFrame, of_reader: Sequence[pl.Series] = ()) -> pl.Series:
        """`frame` may lack the columns that the model has no need of."""
        texts = [pl.Series([None], dtype=pl.String).new_from_index(0, frame.height), *of_reader]
        if self._of_all:
            texts.append(pl.Series([self._of_all.message]).new_from_index(0, frame.height))
        discounted = self._horizon.discounted(frame) if self._horizon else frame
        present = set(frame.columns)
        for caution in self._cautions:
            if not present.issuperset((caution.column, *caution.others)):
                continue
            rows = discounted if caution.code == "out_of_range" else frame
            column = pl.DataFrame([rows[name] for name in (caution.column, *caution.others)])
            if (values := column.filter(caution.where).to_series()).is_empty():
                continue
            texts.append(column.select(pl.when(caution.where).then(caution.text)).to_series())
            self._counts[caution.code, caution.column] += len(values)
            if caution.code == "unseen_category":
                known = self._unseen.get(caution.column, [])
                self._unseen[caution.column] = sorted({*known, *values.unique()})[:1000]
        joined = pl.concat_str(map(pl.lit, texts), separator="; ", ignore_nulls=True)
        return pl.select(caution=joined.replace("", None)).to_series()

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

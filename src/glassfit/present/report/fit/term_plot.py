"""The report's chart of one term, found by its name."""

from collections.abc import Sequence

from glassfit.core.diagnostics import GlassfitError, quoted, suggestion
from glassfit.model.table_model import TableModel
from glassfit.model.terms.routed import TimeVarying
from glassfit.model.terms.term import Term
from glassfit.predict.account import Account
from glassfit.present.explain.terms import drawn_terms
from glassfit.present.report.charts import Chart
from glassfit.present.report.fit import figures, terms
from glassfit.present.report.fit.tasks import presenter
from glassfit.tables.table import match

TermName = str | Sequence[str]


def chart_of(fitted: TableModel, wanted: TermName) -> Chart:
    """`wanted` is a term's title, or its columns in any order: a list, or "a:b" for a pair."""
    if summaries := drawn_terms(fitted):
        named = [(one.term.title, _drawn_columns(one.term)) for one in summaries]
        drawn = terms.chart(summaries[_place(fitted, wanted, named)])
        if not isinstance(drawn, Chart):
            raise GlassfitError(drawn.text)
        return drawn
    effects = [one for one in Account(fitted).drivers if one.predictions is not None]
    place = _place(fitted, wanted, [(one.name, one.columns) for one in effects])
    return figures.effects(fitted, presenter(fitted).prediction_axis)[place]


def _drawn_columns(term: Term) -> tuple[str, ...]:
    return (*term.columns, term.time) if isinstance(term, TimeVarying) else term.columns


def _place(fitted: TableModel, wanted: TermName, named: list[tuple[str, tuple[str, ...]]]) -> int:
    titles, drawn = [title for title, _ in named], (name for _, own in named for name in own)
    features = [*dict.fromkeys([*(c.name for c in fitted.schema.features), *drawn])]
    if isinstance(wanted, str):
        if title := match(wanted, titles):
            return titles.index(title)
        parts = [wanted] if match(wanted, features) else wanted.replace("×", ":").split(":")
    elif isinstance(wanted, list | tuple) and wanted:
        parts = list(map(str, wanted))
    else:
        raise TypeError(f"term must be a term's title or a list of its columns, not {wanted!r}.")
    asked, text = {match(part, features) for part in parts}, " × ".join(parts)
    found = [place for place, (_, columns) in enumerate(named) if set(columns) == asked]
    if len(found) == 1:
        return found[0]
    if near := [title for title, columns in named if asked <= set(columns)]:
        raise GlassfitError(f'No term is just "{text}". Choose among {quoted(near, 20)}.')
    if not titles:
        raise GlassfitError("The model has no term to draw.")
    hint = f"It has {quoted(titles, 20)}." if None not in asked else suggestion(text, titles)
    raise GlassfitError(f'The model has no term for "{text}". {hint}')

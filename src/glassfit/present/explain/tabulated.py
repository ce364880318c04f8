"""The parts of a linear, polynomial or spline model as tables, so that they can be drawn.

Each is measured from its mean, in the column's own units, as its contribution is.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.disclosure import DRAWN_STEPS, round_number, round_step
from glassfit.model.expressions.tree import Expr, apply
from glassfit.model.features.categories import Category
from glassfit.model.features.dates import DatePart, Wave
from glassfit.model.features.missing_codes import WhichCode
from glassfit.model.features.numbers import Number
from glassfit.model.profile import ColumnSummary, LevelSummary, NumberSummary
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.surface import KnotsAxis, LevelsAxis, Surface
from glassfit.model.terms.term import Term
from glassfit.model.terms.view import FormulaView, LevelsView, WordsView
from glassfit.predict.account import Account

ALONG_A_CURVE, ALONG_A_PAIR, ALONG_TIME = 21, 7, 121  # evenly spaced places
NO_LEVEL = "\0"  # which no model has met
Pieces = Sequence[tuple[Term, Expr]]


def tabulated(account: Account) -> Iterator[tuple[Term, list[Term]]]:
    """Yield terms that add up to the model, each with the model's own that it stands for."""
    parts: dict[tuple[frozenset[str], bool], list[tuple[Term, Expr]]] = {}
    for term, value in zip(account.model.terms, account.model.parts, strict=True):
        if _speaks_for_itself(term):
            yield term, [term]
            continue
        daily = any(isinstance(v, Wave) and v.period <= 1 for v in term.inputs)
        parts.setdefault((frozenset(term.columns), daily), []).append((term, value))
    for (_, daily), pieces in parts.items():
        own = [term for term, _ in pieces]
        total = apply("add", *(x for _, x in pieces))
        table = _table(account, own[0].columns, total, daily)
        yield from [(table, own)] if table else ((term, [term]) for term in own)
        if isinstance(table, Curve) and (codes := account.codes_of(table.columns[0])):
            yield _codes(account, table.columns[0], codes, total), own


def _speaks_for_itself(term: Term) -> bool:
    match view := term.view():
        case LevelsView():
            return view.axis.ordered
        case FormulaView():
            return bool(view.exposure)
    return isinstance(view, WordsView)


def _table(account: Account, columns: Sequence[str], total: Expr, daily: bool) -> Term | None:
    match [account.summaries.get(name) for name in columns]:
        case [NumberSummary() as summary]:
            return (_over_a_day if daily else _curve)(account, summary, total)
        case [LevelSummary() as summary] if summary.levels:
            return _levels(account, summary, total)
        case [NumberSummary() | LevelSummary() as a, NumberSummary() | LevelSummary() as b]:
            return _surface(account, a, b, total)
    return None


def _places(account: Account, summary: NumberSummary, count: int) -> Floats:
    """Return a column's few values, or round ones over its range and where its rows are."""
    centres = summary.centres[~np.isin(summary.centres, account.codes_of(summary.column))]
    low, high = account.range_of(summary.column) or (centres[0], centres[-1])
    if 1 < len(centres) < count and (low, high) == (centres[0], centres[-1]):
        return centres
    step = round_step(low, high, DRAWN_STEPS)
    step = max(step, 1) if summary.median % 1 == 0 and np.all(summary.edges % 0.5 == 0) else step
    inner = [round_number(x, step) for x in np.linspace(low, high, count)[1:-1]]
    if count > ALONG_A_PAIR and not summary.dated:  # a long tail would leave few among the rows
        inner += [float(f"{x:.2g}") for x in centres[centres < low + (high - low) / count]]
    return np.unique(np.clip([low, *inner, high if high > low else low + 1], low, None))


def _variable(summary: NumberSummary) -> Number | DatePart:
    return DatePart(summary.column, "time") if summary.dated else Number(summary.column)


def _curve(account: Account, summary: NumberSummary, total: Expr) -> Curve:
    knots = _places(account, summary, ALONG_TIME if summary.dated else ALONG_A_CURVE)
    values = account.evaluated(total, summary.typed(np.append(knots, np.nan)).to_frame())
    codes = account.codes_of(summary.column)
    shares = summary.shares[:-1] * ~np.isin(summary.centres, codes)
    if not np.array_equal(knots, summary.centres):
        edges = np.r_[knots[0], summary.edges.clip(knots[0], knots[-1]), knots[-1]]
        below = np.interp(knots[1:] / 2 + knots[:-1] / 2, edges, np.r_[0, shares.cumsum()])
        shares = np.diff(np.r_[0, below, shares.sum()])
    variable = Number(summary.column, codes) if codes else _variable(summary)
    return Curve(variable, knots, values[:-1], None, "straight", values[-1], None, shares)


def _codes(account: Account, column: str, codes: tuple[float, ...], total: Expr) -> Levels:
    """Return what each code adds to the value that its curve has for a blank."""
    summary, which = account.summaries[column], WhichCode(column, codes)
    assert isinstance(summary, NumberSummary)
    values = account.evaluated(total, summary.series([*codes, None]).to_frame())
    values, shares = values - values[-1], np.array([summary.share_of(code) for code in codes])
    shares = np.append(shares, summary.shares[:-1].sum() - shares.sum())
    none = np.zeros(0, dtype=np.int64)
    return Levels(which, which.levels, values, values[-1], values[-1], none, None, None, shares)


def _over_a_day(account: Account, summary: NumberSummary, total: Expr) -> Curve:
    hours = np.arange(25.0)
    values = account.evaluated(total, summary.typed(hours / 24).to_frame())
    return Curve(DatePart(summary.column, "hour"), hours, values, None, "flat")


def _levels(account: Account, summary: LevelSummary, total: Expr) -> Levels:
    cells = summary.series([*summary.levels, None, NO_LEVEL])
    *values, blank, other = account.evaluated(total, cells.to_frame())
    shares, none = summary.shares[:-2], np.zeros(0, dtype=np.int64)
    rare = max(1 - shares.sum() - summary.shares[-1], 0)
    source = Category(summary.column)
    return Levels(
        source, summary.levels, np.array(values), blank, other, none, None, None, shares, rare
    )


def _surface(account: Account, a: ColumnSummary, b: ColumnSummary, total: Expr) -> Surface:
    def side(summary: ColumnSummary) -> tuple[KnotsAxis | LevelsAxis, pl.DataFrame]:
        if isinstance(summary, NumberSummary):
            knots = _places(account, summary, ALONG_A_PAIR)
            return KnotsAxis(_variable(summary), knots), summary.series([*knots, None]).to_frame()
        assert isinstance(summary, LevelSummary)
        cells = summary.series([*summary.levels, None, NO_LEVEL])
        return LevelsAxis(Category(summary.column), summary.levels), cells.to_frame()

    (first, down), (second, across) = side(a), side(b)
    values = account.evaluated(total, down.join(across, how="cross", maintain_order="left_right"))
    return Surface((first, second), values.reshape(len(down), len(across), -1))

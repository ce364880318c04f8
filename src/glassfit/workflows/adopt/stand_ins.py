"""Made-up rows for a model whose own are gone, spread as its terms' support says that they were.

Each column is drawn alone, so they show nothing of how the columns went together.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.model.features.index import WeightedSum
from glassfit.model.fitted_model import FittedModel
from glassfit.model.schema import cells_of
from glassfit.model.terms.view import (
    CategoricalAxis,
    CurveView,
    FormulaView,
    LevelsView,
    NumericAxis,
    PairView,
    ViewAxis,
    WordsView,
)
from glassfit.tables.table import Column

ROWS = 10_000


def stand_ins(model: FittedModel, features: Sequence[Column]) -> pl.DataFrame:
    """A column in an index shows only its median and its range. One with no term is blank."""
    random = np.random.default_rng(0)
    found: dict[str, pl.Series] = {}
    kinds = {column.name: column.kind for column in features}
    for axis, shares in _margins(model):
        is_own = isinstance(axis, CategoricalAxis) or not axis.date_part
        if isinstance(axis, NumericAxis) and axis.date_part == "time":
            (name,) = axis.expression.columns
            days = _spread([*axis.knots.tolist(), None], shares, random)
            found.setdefault(name, (days * 86_400e6).cast(pl.Int64).cast(pl.Datetime("us")))
        elif is_own and axis.label in kinds and kinds[axis.label] != "date":
            nodes = axis.levels if isinstance(axis, CategoricalAxis) else axis.knots.tolist()
            if isinstance(axis, CategoricalAxis) == (kinds[axis.label] != "number"):
                found.setdefault(axis.label, _spread([*nodes, None], shares, random))
    for index in (one for term in model.terms for one in term.inputs):
        for one in index.amounts if isinstance(index, WeightedSum) else ():
            found.setdefault(one.column, pl.Series([one.low, one.high, *[one.fill] * (ROWS - 2)]))
    for view in (term.view() for term in model.terms):
        if isinstance(view, WordsView):
            found[view.column] = _texts(view, random)
        elif isinstance(view, FormulaView) and view.exposure:
            found[view.exposure] = pl.Series(np.ones(ROWS))
    blanks = (cells_of(column, []).clear(ROWS) for column in features)
    return pl.DataFrame([found.get(b.name, b).cast(b.dtype).alias(b.name) for b in blanks])


def _margins(model: FittedModel) -> Iterator[tuple[ViewAxis, Floats]]:
    """Yield each axis with the shares of its nodes and then of a blank. Pairs come last."""
    views = [term.view() for term in model.terms]
    for view in views:
        if isinstance(view, CurveView | LevelsView):
            yield view.axis, np.append(view.shares, view.blank_share)
    for view in views:
        if isinstance(view, PairView):
            for along, axis in enumerate(view.axes):
                size = len(axis.levels if isinstance(axis, CategoricalAxis) else axis.knots)
                yield axis, view.shares.sum(axis=1 - along)[: size + 1]


def _spread(nodes: Sequence[object], shares: Floats, random: np.random.Generator) -> pl.Series:
    """The first and the last node before the blank are among them, since they give the range."""
    ends = shares.cumsum() / (shares.sum() or 1)
    places = np.searchsorted(ends[:-1], (np.arange(ROWS - 2) + 0.5) / (ROWS - 2))
    return pl.Series(nodes).gather(random.permutation([0, *places, max(len(nodes) - 2, 0)]))


def _texts(view: WordsView, random: np.random.Generator) -> pl.Series:
    glue = view.separator or " "
    words = np.array([phrase.strip(glue) for phrase in view.phrases])
    return pl.Series(
        [glue.join(words[random.random(len(words)) < view.shares]) for _ in range(ROWS)]
    )

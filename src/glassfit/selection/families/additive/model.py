"""From a frame and a target to an additive model: what the family and the estimators share."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import GlassfitError, counted, quoted, warn
from glassfit.core.disclosure import Shareable
from glassfit.core.remedies import option
from glassfit.learners.additive.axes import Limits
from glassfit.learners.additive.fit import AdditiveFit, Fitting
from glassfit.model.certificates import AdditiveCertificate
from glassfit.model.expressions.evaluator import Evaluator
from glassfit.model.features.numbers import Exposure
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import link_of
from glassfit.model.terms.line import Line
from glassfit.model.terms.term import Term
from glassfit.numerics.blocks import ArrayRows, Block
from glassfit.selection.families.additive.banded import banded
from glassfit.selection.families.additive.inputs import Inputs
from glassfit.selection.families.additive.structure import AllRowsAs
from glassfit.selection.family import Size
from glassfit.stats.distributions import DISTRIBUTIONS, Tweedie

# The rows that settle the model's shape: more where columns are few. All then settle its values.
SAMPLE_ROWS, FEWEST_SAMPLE_ROWS, SAMPLE_CELLS = 100_000, 30_000, 600_000


@dataclass(frozen=True)
class Shape:
    """What the user asks of an additive model."""

    pairs: int | Sequence[tuple[str, str]] | None = None  # at most so many, or just these
    directions: Mapping[str, int] = field(default_factory=dict)  # of the score, by column
    exposure: str | None = None
    texts: Collection[str] = ()
    time: str | None = None
    codes: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # for missing, by column
    shareable: Shareable = field(default_factory=dict)
    indexes: int | None = None
    indexes_help: bool | None = None  # if the folds have shown whether they do
    max_terms: int | None = None
    bins: int | None = None
    baseline: str | None = None  # the column of time, whose own curve is a hazard's baseline

    def limits(self, inputs: Inputs) -> Limits:
        """An index makes columns act together, so whoever limits the pairs must ask for any."""
        usual, pairs = Limits(0, 0) if self.bins else Limits(), self.pairs
        if isinstance(pairs, Sequence):
            named = tuple(_paired(inputs, pair) for pair in pairs)
            if len(named) > (self.max_terms or len(named)):
                raise GlassfitError(
                    f"{option.pairs} names {len(named)} pairs, which is more than "
                    f"{option.max_terms(self.max_terms)} allows."
                )
            return self._as_shown(Limits(0, self.indexes or 0, self.max_terms, named))
        most = usual.pairs if pairs is None else pairs
        unasked = usual.indexes if most >= usual.pairs else 0
        indexes = unasked if self.indexes is None else self.indexes
        lenient = bool(self.bins and self.max_terms)
        return self._as_shown(Limits(most, indexes, self.max_terms, lenient=lenient))

    def _as_shown(self, limits: Limits) -> Limits:
        if self.indexes_help is None:
            return limits
        indexes = limits.indexes if self.indexes_help else 0
        return limits._replace(indexes=indexes, favours_indexes=self.indexes_help)


def _paired(inputs: Inputs, pair: tuple[str, str]) -> tuple[int, int]:
    first, second = map(inputs.place, pair)
    if first is None or second is None:
        name = pair[first is not None]
        raise GlassfitError(f'{option.pairs} names "{name}", whose options can be in no pair.')
    return min(first, second), max(first, second)


def check_target(distribution: str, least: float, greatest: float, flag: str, target: str) -> None:
    law = DISTRIBUTIONS[distribution]
    refused = least < 0 or greatest == 0 or (least == 0 and not law.admits_zero)
    if law.link_name == "log" and refused:
        needs = "of 0 or more, not all 0" if law.admits_zero else "above 0"
        raise GlassfitError(f"{flag} needs amounts {needs}, and {target} has the value {least:g}.")


def directions_of(
    frame: pl.DataFrame, up: Sequence[str], down: Sequence[str], classes: int, exposure: str | None
) -> dict[str, int]:
    """For each column that may only raise the score, 1; and -1 if it may only lower it."""
    if (up or down) and classes > 2:
        raise GlassfitError(
            f"Increasing and decreasing need amounts or two classes, not {classes}."
        )
    for name in (*up, *down):
        if name in up and name in down:
            raise GlassfitError(f'"{name}" cannot be both increasing and decreasing.')
        if name not in frame.columns or name == exposure or frame[name].dtype == pl.String:
            raise GlassfitError(
                f'"{name}" cannot be increasing or decreasing: it is not among the numbers or '
                "dates that get a curve."
            )
    return dict.fromkeys(up, 1) | dict.fromkeys(down, -1)


class AdditivePath:
    """The additive models of some rows, from the whole one down to ever fewer terms.

    `target` has y and the weights. `drawn` is given if the rows that settle the shape have been
    drawn already.
    """

    def __init__(
        self,
        frame: pl.DataFrame,
        target: Block,
        distribution: str,
        shape: Shape,
        seed: int,
        everything: AllRowsAs | None = None,
        drawn: Ints | None = None,
    ) -> None:
        offset = Exposure.learn(frame[shape.exposure]) if shape.exposure else None
        self.inputs = inputs = Inputs.learn(
            frame, shape.texts, offset, shape.directions, shape.codes, shape.shareable
        )
        chosen = DISTRIBUTIONS[distribution]
        block, bags, rows = target._replace(X=inputs.matrix(frame)), inputs.bags(frame), None
        if drawn is not None and bags:
            raise GlassfitError(
                f'"{inputs.vocabularies[0].column}" holds words or options, which are learned '
                "from rows in memory. Drop it, or call compute() first."
            )
        if everything and not bags:
            rows = everything(inputs.matrix, block.X.shape[1])
        if drawn is not None or (len(block.X) > _sample_rows(frame.width) and not bags):
            rows = rows or ArrayRows.of(*block[:3])
            drawn = drawn_from(*frame.shape, seed) if drawn is None else drawn
            block = block.take(_sample(block, not chosen.of_labels, drawn), 0)
        features = inputs.features(shape.directions, shape.time, shape.baseline)
        self.fitting = Fitting(block, features, chosen, shape.limits(inputs), bags)
        self._rows, self._count = rows, rows.n_rows if rows else frame.height
        self._shape, self._training = shape, (frame, target, everything if rows else None)

    def predictor(self, frame: pl.DataFrame) -> Callable[[], Floats]:
        """Return what predicts these rows by the model as it then stands, not yet simplified."""
        means = self.fitting.predictor(self.inputs.matrix(frame), self.inputs.bags(frame))

        def banded_means() -> Floats:
            return self.fitting.distribution.mean(Evaluator(frame)(self.model().scores))

        def predict() -> Floats:
            own = banded_means() if self._shape.bins else means()
            if not self.fitting.distribution.of_labels:
                return own[:, 0]
            return np.column_stack([1 - own, own]) if own.shape[1] == 1 else own

        return predict

    @property
    def size(self) -> Size:
        terms, indexes = self.fitting.terms, self.fitting.indexes
        read = [{one.column} for one in self.inputs.readings]
        read += [{n for one in index.ingredients for n in read[one.column]} for index in indexes]
        words = {j for key in terms for j in key if j < 0}
        columns = {name for key in terms for j in key if j >= 0 for name in read[j]}
        return Size(len(columns) + len(words), len(terms))

    def model(self) -> FittedModel:
        """Of variables, the model has only its exposure and options."""
        found, offset = (
            self.fitting.finished(self._rows, bool(self._shape.bins)),
            self.inputs.offset,
        )
        inputs = self.inputs.with_indexes(found.indexes)
        own = [*inputs.terms(found.tables), *inputs.words(found.bags)]
        aside = inputs.set_aside(found.aside, {name for term, _ in own for name in term.columns})
        terms = (*(term for term, _ in own), *([Line(offset, np.ones(1))] if offset else []))
        model = FittedModel(
            (*([offset] if offset else []), *inputs.options),
            found.intercept,
            terms,
            link_of(found.distribution, classes=found.distribution.of_labels),
            _certificate(found, own, aside, self._count),
        )
        bins, directions = self._shape.bins, self._shape.directions
        return banded(model, bins, directions, *self._training) if bins else model


def fit_additive(
    frame: pl.DataFrame,
    target: Block,
    distribution: str,
    shape: Shape,
    seed: int,
    everything: AllRowsAs | None = None,
    drawn: Ints | None = None,
) -> FittedModel:
    """Return the model with as many terms as the evidence supports and the shape allows."""
    path = AdditivePath(frame, target, distribution, shape, seed, everything, drawn)
    if shape.max_terms:
        path.fitting.reduce_to(shape.max_terms)
    return path.model()


def _sample_rows(columns: int) -> int:
    return min(SAMPLE_ROWS, max(FEWEST_SAMPLE_ROWS, SAMPLE_CELLS // max(columns, 1)))


def drawn_from(rows: int, columns: int, seed: int) -> Ints:
    size = min(rows, _sample_rows(columns))
    return np.random.default_rng(seed).choice(rows, size, replace=False)


def _sample(block: Block, amounts: bool, drawn: Ints) -> Floats:
    """Those drawn, with a row of each class, or with the largest target."""
    needed = [block.y.argmax()] if amounts else np.unique(block.y, return_index=True)[1]
    return np.asarray(np.union1d(drawn, needed))


def _certificate(
    found: AdditiveFit,
    terms: list[tuple[Term, float]],
    aside: dict[str, tuple[str, ...]],
    rows: int,
) -> AdditiveCertificate:
    edf = {term.title: float(used) for term, used in terms}
    size = f"{counted(len(terms), 'term')}, with {sum(edf.values()):,.1f} degrees of freedom"
    how = "reached" if found.converged else "stopped short of"
    claim = (
        f"On {rows:,} rows the fit {how} its penalised optimum: one more step would gain "
        f"{max(found.gain_left, 0):.1e} in log probability. The evidence chose {size}; other "
        "terms might do as well. Their knots and levels were then simplified, well within their "
        "errors."
    )
    power = found.distribution.power if isinstance(found.distribution, Tweedie) else None
    claim += f" Tweedie's power was estimated as {power:g}." if power and 1 < power < 2 else ""
    claim += f" It set aside {quoted(aside)}, which other columns all but fix." if aside else ""
    if not found.converged:
        warn(claim)
    return AdditiveCertificate(bool(found.converged), claim, found.steps, edf, power, aside)

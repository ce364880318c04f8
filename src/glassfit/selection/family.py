"""What a family of models offers the search: a path over its settings, and a fit at one of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Protocol

import numpy as np

from glassfit.diagnostics import Certificate
from glassfit.features.encoder import Encoder
from glassfit.numerics.arrays import Floats, Ints
from glassfit.numerics.blocks import ArrayRows, Block, Rows
from glassfit.selection.problem import Problem

Setting = tuple[tuple[str, Any], ...]


def setting(**params: Any) -> Setting:
    return tuple(params.items())


class Unsuited(Exception):
    """The family cannot, or should not, be fitted to these rows. The message is the reason."""


class Rule(Protocol):
    """A fitted model: from encoded rows to numbers, or to one probability per class."""

    @property
    def certificate(self) -> Certificate: ...

    def predict(self, encoder: Encoder, X: Floats) -> Floats: ...


@dataclass(frozen=True)
class Training:
    """Encoded rows to learn from. Every class of `problem` occurs in it."""

    problem: Problem
    encoder: Encoder
    X: Floats
    everything: Rows | None = None  # the rows to fit to, where `problem` is only a sample of them

    def rows(self, features: Callable[[Floats], Floats], names: Sequence[str] = ()) -> Rows:
        """All the rows, as `features(X)`."""
        if self.everything is None:
            rows: Rows = ArrayRows.of(features(self.X), self.problem.y, self.problem.w)
        else:
            rows = self.everything.map(partial(_expand, features), features(self.X[:1]).shape[1])
        return replace(rows, names=tuple(names))


def _expand(features: Callable[[Floats], Floats], block: Block) -> Block:
    return block._replace(X=np.ascontiguousarray(features(block.X)))


@dataclass(frozen=True, kw_only=True)
class Fold(Training):
    """Training rows, and the rows to predict. `answers` holds the classes of the first queries."""

    queries: Floats
    answers: Ints


class Family(ABC):
    name: ClassVar[str]
    knobs: ClassVar[tuple[str, ...]] = ()  # the parameter that sets complexity, by any of its names
    drawn_with: ClassVar[dict[str, Any]] = {}  # other parameters, when the knob's curve is drawn
    tries: ClassVar[tuple[str, ...]] = ()  # the fields of `Preparation` that are worth switching on
    costly: ClassVar[bool] = False  # whether it takes the best model's logs, untried
    reads_features: ClassVar[bool] = True
    streams: ClassVar[bool] = False  # whether `fit` uses `Training.everything`

    def by_default(self, problem: Problem) -> bool:
        """Whether to run when the user names no families."""
        return True

    def obstacle(self, problem: Problem) -> str | None:
        """Why the family isn't worth its time on this table, unless it is named."""
        return None

    def rank(self, params: dict[str, Any]) -> tuple[int, ...]:
        """Lower is simpler. Among settings of one rank, only the score counts."""
        return ()

    def settings(self, training: Training) -> list[Setting]:
        """What the default `path` tries."""
        return [setting()]

    def path(self, fold: Fold) -> Mapping[Setting, Floats]:
        """For each setting, what `fit` would predict for the queries. Override to share work."""
        rules = {point: self.fit(fold, dict(point)) for point in self.settings(fold)}
        return {point: rule.predict(fold.encoder, fold.queries) for point, rule in rules.items()}

    @abstractmethod
    def fit(self, training: Training, params: dict[str, Any]) -> Rule: ...

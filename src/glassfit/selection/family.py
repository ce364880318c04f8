"""What a family of models offers the search: a path over its settings, and a fit at one of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints
from glassfit.core.diagnostics import Certificate, GlassfitError
from glassfit.model.decomposition import part_names
from glassfit.model.expressions.evaluator import on_values
from glassfit.model.expressions.tree import constant
from glassfit.model.features.encoder import Encoder
from glassfit.model.fitted_model import FittedModel
from glassfit.model.links import Link
from glassfit.model.terms.term import Term
from glassfit.numerics.blocks import ArrayRows, Rows, StreamRows, transformed
from glassfit.numerics.executor import Executor
from glassfit.selection.dataset import Dataset
from glassfit.selection.metrics import LEAST_PROBABILITY

Setting = tuple[tuple[str, Any], ...]
Encode = Callable[[pl.DataFrame], Floats]


def setting(**params: Any) -> Setting:
    return tuple(params.items())


class Size(NamedTuple):
    """How much of a model there is to read."""

    columns: int
    parts: int  # a column's terms are one part, and so are a pair's

    @classmethod
    def of(cls, model: FittedModel) -> "Size":
        return cls(len(model.columns), len(part_names(model)))

    def within(self, other: "Size") -> bool:
        return self.columns <= other.columns and self.parts <= other.parts


class SizedPath(dict[Setting, Floats]):
    """A path that also knows the size of each setting's model."""

    def __init__(self) -> None:
        self.sizes: dict[Setting, Size] = {}
        # Further parameters that a setting's fit found out at some cost, and others can be told.
        self.settled: dict[Setting, dict[str, Any]] = {}


class Unsuited(Exception):
    """The family cannot, or should not, be fitted to these rows. The message is the reason."""


# How a learner declares that these rows are beyond it. Any other exception is a bug, and is raised.
BREAKDOWNS = (GlassfitError, np.linalg.LinAlgError, FloatingPointError, MemoryError)


@dataclass(frozen=True)
class Training:
    """Encoded rows to learn from. Every class of `dataset` occurs in it."""

    dataset: Dataset
    encoder: Encoder
    X: Floats
    everything: Rows | None = None  # the rows to fit to, where `dataset` is only a sample of them

    def rows(self, features: Callable[[Floats], Floats]) -> Rows:
        """All the rows, as `features(X)`."""
        if self.everything is None:
            return ArrayRows.of(features(self.X), self.dataset.y, self.dataset.w)
        return self.everything.map(partial(transformed, features), features(self.X[:1]).shape[1])

    def model(
        self, terms: Iterable[Term], certificate: Certificate, intercept: Any = None, **more: Any
    ) -> FittedModel:
        """Unless they are given, the link is the identity and the intercept 0."""
        outputs = np.zeros(self.dataset.task.width) if intercept is None else intercept
        class_rows = self.dataset.task.among(self.dataset.y)[1]
        more = {"link": Link(), "certificate": certificate, "class_rows": class_rows, **more}
        return FittedModel(self.encoder.variables, np.atleast_1d(outputs), tuple(terms), **more)


@dataclass(frozen=True, kw_only=True)
class Fold(Training):
    """Training rows, and the rows to predict. `answers` holds the classes of the first queries."""

    query_frame: pl.DataFrame
    queries: Floats
    answers: Ints
    only: Sequence[Setting] = ()  # the settings to try, in place of the family's own

    def probabilities(self, scores: Floats) -> Floats:
        """Return each class's probability, from a linear classifier's scores."""
        return on_values(self.dataset.task.link.inverse(constant(scores)), len(scores))

    def log_loss(self, probabilities: Floats) -> float:
        """Return the mean log loss on the queries that have `answers`."""
        right = probabilities[np.arange(len(self.answers)), self.answers]
        return float(-np.log(np.maximum(right, LEAST_PROBABILITY)).mean())


class AllRows(NamedTuple):
    """The encoded rows of a table that is larger than its sample."""

    stream: StreamRows
    executor: Executor
    sample: Dataset  # with its target encoded
    drawn: Ints  # where the sample's rows stand among all
    encoded_by: Callable[[Encode, int], StreamRows]  # the same, under a family's own encoding

    def held(self, encode: Encode, width: int) -> Rows:
        return self.executor.hold(self.encoded_by(encode, width))


class ModelForm(Enum):
    """What a family's models are made of, which decides how the choice treats them."""

    REFERENCE = auto()  # ignores the features, and is there to be beaten
    TERMS = auto()  # a sum of terms that can be read
    SHRUNKEN_TERMS = auto()  # the same, but it leaves columns out by shrinking the others too
    OPAQUE = auto()  # cannot be read, and takes too long to fit under every preparation
    ROWS = auto()  # a copy of the training rows, which is shipped only if it was named
    BLEND = auto()  # made of other families' models, and so run only for the best score

    @property
    def reads_features(self) -> bool:
        return self is not ModelForm.REFERENCE

    @property
    def readable(self) -> bool:
        return self in (ModelForm.REFERENCE, ModelForm.TERMS, ModelForm.SHRUNKEN_TERMS)


class Family(ABC):
    """A learner, as the search sees it. A new one needs a name, its titles and `fit`."""

    name: ClassVar[str]
    form: ClassVar[ModelForm] = ModelForm.TERMS
    accepts: ClassVar[tuple[Literal["text", "exposure"], ...]] = ()
    tries: ClassVar[tuple[str, ...]] = ()  # the fields of `Preparation` that are worth switching on

    titles: ClassVar[dict[str, str]] = {}  # for each task, what its model is called in a sentence
    words: ClassVar[dict[str, str]] = {}  # for each parameter, the format of its value
    knobs: ClassVar[dict[str, str]] = {}  # the parameter that sets complexity, and its axis's label

    def by_default(self, dataset: Dataset) -> bool:
        """Whether to run when the user names no families."""
        return True

    def serves(self, dataset: Dataset) -> bool:
        """Return whether it is for the task of these rows."""
        return not self.titles or dataset.task.name in self.titles

    def title(self, dataset: Dataset) -> str:
        return self.titles[dataset.task.name]

    def check(self, dataset: Dataset) -> None:
        """Raise `Unsuited` if it cannot run at all."""
        if not self.serves(dataset):
            raise Unsuited(f"it is not for {dataset.task.name}")
        if dataset.exposure and "exposure" not in self.accepts:
            raise Unsuited("it cannot take an exposure")
        only_text = len(dataset.texts) == dataset.frame.width
        if only_text and self.form.reads_features and "text" not in self.accepts:
            raise Unsuited("it cannot read text")

    def obstacle(self, dataset: Dataset) -> str | None:
        """Why the family isn't worth its time on this table, unless it is named."""
        return None

    def outrun(self, dataset: Dataset) -> str | None:
        """Return why it cannot be chosen over an additive model of many rows, if it cannot."""
        return None

    def streams_on(self, dataset: Dataset) -> bool:
        """Whether `fit_all` can learn from more rows than this sample of them."""
        return False

    def rank(self, params: dict[str, Any]) -> tuple[int, ...]:
        """Lower is simpler. Among settings of one rank, only the score counts."""
        return ()

    def settings(self, training: Training) -> list[Setting]:
        """What the default `path` tries."""
        return [setting()]

    def path(self, fold: Fold) -> Mapping[Setting, Floats]:
        """For each setting, what `fit` would predict for the queries. Override to share work."""
        path = SizedPath()
        for point in fold.only or self.settings(fold):
            model = self.fit(fold, dict(point))
            path[point], path.sizes[point] = model.predict(fold.query_frame), Size.of(model)
        return path

    @abstractmethod
    def fit(self, training: Training, params: dict[str, Any]) -> FittedModel: ...

    def fit_all(self, training: Training, params: dict[str, Any], rows: AllRows) -> FittedModel:
        """Fit to more rows than the sample. Override if `fit` doesn't read `Training.rows`."""
        return self.fit(replace(training, everything=rows.executor.hold(rows.stream)), params)

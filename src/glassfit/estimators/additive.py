"""The additive model as scikit-learn estimators, on arrays and on frames."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from glassfit.core.arrays import Array, Floats
from glassfit.core.diagnostics import Certificate, GlassfitError, counted, quoted, suggestion
from glassfit.core.parameters import NONE, among, check_parameters, count
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FeatureCount, FeatureNames, OneOf
from glassfit.estimators.additive_frames import amounts, kind_of, tabular, typed, weight_scale
from glassfit.estimators.additive_model import ModelMixin, Origin
from glassfit.model.features.missing_codes import codes_by_column
from glassfit.model.features.outliers import Fence, Fences, wild_exposures, wild_targets, within
from glassfit.model.features.phrases import is_prose
from glassfit.model.fitted_model import FittedModel
from glassfit.numerics.blocks import Block
from glassfit.numerics.inputs import feature_names, on_dask, over_partitions, row_weights
from glassfit.selection.families.additive.model import (
    Shape,
    check_target,
    directions_of,
    fit_additive,
)

if TYPE_CHECKING:
    from glassfit.estimators.additive_partitioned import Partitioned

DISTRIBUTIONS = ("auto", "gaussian", "poisson", "gamma", "tweedie")


class _TrainingRows(NamedTuple):
    """The rows that have some weight. Of those on Dask, a few that stand in for the `rest`."""

    frame: pl.DataFrame
    y: Array
    w: Floats | None
    seed: int
    rest: "Partitioned | None" = None

    @property
    def rows(self) -> int:
        return int(self.rest.starts[-1]) if self.rest else len(self.y)


@dataclass(eq=False, repr=False)
class AdditiveEstimator(ModelMixin, BaseEstimator):
    _: KW_ONLY
    pairs: int | None = None
    indexes: int | None = None
    max_terms: int | None = None
    bins: int | None = None
    increasing: Any = None
    decreasing: Any = None
    random_state: Any = 0

    n_features_in_: FeatureCount = field(init=False)
    feature_names_in_: FeatureNames = field(init=False)
    _kinds: Annotated[list[Annotated[str, OneOf("number", "date", "label")]], Dims("features")] = (
        field(init=False)
    )
    _model: FittedModel = field(init=False)
    _origin: Origin = field(default=Origin(), init=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    @property
    def certificate_(self) -> Certificate:
        return self._fitted().certificate

    @property
    def intercept_(self) -> Any:
        intercept = self._fitted().intercept
        return intercept if len(intercept) > 1 else float(intercept[0])

    @property
    def terms_(self) -> dict[str, dict[str, Any]]:
        return {
            term.title: {"columns": list(term.columns), "kind": term.kind, **term.description()}
            for term in self._fitted().terms
        }

    def _fitted(self) -> FittedModel:
        check_is_fitted(self)
        return self._model

    def _training(self, X: Any, y: Any, sample_weight: Any) -> _TrainingRows:
        check_parameters(
            self, pairs=count(0) | NONE, indexes=count(0, 12) | NONE, max_terms=count(1) | NONE
        )
        check_parameters(self, bins=count(2, 100) | NONE)
        self.__dict__.pop("_model", None)
        self._origin = Origin.of(X, y)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if on_dask(X):
            return self._on_dask(X, y, sample_weight, seed)
        X, y = tabular(X), validate_data(self, y=y)
        validate_data(self, X, skip_check_array=True, y=y)
        check_consistent_length(X, y)
        frame, w = typed(X, feature_names(self)), row_weights(sample_weight, len(y))
        self._kinds = list(map(kind_of, frame))
        if w is not None and not w.all():
            frame, y, w = frame.filter(w > 0), y[w > 0], w[w > 0]
        # A weight counts rows, but shares that sum to 1 must not make all the rows count as one.
        return _TrainingRows(frame, y, None if w is None else w * weight_scale(w.mean()), seed)

    def _on_dask(
        self, X: Any, y: Any, w: Any, seed: int, fences: Fences | None = None
    ) -> _TrainingRows:
        from glassfit.estimators.additive_partitioned import Partitioned
        from glassfit.numerics.partitions import template

        validate_data(self, row := template(X), skip_check_array=True, y=y)
        names = feature_names(self)
        self._kinds = list(map(kind_of, typed(getattr(X, "_meta_nonempty", row), names)))
        rest = Partitioned.of((X, y, w), names, self._kinds, is_classifier(self), seed, fences)
        frame: Any = rest.some.X
        return _TrainingRows(frame, rest.some.y, rest.some.w, seed, rest)

    def _learned(
        self,
        training: _TrainingRows,
        coded: Callable[[Array], Array],
        distribution: str,
        exposure: str | None = None,
    ) -> FittedModel:
        """`coded` turns targets into amounts, or into the codes of classes."""
        frame, y, w, seed, rest = training
        target = Block(np.empty(0), coded(y), w)
        self._origin = replace(
            self._origin,
            n_rows=training.rows,
            distribution=distribution,
            frame=frame,
            y=target.y,
            w=w,
        )
        up, down = self._columns("increasing"), self._columns("decreasing")
        classes = int(target.y.max()) + 1 if distribution == "multinomial" else 0
        directions = directions_of(frame, up, down, classes, exposure)
        texts = [column.name for column in frame if column.dtype == pl.String and is_prose(column)]
        codes = codes_by_column(frame.drop(exposure or []), keep_zeros=list(directions))
        shape = Shape(
            self.pairs,
            directions,
            exposure,
            texts,
            codes=codes,
            indexes=self.indexes,
            max_terms=self.max_terms,
            bins=self.bins,
        )
        if rest is None or rest.drawn is None:
            return fit_additive(frame, target, distribution, shape, seed)
        everything = partial(rest.rows, coded)
        return fit_additive(frame, target, distribution, shape, seed, everything, rest.drawn)

    def _columns(self, parameter: str) -> list[str]:
        """The names of the columns that a parameter gives, by name or by position."""
        given, names = getattr(self, parameter), feature_names(self)
        several = np.iterable(given) and not isinstance(given, str)
        found = []
        for item in given if several else [] if given is None else [given]:
            if isinstance(item, str) and item not in names:
                hint = suggestion(item, names)
                raise GlassfitError(f'{parameter} names "{item}", but X has no such column. {hint}')
            place: Any = names.index(item) if isinstance(item, str) else item
            whole = isinstance(place, Integral) and not isinstance(place, bool)
            if not (whole and -len(names) <= place < len(names)):
                raise GlassfitError(
                    f"{parameter} has {item!r}, but must give columns by name, or by position "
                    f"from 0 to {len(names) - 1}."
                )
            found.append(names[place])
        return found

    def _queries(self, X: Any) -> pl.DataFrame:
        check_is_fitted(self)
        validate_data(self, X := tabular(X), reset=False, skip_check_array=True)
        return typed(X, feature_names(self), self._kinds)

    def _is_consistent(self) -> bool:
        kinds = dict(zip(feature_names(self), self._kinds, strict=True))
        read = self._model.scores.columns
        return len(self._model.class_rows) == len(getattr(self, "classes_", ())) and all(
            kinds.get(name) == (kind if kind in ("number", "date") else "label")
            for name, kind in read.items()
        )


@stored("additive-regressor")
@dataclass(eq=False, repr=False, kw_only=True)
class AdditiveRegressor(RegressorMixin, AdditiveEstimator):
    """A curve for each number, a value for each category, a weight for each word, and a few pairs.

    The evidence sets how smooth each term is, and drops those that do nothing. X is an array, or a
    pandas, Polars or Dask frame of numbers, Booleans, dates and strings. NaN and None are blanks.

    Parameters
    ----------
    pairs : the most pairs of columns that may interact: 0 for none, or None for the default
    indexes : the most weighted sums of a few columns that may get a curve; by default 4, or none
        if `pairs` is under 30
    max_terms : the most terms; by default, all that the evidence supports
    bins : the most steps of a curve, or groups of a category's levels. Then there are no pairs or
        indexes, unless they are asked for
    increasing, decreasing : columns, by name or position, that may only raise or lower the answer
    family : "gaussian"; or, with a log link, "poisson", "gamma" or "tweedie". "auto" is "gaussian"
        unless there is an exposure, and then it is whichever of the others suits y's values.
    exposure : a column, such as years insured, to which the answer is proportional
    random_state : draws the rows that settle the model's shape, where there are very many

    Attributes
    ----------
    intercept_ : float, on the link's scale
    terms_ : a dict from each term's title to its `columns`, its `kind` and its values
    certificate_ : AdditiveCertificate, with each term's `degrees_of_freedom`, the `power` of
        a Tweedie model, and the redundant columns that were `set_aside`

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-2, 2, (500, 2))
    >>> model = AdditiveRegressor().fit(X, X[:, 0] ** 2 + X[:, 1] + rng.normal(0, 0.1, 500))
    >>> list(model.terms_)
    ['x0', 'x1']
    >>> model.predict([[1, 1], [0, -1]]).round(1)
    array([ 2., -1.])
    """

    family: str = "auto"
    exposure: str | int | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_parameters(self, family=among(DISTRIBUTIONS))
        training, remark = self._tame(X, y, sample_weight)
        y, exposure = amounts(training.y), self._exposure(training.frame, zeros=False)
        distribution = self._distribution(y, exposure)
        asked = "exposure" if self.family == "auto" else f'family="{distribution}"'
        check_target(distribution, y.min(), y.max(), asked, "y")
        model = self._learned(training, amounts, distribution, exposure)
        certificate = replace(model.certificate, claim=model.certificate.claim + remark)
        self._model = replace(model, certificate=certificate)
        return self

    def _tame(self, X: Any, y: Any, w: Any) -> tuple[_TrainingRows, str]:
        """Return the rows less any with a wild target or exposure, and a sentence about those."""
        training = self._training(X, y, w)
        frame, values, weights = training.frame, amounts(training.y), training.w
        exposure, stands_for = self._exposure(frame, zeros=False), training.rows / len(values)
        fences: dict[str | None, Fence | None] = {}
        fences[None] = wild_targets("y", frame, values, stands_for, exposure)
        if exposure:
            exposures = frame[exposure].to_numpy()
            fences[exposure] = wild_exposures(exposure, exposures, values, stands_for)
        found = {name: fence for name, fence in fences.items() if fence}
        if not found:
            return training, ""
        kept = within(found, frame, values)
        if training.rest:
            tame = self._on_dask(X, y, w, training.seed, found)
        else:
            weights = None if weights is None else weights[kept]
            tame = training._replace(frame=frame.filter(kept), y=values[kept], w=weights)
        if (left_out := training.rows - tame.rows) > sum(f.most_rows for f in found.values()):
            return training, ""
        name, fence = next(iter(found.items()))
        far = values if name is None else frame[name].to_numpy()
        return tame, (
            f" It left out {counted(left_out, 'row')} whose "
            f"{' or '.join(one.column for one in found.values())}, such as "
            f"{far[fence.excludes(far)][0]:g}, is far from what similar rows have."
        )

    @over_partitions
    def predict(self, X: Any) -> Floats:
        frame = self._queries(X)
        self._exposure(frame, zeros=True)
        return self._model.predict(frame)

    def _distribution(self, y: Floats, exposure: str | None) -> str:
        if exposure is None:
            return "gaussian" if self.family == "auto" else self.family
        if self.family == "gaussian":
            raise GlassfitError('exposure takes a log link, so it excludes family="gaussian".')
        if self.family != "auto":
            return self.family
        return "poisson" if (y == y.round()).all() else "gamma" if y.min() > 0 else "tweedie"

    def _exposure(self, frame: pl.DataFrame, zeros: bool) -> str | None:
        """Its column's name, once that is checked."""
        if self.exposure is None:
            return None
        if len(names := self._columns("exposure")) != 1:
            raise GlassfitError(f"exposure is {self.exposure!r}, but must be one column.")
        if (column := frame[names[0]]).dtype != pl.Float64:
            raise GlassfitError(f'The exposure "{column.name}" must hold numbers.')
        values = column.to_numpy()
        if not (usable := values >= 0 if zeros else values > 0).all():
            raise GlassfitError(
                f'The exposure "{column.name}" must be {"0 or more" if zeros else "above 0"} in '
                f"every row, but has the value {values[usable.argmin()]:g}."
            )
        return column.name


@stored("additive-classifier")
@dataclass(eq=False, repr=False)
class AdditiveClassifier(ClassifierMixin, AdditiveEstimator):
    """`AdditiveRegressor`'s model, for the log odds of two classes or for the scores of many.

    In a tally, where rows with equal columns differ in class, `sample_weight` counts cases.
    Elsewhere it says how much a row matters, and only the weights' ratios count.

    Parameters
    ----------
    pairs : the most pairs of columns that may interact: 0 for none, or None for the default
    indexes : the most weighted sums of a few columns that may get a curve; by default 4, or none
        if `pairs` is under 30
    max_terms : the most terms; by default, all that the evidence supports
    bins : the most steps of a curve, or groups of a category's levels. Then there are no pairs or
        indexes, unless they are asked for
    increasing, decreasing : columns, by name or position, that may only raise or lower the
        probability of the second of two classes
    random_state : draws the rows that settle the model's shape, where there are very many

    Attributes
    ----------
    classes_ : the sorted labels
    intercept_ : the log odds of the second of two classes, or a score for each of many
    terms_ : a dict from each term's title to its `columns`, its `kind` and its values
    certificate_ : AdditiveCertificate, with each term's `degrees_of_freedom`

    Examples
    --------
    >>> X = pl.DataFrame({"age": range(20, 80), "plan": ["basic", "plus", None] * 20})
    >>> y = np.where((X["age"] > 50) & X["plan"].is_not_null(), "stays", "leaves")
    >>> model = AdditiveClassifier(increasing="age").fit(X, y)
    >>> model.predict(pl.DataFrame({"age": [25, 70], "plan": ["plus", "plus"]})).tolist()
    ['leaves', 'stays']
    """

    classes_: Annotated[Array, Dims("classes")] = field(init=False)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        training = self._training(X, y, sample_weight)
        if training.y.dtype == object and any(label is None for label in training.y):
            raise GlassfitError("y has a blank. Leave such rows out, or give them a class.")
        check_classification_targets(training.y)
        classes, rows = np.unique(training.y, return_counts=True)
        if training.rest:
            rows = np.array([training.rest.class_rows[label] for label in classes.tolist()])
        if len(classes) < 2:
            raise GlassfitError(
                f"y has only one class, {quoted(classes)}. Give rows of at least two classes."
            )
        distribution = "binomial" if len(classes) == 2 else "multinomial"
        model = self._learned(training, classes.searchsorted, distribution)
        self.classes_, self._model = classes, replace(model, class_rows=rows)
        return self

    @over_partitions
    def predict_proba(self, X: Any) -> Floats:
        return self._fitted().predict(self._queries(X))

    @over_partitions
    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

"""The way from a fitted additive estimator to a `Model`, and to its charts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import polars as pl

from glassfit.core.arrays import Array, Floats
from glassfit.core.storage import stored
from glassfit.core.storage.marks import UNSAVED, PositiveInt
from glassfit.estimators.additive_frames import label
from glassfit.model.fitted_model import FittedModel
from glassfit.numerics.inputs import feature_names

if TYPE_CHECKING:
    from glassfit.api import Model


@stored("estimator-origin")
@dataclass(frozen=True, eq=False)
class Origin:
    """What a fit knew of its table. The rows stay in this process: no pickle or file has them."""

    target: str = "y"
    durations: tuple[str, ...] = ()  # the columns that were turned into days
    n_rows: PositiveInt | None = None
    distribution: str | None = None
    frame: Annotated[pl.DataFrame | None, UNSAVED] = None
    y: Annotated[Array | None, UNSAVED] = None  # amounts, or the codes of classes
    w: Annotated[Floats | None, UNSAVED] = None

    @classmethod
    def of(cls, X: Any, y: Any) -> "Origin":
        name = getattr(y, "name", None)
        types = zip(getattr(X, "columns", ()), getattr(X, "dtypes", ()), strict=False)
        durations = (c for c, t in types if t == pl.Duration or getattr(t, "kind", "") == "m")
        return cls(name if isinstance(name, str) and name else "y", tuple(map(str, durations)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Origin, (self.target, self.durations, self.n_rows, self.distribution)


@dataclass(frozen=True, eq=False)
class EstimatorFit:
    """An estimator's fit, as plain data."""

    model: FittedModel
    kinds: dict[str, str]  # by column: "number", "date" or "label"
    has_names: bool  # or else the columns are known by their places
    classes: tuple[str, ...]
    call: str  # that made the estimator
    options: dict[str, Any]  # its parameters, as `fit` takes them
    origin: Origin


class ModelMixin:
    def to_model(self) -> "Model":
        """Return this very fit as a `Model`, with reasons, a report, `save` and the exports.

        Nothing is refitted or tested, so the model has no test scores and no intervals. Its
        `evaluate` scores it on rows that you held out.

        Examples
        --------
        >>> import glassfit
        >>> X = pl.DataFrame({"size": np.linspace(40, 140, 101)})
        >>> model = glassfit.AdditiveRegressor().fit(X, 20 * X["size"].rename("price")).to_model()
        >>> model.predict({"size": 75})["prediction"].round().item()
        1500.0
        """
        from glassfit.api import estimators

        return estimators.to_model(self._as_data())

    def plot(self, term: str | int | Sequence[str | int], ax: Any = None) -> Any:
        """Draw a term as `Model.plot` does, and return Matplotlib's `Axes`.

        `term` is a key of `terms_`, or the term's columns by name or by position.
        """
        from glassfit.api import estimators

        fit = self._as_data()
        names = list(fit.kinds)

        def named(item: Any) -> str:
            is_place = isinstance(item, Integral) and -len(names) <= int(item) < len(names)
            return names[item] if is_place else str(item)

        several = isinstance(term, list | tuple)
        return estimators.plot(fit, [*map(named, term)] if several else named(term), ax)  # type: ignore[arg-type]

    def _as_data(self: Any) -> EstimatorFit:
        model, names = self._fitted(), feature_names(self)
        origin = self._origin
        if origin.target in names:
            origin = replace(origin, target=f"{origin.target} (target)")
        options = {name: getattr(self, name) for name in ("pairs", "indexes", "max_terms", "bins")}
        options |= {name: self._columns(name) or None for name in ("increasing", "decreasing")}
        return EstimatorFit(
            model,
            dict(zip(names, self._kinds, strict=True)),
            hasattr(self, "feature_names_in_"),
            tuple(map(label, getattr(self, "classes_", np.zeros(0)))),
            f"glassfit.{' '.join(repr(self).split())}",
            options,
            origin,
        )

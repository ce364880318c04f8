"""From what a caller hands an estimator to checked rows, whether in memory or on Dask."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, validate_data

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import GlassfitError
from glassfit.numerics.blocks import ArrayRows, Block, Rows

if TYPE_CHECKING:
    from glassfit.numerics.partitions import DaskRows

Check = Callable[[Any, Any], tuple[Any, Any]]
Method = TypeVar("Method", bound=Callable[..., Any])

_MATRIX = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
_NO_WEIGHT = "sample_weight is zero in every row. Give some row a positive weight."


def row_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """One finite, non-negative weight per row, not all zero; None stays None."""
    weights = _weights(sample_weight, n_rows)
    if weights is not None and not weights.any():
        raise GlassfitError(_NO_WEIGHT)
    return weights


def _weights(sample_weight: Any, n_rows: int, start: int = 0) -> Floats | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise GlassfitError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if weights.min() < 0:
        raise GlassfitError(f"sample_weight is negative in row {start + weights.argmin()}.")
    return weights


def training_rows(estimator: Any, X: Any, y: Any, sample_weight: Any, **checks: Any) -> Rows:
    """Validate `fit`'s arguments and record the feature names; `checks` go to `validate_data`.

    `X` may already be `Rows`, which then carries its own target and weights. With `reset=False`,
    the features are checked against those on record.
    """
    reset = checks.pop("reset", True)
    if isinstance(X, Rows):
        if reset:
            estimator.n_features_in_ = X.n_features
        return X
    checks = _MATRIX | checks
    if on_dask(X):
        from glassfit.numerics.partitions import template

        validate_data(estimator, template(X), y, reset=reset, skip_check_array=True)
        return dask_rows(X, y, sample_weight, partial(_checked_numbers, checks))
    checked = validate_data(estimator, X, y, reset=reset, **checks)
    X, y = checked if y is not None else (checked, None)
    return ArrayRows.of(X, y, row_weights(sample_weight, X.shape[0]))


def same_length(X: Any, y: Any) -> bool:
    """Whether these could be the X and y of a fit, as far as that shows without a pass."""
    if isinstance(X, Rows) or on_dask(X):
        return True
    return X is not None and y is not None and np.shape(X)[0] == len(y)


def on_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def dask_rows(X: Any, y: Any, w: Any, checked: Check) -> "DaskRows":
    """`checked` is given each partition's X and y."""
    from glassfit.numerics.partitions import DaskRows

    scalar, each = (w, None) if np.isscalar(w) else (None, w)
    rows = DaskRows.of(X, y, each, partial(_checked_partition, checked, scalar))
    if w is not None and not any(rows.each(_has_weight)):
        raise GlassfitError(_NO_WEIGHT)
    return rows


def _checked_numbers(checks: dict[str, Any], X: Any, y: Any) -> tuple[Any, Any]:
    if y is None:
        return check_array(X, input_name="X", **checks), None
    return tuple(check_X_y(X, y, **checks))


def _checked_partition(checked: Check, scalar_weight: Any, part: Block) -> Block:
    X, y = checked(part.X, part.y)
    w = _weights(scalar_weight if part.w is None else part.w, X.shape[0], part.start)
    return Block(X, y, w, part.start)


def _has_weight(block: Block) -> bool:
    return block.w is None or bool(block.w.any())


def query_rows(estimator: Any, X: Any, **checks: Any) -> Any:
    """Validate `predict`'s argument against what `fit` saw."""
    check_is_fitted(estimator)
    return validate_data(estimator, X, reset=False, **_MATRIX | checks)


def over_partitions(method: Method) -> Method:
    """Let a method that answers row by row take a Dask array or frame, and answer lazily."""

    @wraps(method)
    def either(self: Any, X: Any, **options: Any) -> Any:
        if not on_dask(X):
            return method(self, X, **options)
        from glassfit.numerics.partitions import mapped

        # A copy, so that fitting again doesn't change answers that are yet to be computed.
        return mapped(partial(getattr(deepcopy(self), method.__name__), **options), X)

    return cast(Method, either)


def feature_names(estimator: Any) -> list[str]:
    """The names that `fit` saw, or x0, x1, …"""
    default = [f"x{j}" for j in range(estimator.n_features_in_)]
    return [str(name) for name in getattr(estimator, "feature_names_in_", default)]

"""From what a caller hands an estimator to checked rows."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from glassfit.diagnostics import GlassfitError
from glassfit.numerics.arrays import Floats
from glassfit.numerics.blocks import ArrayRows, Rows


def row_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """One finite, non-negative weight per row, not all zero; None stays None."""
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
        raise GlassfitError(f"sample_weight is negative in row {weights.argmin()}.")
    if not weights.any():
        raise GlassfitError("sample_weight is zero in every row. Give some row a positive weight.")
    return weights


def training_rows(estimator: Any, X: Any, y: Any, sample_weight: Any, **checks: Any) -> Rows:
    """Validate `fit`'s arguments and record the feature names; `checks` go to `validate_data`.

    `X` may already be `Rows`, which then carries its own target and weights.
    """
    if isinstance(X, Rows):
        estimator.n_features_in_ = X.n_features
        if X.names:
            estimator.feature_names_in_ = np.array(X.names, dtype=object)
        return X
    checks = {"accept_sparse": "csr", "dtype": [np.float64, np.float32], **checks}
    checked = validate_data(estimator, X, y, **checks)
    X, y = checked if y is not None else (checked, None)
    return ArrayRows.of(X, y, row_weights(sample_weight, X.shape[0]))


def query_rows(estimator: Any, X: Any, **checks: Any) -> Any:
    """Validate `predict`'s argument against what `fit` saw."""
    check_is_fitted(estimator)
    checks = {"accept_sparse": "csr", "dtype": [np.float64, np.float32], **checks}
    return validate_data(estimator, X, reset=False, **checks)


def feature_names(estimator: Any) -> list[str]:
    """The names that `fit` saw, or x0, x1, …"""
    default = [f"x{j}" for j in range(estimator.n_features_in_)]
    return [str(name) for name in getattr(estimator, "feature_names_in_", default)]

"""What the iteratively fitted regressions share: a score that is linear in X."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from glassfit.core.arrays import Floats
from glassfit.core.parameters import Allowed
from glassfit.core.storage.marks import FeatureCount, FeatureNames
from glassfit.numerics.inputs import over_partitions, query_rows


def each(allowed: Allowed) -> Allowed:
    """Allow a list of such values, for a parameter that lists penalties."""

    def holds(values: Any) -> bool:
        return np.ndim(values) == 1 and len(values) > 0 and all(map(allowed.holds, values))

    return Allowed(holds, f"a list in which each is {allowed.wanted}")


class LinearRegressor(RegressorMixin, BaseEstimator):
    n_features_in_: FeatureCount
    feature_names_in_: FeatureNames
    coef_: Floats
    intercept_: Any

    @over_partitions
    def predict(self, X: Any) -> Floats:
        return self._mean(np.asarray(query_rows(self, X) @ self.coef_.T + self.intercept_))

    def _mean(self, scores: Floats) -> Floats:
        """The inverse of the link."""
        return scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

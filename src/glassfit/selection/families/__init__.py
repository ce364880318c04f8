"""The families that `fit` compares. Each is imported when it is first asked for."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from glassfit.selection.family import Family

# From the simplest to read to the hardest.
FAMILIES = {
    "baseline": "baseline.Baseline",
    "recent": "baseline.Recent",
    "seasonal": "seasonal.Seasonal",
    "linear": "linear.Linear",
    "lasso": "lasso.Lassos",
    "perceptron": "perceptron.Perceptrons",
    "polynomial": "linear.Polynomials",
    "spline": "linear.Splines",
    "curve": "curve.Curves",
    "additive": "additive.family.Additive",
    "knn": "knn.NearestNeighbors",
    "mlp": "mlp.family.Committees",
    "blend": "blend.Blend",
}


@cache
def family(name: str) -> "Family":
    module, _, member = FAMILIES[name].rpartition(".")
    found: Family = getattr(import_module(f"{__name__}.{module}"), member)()
    return found

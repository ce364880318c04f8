"""The families that `fit` compares, from the simplest to read to the hardest."""

from glassfit.selection.families.baseline import Baseline, Recent
from glassfit.selection.families.curve import Curve
from glassfit.selection.families.knn import Neighbors
from glassfit.selection.families.linear import Linear, Polynomial, Spline
from glassfit.selection.families.mlp import Networks
from glassfit.selection.families.perceptron import Perceptrons
from glassfit.selection.family import Family

BASELINE = Baseline()
FAMILIES: dict[str, Family] = {
    family.name: family
    for family in [
        BASELINE,
        Recent(),
        Linear(),
        Perceptrons(),
        Polynomial(),
        Spline(),
        Curve(),
        Neighbors(),
        Networks(),
    ]
}

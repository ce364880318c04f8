"""Units and networks. The multilayer and convolutional ones are exported by `glassfit` itself."""

from glassfit.neural.activations import ACTIVATIONS
from glassfit.neural.circuit import AND, NOT, OR, XOR, Circuit
from glassfit.neural.elman import ElmanNetwork
from glassfit.neural.hopfield import HopfieldNetwork

__all__ = ["ACTIVATIONS", "AND", "NOT", "OR", "XOR", "Circuit", "ElmanNetwork", "HopfieldNetwork"]

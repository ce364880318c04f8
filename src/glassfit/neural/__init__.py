"""Units and networks. The multilayer and convolutional ones are exported by `glassfit` itself.

Names are imported on first use, so that training a network need not import scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from glassfit.neural.activations import ACTIVATIONS
    from glassfit.neural.circuit import AND, NOT, OR, XOR, Circuit
    from glassfit.neural.elman import ElmanNetwork
    from glassfit.neural.hopfield import HopfieldNetwork

__all__ = ["ACTIVATIONS", "AND", "NOT", "OR", "XOR", "Circuit", "ElmanNetwork", "HopfieldNetwork"]

_HOMES = {
    "ACTIVATIONS": "activations",
    **dict.fromkeys(["AND", "NOT", "OR", "XOR", "Circuit"], "circuit"),
    "ElmanNetwork": "elman",
    "HopfieldNetwork": "hopfield",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

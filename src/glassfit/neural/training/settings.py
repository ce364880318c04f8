"""The parameters that every network trained by gradients takes, and the values each may have."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from math import inf
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from glassfit.diagnostics import GlassfitError
from glassfit.neural.activations import activation_named


@dataclass(eq=False, repr=False, kw_only=True)
class Settings:
    """docs/networks.md says what each one does."""

    solver: str = "adam"
    alpha: float = 1e-4
    batch_size: int | str = "auto"
    learning_rate: str = "constant"
    learning_rate_init: float | str = "auto"
    momentum: float = 0.9
    max_iter: int = 1000
    shuffle: bool = True
    tol: float = 1e-4
    n_iter_no_change: int | str = "auto"
    early_stopping: bool | str = "auto"
    validation_fraction: float = 0.1
    random_state: Any = None
    verbose: bool = False
    warm_start: bool = False
    trace: bool = False

    _largest_auto_batch: ClassVar[int] = 200

    def _batch_rows(self, n_rows: int) -> int:
        if isinstance(self.batch_size, str):  # few rows still need many steps
            return min(max(n_rows // 16, 8), self._largest_auto_batch, n_rows)
        return min(int(self.batch_size), n_rows)

    def _first_rate(self, most_inputs: int) -> float:
        if isinstance(self.learning_rate_init, str):  # a step moves a sum by rate × its inputs
            return min(0.01, 0.5 / most_inputs)
        return float(self.learning_rate_init)

    def _check_settings(self) -> None:
        for name in (field.name for field in fields(self) if field.name in _RULES):
            (holds, wanted), value = _RULES[name], getattr(self, name)
            if not holds(value):
                raise GlassfitError(f"{name} is {value!r}, but must be {wanted}.")


def widths(sizes: Any) -> list[int]:
    """One number stands for one layer, as in scikit-learn."""
    return list(sizes) if np.iterable(sizes) else [sizes]


def _trainable(name: str) -> bool:
    if activation_named(name).name == "step":
        raise GlassfitError(
            'The "step" activation cannot be trained by gradients: its derivative is 0 wherever '
            'it exists. Use "logistic", its smooth form, or set the weights by hand in a Circuit.'
        )
    return True


Rule = tuple[Callable[[Any], Any], str]


def _among(*choices: object) -> Rule:
    wanted = ", ".join(map(repr, choices[:-1])) + f" or {choices[-1]!r}"
    return lambda value: np.isscalar(value) and value in choices, wanted


def _number(holds: Callable[[Any], bool], wanted: str) -> Rule:
    return lambda value: isinstance(value, Real) and holds(value), wanted


def _or_auto(rule: Rule) -> Rule:
    return lambda value: str(value) == "auto" or rule[0](value), f"'auto' or {rule[1]}"


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 1


def _are_counts(values: Any) -> bool:
    return all(map(_is_count, widths(values)))


_COUNT: Rule = _is_count, "a whole number, 1 or more"
_SHARE = _number(lambda x: 0 <= x < 1, "at least 0 and below 1")
_NOT_NEGATIVE = _number(lambda x: 0 <= x < inf, "a number, 0 or more")
_RULES: dict[str, Rule] = {
    "solver": _among("adam", "sgd"),
    "alpha": _NOT_NEGATIVE,
    "batch_size": _or_auto(_COUNT),
    "learning_rate": _among("constant", "adaptive", "invscaling", "cosine"),
    "learning_rate_init": _or_auto(_number(lambda x: 0 < x < inf, "a number above 0")),
    "momentum": _SHARE,
    "max_iter": _COUNT,
    "tol": _NOT_NEGATIVE,
    "n_iter_no_change": _or_auto(_number(lambda x: x >= 1, "a number, 1 or more")),
    "early_stopping": _among("auto", True, False),
    "validation_fraction": _SHARE,
    "hidden_layer_sizes": (_are_counts, "the hidden layers' widths, such as (64, 64) or ()"),
    "activation": (_trainable, "trainable"),
    "dropout": _SHARE,
    "output_coding": _among("one_hot", "ordinal"),
    "filters": (_are_counts, "the number of filters in each layer, such as (32, 64)"),
    "kernel_size": (lambda x: _is_count(x) and x % 2, "an odd number, such as 3"),
    "pool_size": _COUNT,
    "image_shape": (
        lambda x: x is None or (_are_counts(x) and len(widths(x)) in (2, 3)),
        "(height, width) or (height, width, channels)",
    ),
    "hidden_size": _COUNT,
    "max_gradient_norm": _number(lambda x: x > 0, "a number above 0"),
}

"""The parameters that every network trained by gradients takes, and the values each may have."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from glassfit.core.arrays import Singles
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import (
    COUNT,
    NOT_NEGATIVE,
    POSITIVE,
    Allowed,
    among,
    check_parameters,
    number,
)


@dataclass(eq=False, repr=False, kw_only=True)
class TrainingSettings:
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
    nesterovs_momentum: bool = True
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    power_t: float = 0.5
    max_fun: int = 15_000

    _largest_auto_batch: ClassVar[int] = 200

    def _augment(self, inputs: Singles, random: np.random.Generator) -> Singles:
        """A batch in standard units, as this step is to see it."""
        return inputs

    def _batch_rows(self, n_rows: int) -> int:
        if self.solver == "lbfgs":
            return n_rows
        if not isinstance(self.batch_size, str):
            return min(int(self.batch_size), n_rows)
        # Few rows still need many steps. But a rate that was chosen for "sgd" suits a full-sized
        # batch, and may diverge on the noise of a small one.
        tuned = self.solver == "sgd" and not isinstance(self.learning_rate_init, str)
        return min(n_rows if tuned else max(n_rows // 16, 8), self._largest_auto_batch, n_rows)

    def _first_rate(self, most_inputs: int) -> float:
        if isinstance(self.learning_rate_init, str):  # a step moves a sum by rate × its inputs
            return min(0.01, 0.5 / most_inputs)
        return float(self.learning_rate_init)

    def _check_settings(self) -> None:
        auto = among(["auto"])
        check_parameters(
            self,
            solver=among(["adam", "sgd", "lbfgs"]),
            alpha=NOT_NEGATIVE,
            batch_size=auto | COUNT,
            learning_rate=among(["constant", "adaptive", "invscaling", "cosine"]),
            learning_rate_init=auto | POSITIVE,
            momentum=BELOW_ONE,
            max_iter=COUNT,
            tol=NOT_NEGATIVE,
            n_iter_no_change=auto | number(lambda x: x >= 1, "a number, 1 or more"),
            early_stopping=among(["auto", True, False]),
            validation_fraction=BELOW_ONE,
            beta_1=BELOW_ONE,
            beta_2=BELOW_ONE,
            epsilon=POSITIVE,
            power_t=NOT_NEGATIVE,
            max_fun=COUNT,
        )
        if self.solver == "lbfgs" and vars(self).get("dropout"):
            raise GlassfitError('solver="lbfgs" needs the same loss at every step. Set dropout=0.')


def widths(sizes: Any) -> list[int]:
    """One number stands for one layer, as in scikit-learn."""
    return list(sizes) if np.iterable(sizes) else [sizes]


def are_counts(sizes: Any) -> bool:
    return all(map(COUNT.holds, widths(sizes)))


BELOW_ONE = number(lambda x: 0 <= x < 1, "at least 0 and below 1")
HIDDEN_LAYERS = Allowed(are_counts, "the hidden layers' widths, such as (64, 64) or ()")

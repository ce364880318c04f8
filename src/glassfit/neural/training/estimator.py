"""What the trained networks share as estimators: from the user's arrays to a fitted `Network`."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Annotated, Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics import r2_score
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from glassfit.core.arrays import Array, Floats, Ints
from glassfit.core.diagnostics import GlassfitError, warn
from glassfit.core.parameters import among
from glassfit.core.storage.marks import OPTIONAL, FeatureCount, FeatureNames, Named, NonNegativeInt
from glassfit.neural.network import Layer, Network, Shape
from glassfit.neural.training.data import Data, rescaled, untrained
from glassfit.neural.training.descent import Optimizer
from glassfit.neural.training.loop import NetworkCertificate, Trainer
from glassfit.neural.training.passes import Examples
from glassfit.neural.training.settings import TrainingSettings, widths
from glassfit.numerics.inputs import row_weights
from glassfit.optimize.convergence import ConvergenceWarning

AUTO_STOPPING_ROWS = 100  # with fewer, the rows set aside are too few to judge by


class NetworkEstimator(TrainingSettings, BaseEstimator, ABC):
    """A subclass checks its arrays and names its layers; fitting is the same for all."""

    n_features_in_: FeatureCount
    feature_names_in_: FeatureNames
    network_: Network
    certificate_: NetworkCertificate
    loss_curve_: list[float]
    validation_loss_curve_: list[float] | None
    validation_scores_: list[float] | None = None
    t_: Annotated[NonNegativeInt, Named("rows_seen")] = 0
    trace_: Annotated[list[Network], OPTIONAL]
    _optimizer: Optimizer | None

    @abstractmethod
    def _checked(self, X: Any, y: Any, reset: bool) -> tuple[Any, Array]:
        """The inputs, and the targets of the output units."""

    @abstractmethod
    def _checked_inputs(self, X: Any) -> Any: ...

    def _output(self) -> str:
        return "identity"

    def _row_shape(self) -> Shape:
        return (self.n_features_in_,)

    def _suits(self, network: Network) -> bool:
        """Whether its output units are those that the fitted attributes call for."""
        return network.output in ("identity", "exp") and network.n_outputs == self.n_outputs_

    def _is_consistent(self) -> bool:
        networks = [self.network_, *getattr(self, "trace_", [])]
        if self._optimizer and len(self._optimizer.theta) != len(self.network_.flat()):
            return False
        return all(net.takes(self._row_shape()) and self._suits(net) for net in networks)

    def _front(self, data: Data, rng: np.random.Generator) -> tuple[tuple[Layer, ...], int]:
        """The untrained layers before the dense ones, and how many values they hand on."""
        return (), data.X.shape[1]

    def _strata(self, data: Data) -> Array:
        """Groups of rows that each give their share to the validation rows."""
        return np.zeros(len(data.weights))

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train the network. `X_val` and `y_val` are the rows that early stopping watches."""
        self._check_settings()
        if (X_val is None) != (y_val is None):
            raise GlassfitError("Validation rows need both X_val and y_val. Give both, or neither.")
        warm = self.warm_start and self.__sklearn_is_fitted__()
        if not warm:
            self._forget()
        data = self._data(X, y, sample_weight, reset=not warm)
        held = None if X_val is None else self._data(X_val, y_val, sample_weight_val, reset=False)
        rng = self._generator()
        network = self.network_ if warm else self._untrained(data, rng)
        examples = data.standard(network)
        validation = held.standard(network) if held else None
        if validation is None and self._sets_rows_aside(len(data.weights)):
            examples, validation = _split(examples, self._validation_rows(data, rng))
        self._train(network, Optimizer.at(network, rng), examples, validation, self.max_iter)
        self._optimizer: Optimizer | None = None  # only partial_fit's is worth its room in a file
        if not self.certificate_.proved:
            warn(self.certificate_.claim, ConvergenceWarning)
        return self

    def _partial_fit(self, data: Data) -> Self:
        among(["adam", "sgd"]).check("solver", self.solver)
        if self.__sklearn_is_fitted__():
            network = rescaled(self.network_, data)
            saved = self._optimizer or Optimizer.at(network, self._generator())
            optimizer = replace(saved, state=saved.state.copy())  # a failed pass changes nothing
        else:
            rng = self._generator()
            network = self._untrained(data, rng)
            optimizer = Optimizer.at(network, rng)
        self._train(network, optimizer, data.standard(network), None, epochs=1)
        self._optimizer = optimizer
        return self

    @property
    def n_iter_(self) -> int:
        return len(self.loss_curve_)

    @property
    def loss_(self) -> float:
        return self.loss_curve_[-1]

    @property
    def best_loss_(self) -> float | None:
        return None if self.validation_scores_ else min(self.loss_curve_)

    @property
    def best_validation_score_(self) -> float | None:
        return max(self.validation_scores_) if self.validation_scores_ else None

    def __sklearn_is_fitted__(self) -> bool:
        return "network_" in vars(self)

    def _outputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self.network_(self._checked_inputs(X))

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _data(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> Data:
        X, targets = self._checked(X, y, reset)
        return Data.of(X, targets, row_weights(sample_weight, len(targets)))

    def _untrained(self, data: Data, rng: np.random.Generator) -> Network:
        front, n_inputs = self._front(data, rng)
        sizes = [int(n) for n in (n_inputs, *widths(getattr(self, "hidden_layer_sizes", ())))]
        activation = getattr(self, "activation", "relu")
        return untrained(data, sizes, activation, self._output(), rng, front)

    def _sets_rows_aside(self, n_rows: int) -> bool:
        if self.early_stopping == "auto":
            enough = n_rows >= AUTO_STOPPING_ROWS and self.validation_fraction > 0
            return enough and self.solver != "lbfgs"
        return bool(self.early_stopping)

    def _validation_rows(self, data: Data, rng: np.random.Generator) -> Ints:
        strata, chosen = self._strata(data), []
        for stratum in np.unique(strata):
            rows = rng.permutation(np.flatnonzero(strata == stratum))
            chosen.append(rows[1:][: int(np.ceil(self.validation_fraction * len(rows)))])
        if not any(map(len, chosen)):
            raise GlassfitError(
                "No rows can be set aside for early stopping. Pass X_val and y_val, "
                "or early_stopping=False."
            )
        return np.concatenate(chosen)

    def _train(
        self,
        network: Network,
        optimizer: Optimizer,
        examples: Examples,
        validation: Examples | None,
        epochs: int,
    ) -> None:
        score = _score if self.early_stopping and self.early_stopping != "auto" else None
        training = Trainer(self, network, optimizer, examples, validation, score)
        self.network_, self.certificate_ = training.run(epochs)
        self.loss_curve_: list[float] = getattr(self, "loss_curve_", []) + training.losses
        self.validation_loss_curve_ = training.validation_losses or None
        self.validation_scores_ = training.validation_scores or None
        self.t_ += len(training.losses) * len(examples.weights)
        if self.trace:
            self.trace_: list[Network] = getattr(self, "trace_", [network]) + training.trace


def _score(network: Network, examples: Examples) -> float:
    """Accuracy, or for amounts R²."""
    targets = examples.targets.reshape(-1, network.n_outputs)
    sums = network.signals_of_standard(examples.inputs)[-1]
    weights = examples.weights.repeat(examples.steps)
    if network.targets:
        means = np.exp(sums) if network.output == "exp" else sums
        return float(r2_score(targets, means, sample_weight=weights)) if len(sums) > 1 else 0.0
    if network.output != "softmax":
        return float(np.average(((sums > 0) == targets).all(axis=1), weights=weights))
    return float(np.average(sums.argmax(axis=1) == targets.argmax(axis=1), weights=weights))


def _split(examples: Examples, rows: Ints) -> tuple[Examples, Examples]:
    kept = examples.take(np.delete(np.arange(len(examples.weights)), rows))
    return kept._replace(weights=kept.weights / kept.weights.mean()), examples.take(rows)

"""Epoch after epoch: the learning rate, when to stop, and what the result can claim.

The objective is the weighted mean loss plus α·‖W‖² / (2·batch size), as in scikit-learn.
"""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import numpy as np
from scipy.special import entr, kl_div

from glassfit.core.arrays import Singles
from glassfit.core.diagnostics import Certificate, GlassfitError
from glassfit.core.progress import progress
from glassfit.core.storage import stored
from glassfit.core.storage.marks import NonNegativeInt
from glassfit.neural.network import Network
from glassfit.neural.training.dense import Step
from glassfit.neural.training.descent import MiniBatches, Optimizer
from glassfit.neural.training.full_batch import FullBatch
from glassfit.neural.training.passes import Examples, mean_loss
from glassfit.neural.training.settings import TrainingSettings
from glassfit.numerics.threads import one_blas_thread

SAMPLE_ROWS = 2000
ADAPTIVE_CUTS = 3
LONG_WORK = 10**10  # multiplications: about a second, which deserves a progress bar


@stored("network-certificate")
@dataclass(frozen=True)
class NetworkCertificate(Certificate):
    """Proved means that training ran its course and beat a constant, not that no better net exists.

    The losses are the returned weights', in standard units and without the penalty. `loss` and
    `constant_loss` are taken on a random sample of at most 2,000 training rows.
    """

    best_epoch: NonNegativeInt
    loss: float
    constant_loss: float
    validation_loss: float | None


@dataclass
class Plateau:
    """Tells when a loss has not fallen by more than `tol` for `patience` epochs."""

    tol: float
    patience: float
    level: float = math.inf
    epochs: int = 0

    @staticmethod
    def of(settings: TrainingSettings, batches: int) -> "Plateau":
        if not isinstance(settings.n_iter_no_change, str):
            return Plateau(settings.tol, settings.n_iter_no_change)
        # "auto" waits ten epochs. Epochs of a few steps show too little, so it pools those.
        pooled = max(1, 20 / batches)
        return Plateau(pooled * settings.tol, pooled * 10)

    def reached(self, loss: float) -> bool:
        self.epochs += 1
        if loss < self.level - self.tol:
            self.level, self.epochs = loss, 0
        return self.epochs >= self.patience


class Trainer:
    """One run of `fit` or `partial_fit`. It moves `optimizer` on, and another can start there."""

    def __init__(
        self,
        settings: TrainingSettings,
        network: Network,
        optimizer: Optimizer,
        examples: Examples,
        validation: Examples | None = None,
        score: Callable[[Network, Examples], float] | None = None,
    ) -> None:
        n = len(examples.weights)
        batch, max_norm = settings._batch_rows(n), getattr(settings, "max_gradient_norm", math.inf)
        step = Step(
            adam=settings.solver == "adam",
            momentum=float(settings.momentum),
            dropout=float(getattr(settings, "dropout", 0)),
            decay=float(settings.alpha / batch),
            n_weights=network.n_weights,
            nesterov=bool(settings.nesterovs_momentum),
            beta_1=float(settings.beta_1),
            beta_2=float(settings.beta_2),
            epsilon=float(settings.epsilon),
        )
        self.descent: MiniBatches | FullBatch = (
            FullBatch(network, optimizer, examples, step, settings.tol)
            if settings.solver == "lbfgs"
            else MiniBatches(
                network,
                optimizer,
                examples,
                step,
                batch,
                settings.shuffle,
                max_norm,
                settings._augment,
            )
        )
        self.settings, self.validation, self.levelled = settings, validation, False
        self._score = score
        self.losses: list[float] = []
        self.validation_losses: list[float] = []
        self.validation_scores: list[float] = []
        self.trace: list[Network] = []
        rows = np.random.default_rng(0).choice(n, min(n, SAMPLE_ROWS), replace=False)
        self._sample = examples.take(rows)
        self._first_rate = settings._first_rate(max(map(len, network.weights)))
        self._stops_early = validation is not None and bool(settings.early_stopping)
        self._plateau, self._cuts = Plateau.of(settings, self.descent.batches), 0
        self._best, self._best_loss, self._best_epoch = optimizer.average.copy(), math.inf, 0

    def run(self, epochs: int) -> tuple[Network, NetworkCertificate]:
        with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
            # Blind guessing loses about 1, so a loss counts as large only from there.
            ceiling = max(self._loss(self._best, self._sample), 1.0)
            with self._progress(epochs) as advance:
                while len(self.losses) < epochs and not (self.levelled or self._spent()):
                    loss = self.descent.epoch(self._rate(), advance)
                    self._refuse_above(100 * ceiling, loss)
                    self._after_epoch(loss + self._penalty())
            loss = self._loss(self._best, self._sample)
            self._refuse_above(2 * ceiling, loss)
        return self.descent.network.on(self._best), self._certificate(loss)

    def _spent(self) -> bool:
        descent = self.descent
        return isinstance(descent, FullBatch) and descent.evaluations > self.settings.max_fun

    def _progress(self, epochs: int) -> AbstractContextManager[Callable[[float], None]]:
        quiet = self.settings.verbose or epochs * self.descent.epoch_work < LONG_WORK
        return nullcontext(lambda steps: None) if quiet else progress("Training", epochs)

    def _rate(self) -> float:
        epoch, settings = self.descent.optimizer.epochs, self.settings
        factors = {
            "constant": 1,
            "adaptive": 0.2**self._cuts,
            "invscaling": (epoch + 1) ** -settings.power_t,
            "cosine": (1 + math.cos(math.pi * (epoch % settings.max_iter) / settings.max_iter)) / 2,
        }
        return float(self._first_rate * factors[settings.learning_rate])

    def _loss(self, theta: Singles, examples: Examples) -> float:
        return mean_loss(self.descent.network, theta, examples)

    def _penalty(self) -> float:
        weights = self.descent.optimizer.theta[: self.descent.step.n_weights]
        return self.descent.step.decay * float(np.square(weights).sum()) / 2

    def _after_epoch(self, loss: float) -> None:
        optimizer, watched = self.descent.optimizer, loss
        theta, line = optimizer.average.copy(), f"Epoch {optimizer.epochs}: loss {loss:.6g}"
        self.losses.append(loss)
        if self.validation is not None:
            self.validation_losses.append(self._loss(theta, self.validation))
            watched = self.validation_losses[-1] if self._stops_early else loss
            line += f", validation loss {self.validation_losses[-1]:.6g}"
            if self._score:
                network = self.descent.network.on(theta)
                self.validation_scores.append(self._score(network, self.validation))
        if not self._stops_early or watched < self._best_loss or not self._best_epoch:
            self._best, self._best_loss, self._best_epoch = theta, watched, optimizer.epochs
        if self.settings.trace:
            self.trace.append(self.descent.network.on(theta))
        if self.settings.verbose:
            print(line, flush=True)
        if isinstance(self.descent, FullBatch) and self.descent.settled:
            self.levelled = True
        elif self._plateau.reached(watched):
            if self.settings.learning_rate == "adaptive" and self._cuts < ADAPTIVE_CUTS:
                self._cuts, self._plateau.epochs = self._cuts + 1, 0
            else:
                self.levelled = True

    def _refuse_above(self, limit: float, loss: float) -> None:
        if not loss <= limit:
            raise GlassfitError(
                f"Training diverged: the loss rose to {loss:.3g} in epoch "
                f"{self.descent.optimizer.epochs}. Lower learning_rate_init, which is "
                f"{self._first_rate:.3g}."
            )

    def _certificate(self, loss: float) -> NetworkCertificate:
        constant = _constant_loss(self.descent.network.output, self._sample)
        proved, claim = self._verdict(useless=loss > 0.99 * constant > 0)
        kept = self._best_epoch - self.descent.optimizer.epochs - 1
        validation_loss = self.validation_losses[kept] if self.validation_losses else None
        return NetworkCertificate(proved, claim, self._best_epoch, loss, constant, validation_loss)

    def _verdict(self, useless: bool) -> tuple[bool, str]:
        epochs = self.descent.optimizer.epochs
        watched = "validation" if self._stops_early else "training"
        kept = f", and the weights of epoch {self._best_epoch} were kept" * self._stops_early
        scheduled = self.settings.learning_rate == "cosine" and epochs == self.settings.max_iter
        if not (self.levelled or (scheduled and self.settings.solver != "lbfgs")):
            return False, (
                f"Training ended at epoch {epochs}, before the {watched} loss had levelled off; "
                "more epochs (max_iter) may fit better."
            )
        if useless:
            return False, (
                "The network fits no better than a constant: either the inputs say little about "
                "the target, or it needs more units or another learning_rate_init."
            )
        if self.levelled:
            return True, f"The {watched} loss had levelled off by epoch {epochs}{kept}."
        return True, f"The learning rate ran its schedule of {epochs} epochs{kept}."


def _constant_loss(output: str, examples: Examples) -> float:
    """The loss of the best prediction that ignores the inputs."""
    targets = examples.targets.reshape(len(examples.weights), -1, examples.targets.shape[-1])
    shares = examples.weights / examples.weights.sum(dtype=np.float64)
    mean = np.average(targets.mean(axis=1, dtype=np.float64), axis=0, weights=shares)
    if output == "identity":
        return float(shares @ np.square(targets - mean).mean(axis=1).sum(axis=1)) / 2
    if output == "exp":
        return float(shares @ kl_div(targets, mean).mean(axis=1).sum(axis=1))
    return float(entr(mean).sum() + (0 if output == "softmax" else entr((1 - mean).clip(0)).sum()))

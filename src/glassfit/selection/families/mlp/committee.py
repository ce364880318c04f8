"""Trained networks, and the term that they become."""

from dataclasses import dataclass

from glassfit.core.diagnostics import Certificate
from glassfit.model.fitted_model import FittedModel
from glassfit.model.terms.networks import Member, Networks
from glassfit.neural.network import Network
from glassfit.selection.families.mlp.inputs import Ramps
from glassfit.selection.family import Training


@dataclass(frozen=True)
class Committee:
    ramps: Ramps
    networks: tuple[Network, ...]  # each reads `ramps(X)`
    certificate: Certificate

    def as_model(self, training: Training) -> FittedModel:
        dataset, members = training.dataset, tuple(map(Member.of, self.networks))
        ramps = self.ramps.terms, self.ramps.start, self.ramps.end, self.ramps.slope
        outputs = dataset.task.width
        term = Networks(training.encoder.variables, *ramps, members, dataset.task.link, outputs)
        return training.model([term], self.certificate)

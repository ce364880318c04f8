"""The mean of a few ReLU networks, over ramps of the design matrix."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, Self

import numpy as np

from glassfit.core.arrays import Ints, Singles
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, FiniteFloats, Ge, Gt, IsDim, SharedDims
from glassfit.model.expressions.tree import Expr, apply, pick, step
from glassfit.model.links import Link
from glassfit.model.terms.term import Opaque


@stored("relu-network")
@dataclass(frozen=True, eq=False)
class Member:
    """Layer k computes `a @ weights[k] + biases[k]`, and all but the last are held above 0."""

    centre: Annotated[FiniteFloats, Dims("ramps")]
    scale: Annotated[FiniteFloats, Dims("ramps"), Gt(0)]
    weights: Annotated[tuple[Annotated[Singles, Dims("*", "*")], ...], Dims("layers")]
    biases: Annotated[tuple[Annotated[Singles, Dims("*")], ...], Dims("layers")]
    # `unit`: the last layer is multiplied by this, and `offset` is added.
    unit: Annotated[FiniteFloats, Dims("scores")]
    offset: Annotated[FiniteFloats, Dims("scores")]

    @classmethod
    def of(cls, network: Any) -> Self:
        """Copy the weights of a trained `neural` network."""
        inputs, targets, ones = network.inputs, network.targets, np.ones(len(network.biases[-1]))
        units = (targets.spread, targets.center) if targets else (ones, 0 * ones)
        return cls(inputs.center, inputs.scale, network.weights, network.biases, *units)

    def scores(self, ramps: Expr) -> Expr:
        a = (ramps - self.centre) / self.scale
        for k, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            a = (apply("maximum", a, 0) if k else a) @ weights.astype(np.float64) + bias
        return a * self.unit + self.offset

    def _is_consistent(self) -> bool:
        sizes = [len(self.centre), *map(len, self.biases)]
        chained = [weights.shape for weights in self.weights] == list(pairwise(sizes))
        return chained and len(sizes) > 1 and sizes[-1] == len(self.unit)


@stored("networks")
@dataclass(frozen=True, eq=False)
class Networks(Opaque):
    """Ramp i is column `reads[i]` of the matrix, held between `start` and `end`, from 0."""

    reads: Annotated[Ints, Dims("ramps"), Ge(0)]
    start: Annotated[FiniteFloats, Dims("ramps")]
    end: Annotated[FiniteFloats, Dims("ramps")]
    slope: Annotated[FiniteFloats, Dims("ramps")]
    members: tuple[Annotated[Member, SharedDims("ramps")], ...]
    link: Link  # of each member, before they are averaged
    outputs: Annotated[int, IsDim("outputs")]

    def of_matrix(self, X: Expr) -> Expr:
        held = pick(X, self.reads).clip(self.start, self.end)
        ramps = step("ramps", (held - self.start) * self.slope)
        answers = [self.link.inverse(member.scores(ramps)) for member in self.members]
        return apply("add", *answers) / len(answers)

    def _is_consistent(self) -> bool:
        widths = {self.link.width(len(member.unit)) for member in self.members}
        return widths == {self.outputs} and self.reads.max() < self.width

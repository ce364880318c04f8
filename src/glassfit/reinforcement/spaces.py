"""Number the observations or actions of a discrete Gymnasium space 0, 1, 2, …"""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from glassfit.diagnostics import GlassfitError
from glassfit.storage import stored


@stored("discrete-space")
@dataclass(frozen=True)
class Space:
    """Items made of whole numbers, the i-th of which takes `sizes[i]` values from `starts[i]`."""

    starts: tuple[int, ...]
    sizes: tuple[int, ...]

    @classmethod
    def of(cls, env: Any, name: str) -> Self:
        if not hasattr(env, name):
            raise GlassfitError(
                f'{env!r} has no {name}. Give an environment, such as gymnasium.make("Taxi-v4").'
            )
        starts, sizes = zip(*_ranges(getattr(env, name), name), strict=True)
        return cls(starts, sizes)

    @property
    def size(self) -> int:
        return math.prod(self.sizes)

    def number(self, item: Any) -> int:
        parts = [item] if isinstance(item, int) else np.ravel(item).tolist()
        if len(parts) != len(self.sizes):
            raise GlassfitError(f"Expected one observation of {len(self.sizes)} numbers: {item!r}.")
        number = 0
        for part, start, size in zip(parts, self.starts, self.sizes, strict=True):
            if part not in range(start, start + size):
                raise GlassfitError(f"The observation {item!r} is not in the environment's space.")
            number = number * size + int(part) - start
        return number

    def item(self, number: int) -> Any:
        parts = np.add(np.unravel_index(number, self.sizes), self.starts)
        return parts if len(parts) > 1 else parts.item()


def _ranges(space: Any, name: str) -> list[tuple[int, int]]:
    if isinstance(getattr(space, "spaces", None), tuple):
        return [pair for part in space.spaces for pair in _ranges(part, name)]
    sizes = getattr(space, "nvec", getattr(space, "n", None))
    if sizes is None:
        raise GlassfitError(
            f"A table needs a discrete {name} (Discrete, MultiDiscrete, MultiBinary or a Tuple of "
            f"Discrete), not {space!r}. Wrap the environment so that it is discrete."
        )
    if shape := getattr(space, "shape", ()):
        sizes = space.nvec if hasattr(space, "nvec") else np.full(shape, 2)  # MultiBinary
    return [(int(a), int(n)) for a, n in np.broadcast(getattr(space, "start", 0), sizes)]

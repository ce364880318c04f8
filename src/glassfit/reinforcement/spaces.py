"""Number the observations or actions of a discrete Gymnasium space 0, 1, 2, …"""

import math
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.storage import stored
from glassfit.core.storage.marks import Dims, OneOf, PositiveInt


@stored("discrete-space")
@dataclass(frozen=True)
class DiscreteSpace:
    """Items made of whole numbers, the i-th of which takes `sizes[i]` values from `starts[i]`."""

    starts: Annotated[tuple[int, ...], Dims("parts")]
    sizes: Annotated[tuple[PositiveInt, ...], Dims("parts")]
    shape: tuple[PositiveInt, ...]
    # `dtype`: of an item with a shape, which a space may insist on.
    dtype: Annotated[
        str,
        OneOf("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "object"),
    ] = "int64"

    @classmethod
    def of(cls, env: Any, name: str) -> Self:
        if not hasattr(env, name):
            raise GlassfitError(
                f'{env!r} has no {name}. Give an environment, such as gymnasium.make("Taxi-v4").'
            )
        try:
            starts, sizes = np.broadcast_arrays(*_ranges(getattr(env, name)))
        except (AttributeError, ValueError) as error:
            raise GlassfitError(
                f"A table needs a discrete {name} (Discrete, MultiDiscrete, MultiBinary or a Tuple "
                f"of Discrete), not {getattr(env, name)!r}. Wrap the environment to make it so."
            ) from error
        first, counts = (tuple(map(int, part.ravel())) for part in (starts, sizes))
        return cls(first, counts, sizes.shape, _dtype(getattr(env, name)))

    @property
    def size(self) -> int:
        return math.prod(self.sizes)

    def _is_consistent(self) -> bool:
        return math.prod(self.shape) == len(self.sizes)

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
        return parts.reshape(self.shape).astype(self.dtype) if self.shape else parts.item()


def _dtype(space: Any) -> str:
    """Python's own integers suit a Tuple whose parts have different types."""
    parts = getattr(space, "spaces", [space])
    first, *others = {np.dtype(getattr(part, "dtype", None) or np.int64) for part in parts}
    return "object" if others or first.kind not in "iu" else str(first.name)


def _ranges(space: Any) -> tuple[Any, Any]:
    """The least value and the number of values of each part. Gymnasium itself is not needed."""
    if type(space).__name__ == "OneOf":  # it has `spaces` too, but an item is from just one
        raise ValueError
    if isinstance(getattr(space, "spaces", None), tuple):
        starts, sizes = zip(*map(_ranges, space.spaces), strict=True)
        return starts, sizes
    if hasattr(space, "nvec"):
        return space.start, space.nvec
    if hasattr(space, "n") and getattr(space, "shape", None):  # MultiBinary
        return 0, np.full(space.shape, 2)
    return getattr(space, "start", 0), space.n

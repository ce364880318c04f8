"""A cached property for objects that several threads work on, each on its own."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class unlocked_property(Generic[T]):
    """As `functools.cached_property`, in which on Python 3.11 all instances queue for one lock."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value

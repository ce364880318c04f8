"""What a user may ask of `fit`. Each option is checked before the table is read."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from os import PathLike
from typing import Any, Self

from glassfit.diagnostics import GlassfitError, suggestion
from glassfit.selection.families import FAMILIES
from glassfit.selection.metrics import METRICS
from glassfit.tables.options import ReadOptions
from glassfit.tables.write.writer import check_suffix

_CHOICES = {
    "task": ["regression", "classification"],
    "metric": list(METRICS),
    "prefer": ["simple", "best"],
    "transform": ["auto", "log", "none"],
}
_EXCLUSIVE = [
    ("features", "drop"),
    ("test", "test_size"),
    ("folds", "validation_size"),
    ("group", "time"),
]


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    target: str
    features: Sequence[str] | None = None
    drop: Sequence[str] | None = None
    task: str | None = None
    models: Sequence[str] | None = None
    metric: str | None = None
    prefer: str = "simple"
    transform: str = "auto"
    test: Any = None  # a table
    test_size: float | None = None
    folds: int | None = None
    validation_size: float | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    positive: str | float | None = None
    out_of_fold: PathLike[str] | str | None = None
    budget: float | None = None
    seed: int = 0
    scheduler: str | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """The options among a function's arguments, which have the same names."""
        return cls(**{option.name: arguments[option.name] for option in fields(cls)})

    def __post_init__(self) -> None:
        for name in ("features", "drop", "models"):
            object.__setattr__(self, name, _names(getattr(self, name)))
        for name, choices in _CHOICES.items():
            _check_choice(name, getattr(self, name), choices)
        for model in self.models or ():
            _check_choice("models", model, FAMILIES)
        for one, other in _EXCLUSIVE:
            if getattr(self, one) is not None and getattr(self, other) is not None:
                raise GlassfitError(f"Give {_flag(one)} or {_flag(other)}, not both.")
        check_suffix(self.out_of_fold)
        if self.models == ():
            raise GlassfitError(f"--models names no family. {suggestion('', FAMILIES)}")
        self._check_range("test_size", Real, 0, 1, "a share between 0 and 1, such as 0.2")
        self._check_range("validation_size", Real, 0, 1, "a share between 0 and 1, such as 0.2")
        self._check_range("folds", Integral, 1, 1001, "a whole number from 2 to 1,000")
        self._check_range("budget", Real, 0, float("inf"), "a positive number of seconds")
        self._check_range("seed", Integral, -1, 2**32, "a whole number from 0 to 4,294,967,295")

    def _check_range(self, name: str, kind: type, above: float, below: float, wanted: str) -> None:
        value = getattr(self, name)
        if value is not None and not (isinstance(value, kind) and above < value < below):  # type: ignore[operator]
            raise GlassfitError(f"{_flag(name)} takes {wanted}, not {value}.")

    @property
    def named_columns(self) -> list[str]:
        roles = [self.target, self.group, self.time, self.weight, *(self.features or ())]
        return [name for name in roles if name is not None]

    def command(self, source: object, reading: ReadOptions) -> str:
        """The command line that gives these options."""
        words = ["glassfit", "fit", _file_name(source, "TABLE")]
        for option in fields(self):
            value = getattr(self, option.name)
            if option.name == "test" and value is not None:
                value = _file_name(value, "TEST")
            if value != option.default:
                text = ",".join(value) if isinstance(value, tuple) else str(value)
                words += [_flag(option.name), text]
        return shlex.join([*words, *reading.flags()])


def _file_name(source: object, otherwise: str) -> str:
    return str(source) if isinstance(source, str | PathLike) else otherwise


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _names(given: str | Iterable[str] | None) -> tuple[str, ...] | None:
    if isinstance(given, str):
        return tuple(name.strip() for name in given.split(",") if name.strip())
    return None if given is None else tuple(map(str, given))


def _check_choice(name: str, given: str | None, choices: Iterable[str]) -> None:
    if given is not None and given not in choices:
        raise GlassfitError(f'{_flag(name)} knows no "{given}". {suggestion(str(given), choices)}')

"""Checks on the least-squares estimators' parameters."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from glassfit.diagnostics import GlassfitError, suggestion


def check_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise GlassfitError(f"{name} is {value!r}, but must be a whole number, {least} or more.")


def check_amount(name: str, value: object) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise GlassfitError(f"{name} is {value!r}, but must be one finite number, 0 or more.")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise GlassfitError(f'There is no {name} "{value}". {suggestion(str(value), choices)}')

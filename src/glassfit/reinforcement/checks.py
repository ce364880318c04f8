"""Checks on the settings that agents share."""

from numbers import Integral, Real

from glassfit.diagnostics import GlassfitError


def check_fraction(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise GlassfitError(f"{name} must be a number from 0 to 1, not {value!r}.")


def check_count(name: str, value: object, most: int = 10**9) -> None:
    if not (isinstance(value, Integral) and 1 <= int(value) <= most):
        raise GlassfitError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")

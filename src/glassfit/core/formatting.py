"""Numbers as a reader is shown them."""

HUGE = 1e15  # from here on a float has no exact units digit, so it is written with an exponent
YEARS_END = 1e4  # a smaller whole number may be a year, which takes no comma


def significant(value: float, digits: int = 4, comma_from: float | None = None) -> str:
    """Write so many significant digits, or all of a longer whole part: 51,234, not 5.123e+04.

    Thousands are separated from `comma_from` on, or by default wherever no decimals are written.
    """
    whole = 10 ** (digits - 1) <= abs(value) < HUGE
    comma = "," if (whole if comma_from is None else abs(value) >= comma_from) else ""
    return format(value + 0.0, f"{comma}.0f" if whole else f"{comma}.{digits}g")


def amount(value: float, digits: int = 3) -> str:
    """Round to so many significant digits, even in the whole part: 51,200."""
    return significant(float(f"{value:.{digits}g}"), max(digits, 15), YEARS_END)


def exactly(value: float) -> str:
    """Write a number as a name has it: with all its digits, and 5 for 5.0."""
    return repr(float(value)).removesuffix(".0")

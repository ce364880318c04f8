"""The coefficient table that `summary()` returns."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtr, stdtrit

from glassfit.core.arrays import Floats
from glassfit.core.parameters import number

PENALISED = "The penalty biases the estimates, so no standard errors or p-values are given."
_LEVEL = number(lambda x: 0 < x < 1, "between 0 and 1, such as 0.95")

_LABELS = {
    "df_residual": "residual degrees of freedom",
    "sigma": "residual SD",
    "r2": "R²",
    "adjusted_r2": "adjusted R²",
    "log_likelihood": "log-likelihood",
    "pseudo_r2": "pseudo-R²",
    "aic": "AIC",
    "bic": "BIC",
}


def critical_value(level: float, df: float) -> float:
    """How many standard errors a two-sided interval spans each way. `df=inf` is the normal."""
    _LEVEL.check("level", level)
    return float(stdtrit(df, (1 + level) / 2))


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Summary:
    """Estimates with their uncertainty, one entry per name. Print it for a table.

    Where `stderr` is None, as for a penalised fit, so is all that follows from it. A NaN marks
    one estimate that the data does not determine.
    """

    title: str
    names: tuple[str, ...]
    estimates: Floats
    stderr: Floats | None = None
    df: float = math.inf  # of the t distribution; infinite for z
    level: float = 0.95
    log_odds: bool = False  # whether exp(estimate) is an odds ratio
    statistics: dict[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _LEVEL.check("level", self.level)

    @property
    def t_values(self) -> Floats | None:
        """Each estimate over its standard error: t, or z where `df` is infinite."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return None if self.stderr is None else self.estimates / self.stderr

    @property
    def p_values(self) -> Floats | None:
        t = self.t_values
        return None if t is None else np.asarray(2 * stdtr(self.df, -np.abs(t)))

    @property
    def lower(self) -> Floats | None:
        return self._limit(-1)

    @property
    def upper(self) -> Floats | None:
        return self._limit(+1)

    @property
    def odds_ratios(self) -> Floats | None:
        with np.errstate(over="ignore"):
            return np.exp(self.estimates) if self.log_odds else None

    def _limit(self, side: int) -> Floats | None:
        if self.stderr is None:
            return None
        return self.estimates + side * critical_value(self.level, self.df) * self.stderr

    def cells(self) -> list[list[str]]:
        """The table as rows of text: headings first, and names in the first column."""
        percent = f"{100 * self.level:g}%"
        columns = [
            ("estimate", self.estimates, ".6g"),
            ("std. error", self.stderr, ".4g"),
            ("z" if math.isinf(self.df) else "t", self.t_values, ".4g"),
            ("p-value", self.p_values, ".3g"),
            (f"{percent} lower", self.lower, ".5g"),
            (f"{percent} upper", self.upper, ".5g"),
            ("odds ratio", self.odds_ratios, ".4g"),
        ]
        names = ["", *(name if name.isprintable() else repr(name) for name in self.names)]
        numbers = [
            [heading, *(_number(value, form) for value in values)]
            for heading, values, form in columns
            if values is not None
        ]
        return [list(row) for row in zip(names, *numbers, strict=True)]

    def figures(self) -> list[str]:
        """The statistics as lines of text."""
        return [
            f"{_LABELS.get(name, name)}: {_number(value, '.7g')}"
            for name, value in self.statistics.items()
        ]

    def __repr__(self) -> str:
        names, *numbers = map(list, zip(*self.cells(), strict=True))
        columns = [_aligned(names, "<"), *(_aligned(column, ">") for column in numbers)]
        table = ["  ".join(row) for row in zip(*columns, strict=True)]
        parts = [[self.title], table, self.figures(), self.notes]
        return "\n\n".join("\n".join(part) for part in parts if part)


def _number(value: float, form: str) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if math.isnan(value) else format(value, form)


def _aligned(cells: list[str], side: str) -> list[str]:
    width = max(map(len, cells))
    return [f"{cell:{side}{width}}" for cell in cells]

"""What a least-squares fit proved."""

from dataclasses import dataclass

import numpy as np

from glassfit.diagnostics import Certificate, quoted
from glassfit.linear.inverse import EPSILON
from glassfit.linear.solver import Problem, Solution
from glassfit.numerics.arrays import Floats
from glassfit.storage import stored

SOLVED = 1e-8  # the fitted values' distance from the optimum, as a share of the target's size
SETTLED = 1e-20  # the same, once so small that a coefficient within its error of 0 is 0


@stored("least-squares-certificate")
@dataclass(frozen=True)
class LeastSquaresCertificate(Certificate):
    """`rank` and `condition` are those of the centred, standardised terms, with the penalty.

    Every nonzero coefficient agrees to `digits` with exact arithmetic on the inputs as given.
    """

    rank: int
    condition: float
    digits: float


def _within(share: float, problem: Problem, solution: Solution) -> bool:
    sizes = problem.scatter.sizes[problem.scatter.n_features :]
    return bool((solution.distance <= share * sizes).all())


def _digits(values: Floats, errors: Floats) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        worst = np.max(errors / (np.abs(values) - errors).clip(0), initial=0) + EPSILON
    return float(np.floor(-10 * np.log10(worst)) / 10) if worst < 1 else 0.0


def certify(
    problem: Problem, solution: Solution, values: Floats, dependent: list[str]
) -> tuple[Floats, LeastSquaresCertificate]:
    """The reported `values` with specks such as 1e-33 made 0, and their certificate."""
    errors, inverse = solution.errors, problem.inverse
    zero = (np.abs(values) <= errors) & (_within(SETTLED, problem, solution) | (errors == 0))
    digits = 0.0 if dependent else _digits(values[~zero], errors[~zero])
    solved = _within(SOLVED, problem, solution)
    goal = "ridge" if problem.alpha else "least-squares"
    if dependent:
        claim = (
            f"The data does not determine the coefficient{'s' * (len(dependent) > 1)} of "
            f"{quoted(dependent)} (constant, or a combination of other columns), so this is the "
            "smallest of many equally good fits."
        )
    elif solved:
        claim = (
            f"This is the one {goal} solution, with at least {int(digits)} correct digits in "
            "every coefficient."
        )
    else:
        claim = (
            f"The fit stopped short of the {goal} solution, with {int(digits)} digits certain in "
            "every coefficient."
        )
    proved = solved and not dependent
    certificate = LeastSquaresCertificate(proved, claim, inverse.rank, inverse.condition, digits)
    return np.where(zero, 0, values), certificate

"""What a least-squares fit proved."""

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.core.diagnostics import quoted
from glassfit.learners.linear.least_squares.inverse import EPSILON
from glassfit.learners.linear.least_squares.solver import Problem, Solution
from glassfit.model.certificates import LeastSquaresCertificate

SOLVED = 1e-8  # the fitted values' distance from the optimum, over the target's spread
NEGLIGIBLE = 1e-15  # a term that is surely below this share of the target may be dropped


def certain_digits(values: Floats, errors: Floats) -> float:
    """Return how many digits all the values have, given bounds on their errors."""
    with np.errstate(divide="ignore", invalid="ignore"):
        worst = np.max(errors / (np.abs(values) - errors).clip(0), initial=0) + EPSILON
    return float(np.floor(-10 * np.log10(worst)) / 10) if worst < 1 else 0.0


def certify(
    problem: Problem, solution: Solution, values: Floats, sizes: Floats, dependent: list[str]
) -> tuple[Floats, LeastSquaresCertificate]:
    """The reported `values`, with specks such as 1e-33 made 0, and their certificate.

    `sizes` are the norms of the terms that the values multiply.
    """
    errors, inverse = solution.errors, problem.inverse
    targets = slice(problem.scatter.n_features, None)
    rounding = NEGLIGIBLE * problem.scatter.sizes[targets]
    tolerance = SOLVED * problem.scatter.norms[targets] + rounding
    unsure, effect = np.abs(values) <= errors, errors * sizes[:, None]
    zero = unsure & (effect <= rounding)
    digits = 0.0 if dependent else certain_digits(values[~zero], errors[~zero])
    goal = "ridge" if problem.alpha else "least-squares"
    fault = None
    if dependent:
        fault = (
            f"The data does not determine the coefficient{'s' * (len(dependent) > 1)} of "
            f"{quoted(dependent)} (constant, or a combination of other columns), so this is the "
            "smallest of many equally good fits."
        )
    elif (solution.distance > tolerance).any():
        fault = f"The fit stopped short of the {goal} solution, with {int(digits)} certain digits."
    elif (unsure & (effect > tolerance)).any():
        fault = (
            f"The predictions are those of the {goal} solution, but its terms cancel so heavily "
            "that some coefficients have no certain digit."
        )
    accuracy = (
        f"with at least {int(digits)} correct digits in every coefficient"
        if digits >= 2
        else "though a coefficient is too near 0 for its digits to be certain"
    )
    claim = fault or f"This is the one {goal} solution, {accuracy}."
    certificate = LeastSquaresCertificate(not fault, claim, inverse.rank, inverse.condition, digits)
    return np.where(zero, 0, values), certificate

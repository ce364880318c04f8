"""The columns whose effect is clear of chance, each in a sentence or two.

One coefficient cannot say that: under an interaction it holds only where the other columns are 0,
and a category has many. So a column is judged by the joint test of all the terms that read it, and
by its average effects, neither of which depends on a reference level or on where 0 lies.
An estimate is quoted only if its own interval leaves out "no effect".
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from glassfit.model.report import Settled
from glassfit.model.specification import Estimate, JointTest
from glassfit.workflows.regress.analysis import Analysis
from glassfit.workflows.regress.formula.design import TermColumns
from glassfit.workflows.regress.repeats import REPEATED_PEOPLE
from glassfit.workflows.regress.results.sentences import average_sentence, coefficient_sentence

LEVEL = 0.05


def headlines(
    analysis: Analysis, effects: Mapping[str, Sequence[Estimate]], sentences: Mapping[str, str]
) -> dict[str, str]:
    """Return the words for each clear column, the clearest first. `effects` is by column.

    Nothing is clear by errors that take one person's rows to be independent.
    """
    if any(
        f.code == REPEATED_PEOPLE and not isinstance(f, Settled) for f in analysis.sample.findings
    ):
        return {}
    found = []
    for name, blocks in analysis.design.readers.items():
        test = analysis.test(*blocks)
        p_value, main = _main_effect(analysis, name, effects.get(name, ()), sentences)
        # The test of a single coefficient is its interval, which no other test may overrule.
        p_value = np.fmin(p_value, test.p_value) if test.df > 1 else p_value
        if p_value < LEVEL:
            together = _together(test) if test.df > 1 or not main else ""
            words = [main, _variation(analysis, name) or together]
            rank = p_value, -np.nan_to_num(test.statistic)
            found.append((rank, name, " ".join(filter(None, words))))
    return {name: words for _, name, words in sorted(found)}


def _coefficients(analysis: Analysis, blocks: Sequence[TermColumns]) -> list[Estimate]:
    places = (place for block in blocks for place in analysis.design.places[block].tolist())
    return [analysis.coefficients[place] for place in places if place in analysis.coefficients]


def _clearest(estimates: Sequence[Estimate]) -> Estimate | None:
    tested = [one for one in estimates if not math.isnan(one.p_value)]
    return min(tested, key=lambda one: (one.p_value, -abs(one.estimate)), default=None)


def _bonferroni(estimates: Sequence[Estimate]) -> float:
    clearest = _clearest(estimates)
    return clearest.p_value * len(estimates) if clearest else np.nan


def _main_effect(
    analysis: Analysis, name: str, averages: Sequence[Estimate], sentences: Mapping[str, str]
) -> tuple[float, str]:
    """Return the p-value of the column's clearest estimate, and its sentence if it is clear.

    That is a coefficient if one term has all of the effect, or else an average.
    """
    blocks = analysis.design.readers[name]
    coefficients = _coefficients(analysis, blocks)
    own, average = _clearest(coefficients), _clearest(averages)
    averaged = average_sentence(analysis, name, average) if average and _is_clear(average) else ""
    if own and len(blocks) == len(blocks[0].atoms) == 1 and own.term in sentences:
        return _bonferroni(coefficients), sentences[own.term] if _is_clear(own) else ""
    if own and len(coefficients) == 1:
        return own.p_value, averaged or coefficient_sentence(own)
    # Where there is no joint test, the coefficients that have a test stand in for it.
    test = analysis.test(*blocks)
    if own and not averages and np.isnan(test.p_value):
        return _bonferroni(coefficients), coefficient_sentence(own)
    return _bonferroni(averages) if averages else test.p_value, averaged


def _is_clear(estimate: Estimate) -> bool:
    return estimate.p_value < LEVEL


def _variation(analysis: Analysis, name: str) -> str:
    """Return words on the column's interactions, if they are clear of chance."""
    blocks = analysis.design.readers[name]
    crossed = [block for block in blocks if len(block.atoms) > 1]
    if not 0 < len(crossed) < len(blocks) or not (test := analysis.test(*crossed)).p_value < LEVEL:
        return ""
    others = sorted({other for block in crossed for other in block.columns} - {name})
    return f"Its effect varies with {' or '.join(others or [name])} ({_p(test)})."


def _together(test: JointTest) -> str:
    if test.p_value < LEVEL:
        return f"Tested together, its coefficients are clear of chance ({_p(test)})."
    return ""


def _p(test: JointTest) -> str:
    return "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.2g}"

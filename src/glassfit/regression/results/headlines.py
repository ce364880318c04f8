"""The columns whose effect is clear of chance, each in a sentence or two.

One coefficient cannot say that: under an interaction it holds only where the other columns are 0,
and a category has many. So a column is judged by the joint test of all the terms that read it, and
by its average effects, neither of which depends on a reference level or on where 0 lies.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from glassfit.model.specification import Estimate, JointTest
from glassfit.regression.analysis import Analysis
from glassfit.regression.formula.design import Block
from glassfit.regression.results.sentences import average_sentence, coefficient_sentence

LEVEL = 0.05


def headlines(
    analysis: Analysis, effects: Mapping[str, Sequence[Estimate]], sentences: Mapping[str, str]
) -> dict[str, str]:
    """Return the words for each clear column, the clearest first. `effects` is by column."""
    found = []
    for name, blocks in analysis.design.readers.items():
        test, averages = analysis.test(*blocks), effects.get(name, ())
        # Where there is no joint test, the coefficients that have a test stand in for it.
        parts = [*averages] or (_coefficients(analysis, blocks) if np.isnan(test.p_value) else [])
        if (p_value := np.fmin(test.p_value, _bonferroni(parts))) < LEVEL:
            words = [
                _main_effect(analysis, name, averages, sentences),
                _variation(analysis, name) or _together(test),
            ]
            rank = p_value, -np.nan_to_num(test.statistic)
            found.append((rank, name, " ".join(filter(None, words))))
    return {name: words for _, name, words in sorted(found)}


def _coefficients(analysis: Analysis, blocks: Sequence[Block]) -> list[Estimate]:
    places = (place for block in blocks for place in analysis.design.places[block].tolist())
    return [analysis.coefficients[place] for place in places if place in analysis.coefficients]


def _clearest(estimates: Sequence[Estimate]) -> Estimate | None:
    tested = [one for one in estimates if not np.isnan(one.p_value)]
    return min(tested, key=lambda one: (one.p_value, -abs(one.estimate)), default=None)


def _bonferroni(estimates: Sequence[Estimate]) -> float:
    clearest = _clearest(estimates)
    return clearest.p_value * len(estimates) if clearest else np.nan


def _main_effect(
    analysis: Analysis, name: str, averages: Sequence[Estimate], sentences: Mapping[str, str]
) -> str:
    """Return a coefficient's sentence if one term has all of the effect, or else the average's."""
    blocks = analysis.design.readers[name]
    coefficients = _coefficients(analysis, blocks)
    own = _clearest(coefficients)
    if own and len(blocks) == len(blocks[0].atoms) == 1 and own.term in sentences:
        return sentences[own.term]
    if average := _clearest(averages):
        return average_sentence(analysis, name, average)
    alone = len(coefficients) == 1 or np.isnan(analysis.test(*blocks).p_value)
    return coefficient_sentence(own) if own and alone else ""


def _variation(analysis: Analysis, name: str) -> str:
    """Return words on the column's interactions, if they are clear of chance."""
    blocks = analysis.design.readers[name]
    crossed = [block for block in blocks if len(block.atoms) > 1]
    if not 0 < len(crossed) < len(blocks) or not (test := analysis.test(*crossed)).p_value < LEVEL:
        return ""
    others = sorted({other for block in crossed for other in block.columns} - {name})
    return f"Its effect varies with {' or '.join(others or [name])} ({_p(test)})."


def _together(test: JointTest) -> str:
    if test.df > 1 and test.p_value < LEVEL:
        return f"Tested together, its coefficients are clear of chance ({_p(test)})."
    return ""


def _p(test: JointTest) -> str:
    return "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.2g}"

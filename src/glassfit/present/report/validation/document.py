"""The sections that `evaluate` adds to a model's scores, and the verdict that opens its report."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from glassfit.core.diagnostics import Finding, counted, quoted
from glassfit.predict.validation.sampling import LEVEL
from glassfit.predict.validation.segments import Breakdown
from glassfit.predict.validation.stability import Stability
from glassfit.present.report.page import Block, Heading, Prose, TableBlock, Verdict
from glassfit.present.report.validation import figures, segments, wording
from glassfit.workflows.validate.validation import ValidationResult

OPEN_CHARTS = 8
MODERATE, LARGE = 0.1, 0.25  # the PSI's customary marks
# What each would be if the predictions were true, and what it means that it is above or below.
_IDEALS = {
    "calibration_intercept": (0, "too low overall", "too high overall"),
    "calibration_slope": (1, "not spread enough", "too extreme"),
}
_MEANINGS = {
    "actual_over_expected": "1 if the predictions add up to what happened",
    "gini": "0 if they rank no better than chance",
    "ks": "the widest gap between the two classes' distributions",
    "brier": "the mean squared error of the probabilities",
    "specificity": "the share of the other rows that are not flagged",
    "calibration_slope": "1 is right, and less is too extreme",
    "calibration_intercept": "0 is right, and more is too low",
}


def record(found: ValidationResult) -> dict[str, Any]:
    return {
        **{name: asdict(score) for name, score in found.statistics.items()},
        "psi": found.psi and found.psi._asdict(),
        "column_psi": {name: one._asdict() for name, one in found.column_psi.items()},
        "segments": [one for breakdown in found.segments for one in segments.records(breakdown)],
    }


def statistics(found: ValidationResult) -> list[Block]:
    rows = [
        [
            *(wording.label(name), wording.figure(name, score.value)),
            *(wording.interval(name, score), _MEANINGS.get(name, "")),
        ]
        for name, score in found.statistics.items()
        if math.isfinite(score.value)
    ]
    if psi := found.psi:
        rows.append(
            ["PSI", f"{psi.value:.4f}", "", f"{_shift(psi)} in the predictions since training"]
        )
    header = ["statistic", "value", "95% interval", "meaning"]
    return [TableBlock(header, rows, "<>><", "Ranking, calibration and stability:")] if rows else []


def _shift(psi: Stability) -> str:
    if psi.value < MODERATE:
        return "little change"
    if psi.value <= psi.by_chance:
        return "a change that chance explains"
    return "a moderate change" if psi.value < LARGE else "a large change"


def _has_moved(psi: Stability) -> bool:
    return psi.value >= MODERATE and psi.value > psi.by_chance


def segment_tables(found: ValidationResult) -> list[Block]:
    """For the terminal, which names every level."""
    each = ([segments.table(found, b), *segments.rates(found, b)] for b in found.segments)
    return [*(block for blocks in each for block in blocks), *segments.meanings(found)]


def verdict(
    found: ValidationResult, findings: Sequence[Finding], is_worse: bool, scored: str
) -> Verdict:
    """`scored` says how the model's own metric compares with the fit's."""
    doubts = [*_doubts(found, findings), *(["it scores worse than at fit"] if is_worse else [])]
    if found.segmenter.whole.too_few:
        return Verdict("care", "There are too few rows to validate the model.", scored)
    if not doubts:
        return Verdict("good", "These checks found nothing against the model as a whole.", scored)
    told = "; ".join(doubts)
    return Verdict("care", "There is something to look into.", f"{told[0].upper()}{told[1:]}.")


def _doubts(found: ValidationResult, findings: Sequence[Finding]) -> Iterator[str]:
    if any(finding.code == "training_rows" for finding in findings):
        yield "the model learned from rows that are scored here"
    for finding in found.fitted.doubts:
        yield f"its fit found: {finding.kind.title.lower()}"
    for name, (ideal, above, below) in _IDEALS.items():
        score, slack = found.statistics.get(name), 1e-9 * abs(found.segmenter.whole.expected)
        if score and (score.lower > ideal + slack or score.upper < ideal - slack):
            yield f"the predictions are {above if score.value > ideal else below}"
    if found.psi and _has_moved(found.psi):
        yield f"there is {_shift(found.psi)} in the predictions since training"
    if moved := [name for name, psi in found.column_psi.items() if _has_moved(psi)]:
        yield f"the values of {quoted(moved, 8)} have shifted since training"
    if off := [one.column for one in [*found.segments, *found.by_feature] if _is_off(found, one)]:
        yield f"actual and expected part by more than chance in segments of {quoted(off, 4)}"


def _is_off(found: ValidationResult, breakdown: Breakdown) -> bool:
    """Among so many segments some stray by chance, so each must pass Bonferroni's bar."""
    every = [s for b in [*found.segments, *found.by_feature] for s in b.segments if not s.too_few]
    return any(one.strays(LEVEL / len(every)) for one in breakdown.segments if not one.too_few)


def sections(found: ValidationResult) -> list[Block]:
    return [
        Heading("Ranking and calibration"),
        *statistics(found),
        *wording.two_to_a_row(figures.charts(found), OPEN_CHARTS),
        *_named_segments(found),
        *_by_feature(found),
        *_stability(found),
    ]


def _named_segments(found: ValidationResult) -> list[Block]:
    blocks: list[Block] = []
    for breakdown, withheld in map(segments.to_share, found.segments):
        blocks.append(Heading(f"By {breakdown.column}"))
        if drawn := segments.chart(found, breakdown):
            blocks.append(drawn)
        blocks += [segments.table(found, breakdown)] if breakdown.segments else []
        blocks += [Prose(withheld)] if withheld else []
        blocks += segments.rates(found, breakdown)
    return [*blocks, *segments.meanings(found)]


def _by_feature(found: ValidationResult) -> list[Block]:
    shared = list(map(segments.to_share, found.by_feature))
    drawn = [chart for each in shared if (chart := segments.chart(found, *each))]
    if not drawn:
        return []
    judged = [one for breakdown, _ in shared for one in breakdown.segments if not one.too_few]
    told = (
        f"Lines are 95% intervals, and each segment's rows are in brackets. What was expected lies "
        f"outside the interval in {sum(one.is_off for one in judged):,} of "
        f"{counted(len(judged), 'segment')}; chance alone does that in about one of 20."
    )
    heading = Heading("Actual against expected, by column")
    return [heading, Prose(told), *wording.two_to_a_row(drawn, OPEN_CHARTS)]


def _stability(found: ValidationResult) -> list[Block]:
    named = [("the predictions", found.psi)] if found.psi else []
    rows = [
        [name, f"{psi.value:.4f}", f"{psi.by_chance:.4f}", _shift(psi)]
        for name, psi in [*named, *found.column_psi.items()]
    ]
    told = (
        "The population stability index (PSI) compares the shares of rows in some bands with those "
        f"in training. By custom, under {MODERATE} is little change and over {LARGE} is large. "
        "Independent rows from the same source stay under the figure for chance 19 times in 20."
    )
    if not found.psi:
        told += " This model's file has no bands of its predictions; fit it again for their PSI."
    table = TableBlock(["of", "PSI", "chance", "reading"], rows, "<>><")
    return [Heading("Stability"), Prose(told), table] if rows else []

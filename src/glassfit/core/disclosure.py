"""What a file that is shared may hold of the table. docs/model-file.md says what it reveals."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from glassfit.core.diagnostics import Finding, warn
from glassfit.core.files import bare_name
from glassfit.core.urls import postgres_url

# A word or a level that fewer rows have may point to a person. Statistical offices usually
# withhold a cell of a published table below the same count.
FEWEST_ROWS = 5
# In a study of few people, a level that this share of them have is one of its arms or kinds.
LARGE_SHARE_OF_PEOPLE = 0.1
POOLED = "(a rare level)"
DRAWN_STEPS = 100  # along an axis: finer than the eye tells apart in a chart, and no finer
ROUND_STEPS = 10  # across a range that is given in round numbers

# Where people are known: by column, the levels, options and phrases that enough of them have.
# A column that is not listed is limited only by its rows.
Shareable = Mapping[str, Collection[str]]

_WITHHELD = '"…"'
# These quote a workbook's own sheets and column letters, and never a cell.
_ABOUT_THE_FILE = ("other_sheets", "hidden_columns")
_QUOTED = re.compile(r'(?<![^\s(\[=])"[^"]*"(?![^\s,.:;)\]])')
_FAR_CELL = re.compile(r'(?<=" is )[^"]*?, (?=far from )')  # the one cell that is given bare
_MARK = "\0"  # stands for a quotation mark that is known to be harmless
_NO_NAME = re.compile(r"(%[a-zA-Z]|\W)*|none")  # a separator, a currency or a date's codes


def fewest_people(people: int) -> int:
    """Return how many of so many people must have a word or a level before a file may name it."""
    return max(2, min(FEWEST_ROWS, math.ceil(LARGE_SHARE_OF_PEOPLE * people)))


def warn_of_rows(path: object) -> None:
    """Say that the model just saved is of a kind that cannot predict without its training rows."""
    warn(
        f"{path} holds the rows that its model learned from, since it predicts by comparing new "
        "rows with them. Share it only as you would share the table."
    )


def round_step(low: float, high: float, steps: int) -> float:
    """Return the largest power of ten that divides a range into at least so many steps."""
    width = (high / steps - low / steps) or abs(high) / steps
    return 10.0 ** math.floor(math.log10(width)) if 1e-300 < width < math.inf else 0.0


def round_number(value: float, step: float, whole: Callable[[float], int] = round) -> float:
    """Return the multiple of `step` that is nearest, or that `whole` rounds to."""
    if not (step and math.isfinite(steps := value / step)):
        return value
    rounded = float(f"{whole(round(steps, 6)) * step:.15g}")
    return rounded if math.isfinite(rounded) else value


def round_range(low: float, high: float) -> tuple[float, float]:
    """Return round numbers around a range, whose own ends are each one row's cell."""
    step = round_step(low, high, ROUND_STEPS)
    return round_number(low, step, math.floor), round_number(high, step, math.ceil)


def on_a_grid(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the values as coarsely as a chart draws them, so that no cell can be read back."""
    finite = values[np.isfinite(values)]
    step = finite.max() / DRAWN_STEPS - finite.min() / DRAWN_STEPS if len(finite) else 0.0
    return np.round(values / step) * step if step else values


def without_cells(
    findings: Iterable[Finding],
    known: Collection[str],
    unused: Collection[str] = (),
    paths: Iterable[object] = (),
) -> tuple[Finding, ...]:
    """Return findings as a file may hold them: with row numbers, but no cells and no folders.

    A message puts each cell in quotation marks, so all that is quoted is withheld, unless it is
    among the `known` names. A finding that quotes only from `unused` columns is left out.
    """
    named = {url.shown if (url := postgres_url(path)) else str(path) for path in paths}
    folders = sorted(named, key=len, reverse=True)
    kept = []
    for finding in findings:
        told = finding.marked
        for path in folders:
            told = told.replace(path, bare_name(path))
        shared = told if finding.code in _ABOUT_THE_FILE else unquoted(told, known)
        if shared == told or not finding.columns or not set(finding.columns) <= set(unused):
            kept.append(finding.reworded(shared))
    return tuple(kept)


def unquoted(message: str, known: Collection[str]) -> str:
    """Return the message without the cells that it quotes."""

    def judged(match: re.Match[str]) -> str:
        text = match[0][1:-1]
        return _MARK + (text if _is_known(text, known) else "…") + _MARK

    for name in (name for name in known if '"' in name):
        message = message.replace(f'"{name}"', f'"{name}"'.replace('"', _MARK))
    message = _FAR_CELL.sub("", message)
    marked = _QUOTED.sub(judged, message)
    if '"' in marked:  # a cell has quotation marks of its own, so nothing shows where it ends
        marked = _without_all_quoted(message, known)
    told = marked.replace(_MARK, '"').replace(f"{_WITHHELD} in row", "a cell in row")
    return told.replace(f": {_WITHHELD}.", ".")


def _without_all_quoted(message: str, known: Collection[str]) -> str:
    """Withhold all from the first unknown quotation to the last, but for the row numbers."""
    end = message.rindex('"') + 1
    start = next(
        match.start()
        for match in re.finditer(r'"([^"]*)"?', message)
        if match[1] not in known or match.end() >= end
    )
    rows = re.findall(r'"( in row \d+, )', message[start:end])
    return message[:start] + _WITHHELD.join(["", *rows, ""]) + message[end:]


def _is_known(text: str, known: Collection[str]) -> bool:
    """Tell whether quoted text is a known name, or nobody's."""
    return text in known or bool(_NO_NAME.fullmatch(text))

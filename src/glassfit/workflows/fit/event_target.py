"""Pose a time to an event: which status is the event, and the pieces that time is cut into."""

import math
import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Mask
from glassfit.core.diagnostics import Finding, GlassfitError, quoted, suggestion
from glassfit.core.disclosure import FEWEST_ROWS, round_number
from glassfit.core.formatting import exactly
from glassfit.core.remedies import option
from glassfit.model.report import Settled
from glassfit.model.tasks.event import TimeToEvent, follow_up
from glassfit.tables.spellings.levels import YES
from glassfit.tables.table import Column, Table, match

EVENT_PIECES, EVEN_PIECES = 20, 5  # with equal shares of the events, and of the follow-up
FEW_TIMES = 36  # distinct ones, each of which then ends a piece
NARROWEST = 0.02  # of its end: how narrow a piece may be, unless many rows share that time

_ENDINGS = "dead|death|died|deceased|event|fail|churn|relaps|recur|default|cancel|attrit"
_EVENT = re.compile(rf"({'|'.join(YES)}|t|left|quit|({_ENDINGS})\w*)")
_NO_EVENT = re.compile(r"0|no|n|false|f|none|no \w+|cens\w*|alive|living|active|ongoing|stayed")
_TURNED_NAME = re.compile(r"cens|alive|living|\bactive|surviv(ed|or)|retained|stayed|\bno\b|free")
_STATUS_NAME = re.compile(rf"status|cens|alive|observed|\bleft\b|{_ENDINGS}")
_DURATION_NAME = re.compile(
    r"time|duration|tenure|surviv|follow|\b(day|week|month|year|hour)s?\b|lifespan|\b(os|pfs)\b"
)


def event_task(
    table: Table, name: str, status: str, positive: object
) -> tuple[TimeToEvent, list[Finding]]:
    column = table.columns[name]
    if status == name:
        raise GlassfitError(
            f"With {option.event}, {option.target} is the time and {option.event} the status, so "
            f'they cannot both be "{name}".'
        )
    if column.kind != "number":
        hint = " Give the time since each row's start." if column.kind == "date" else ""
        raise GlassfitError(
            f'With {option.event}, {option.target} is a length of time, but "{name}" was read as '
            f"{column.kind}.{hint}"
        )
    marks, findings = _marks(table.columns[status], table.frame[status].drop_nulls(), positive)

    def posed(cuts: Sequence[float], horizon: float) -> TimeToEvent:
        return TimeToEvent(
            column,
            status=table.columns[status],
            marks=marks,
            cuts=tuple(cuts),
            horizon_at=cuts.index(horizon),
        )

    y = posed([1.0], 1.0).completed(table.frame[name], table).drop_nulls().to_numpy()
    times, happened = follow_up(y)
    if not happened.any():
        raise _no_events(status, f'no row with a "{name}" has "{marks[0]}"')
    if not times.any():
        raise GlassfitError(f'"{name}" is 0 in every row, so there is no follow-up to learn from.')
    return posed(*_cuts(times, happened)), findings


def _no_events(status: str, reason: str) -> GlassfitError:
    return GlassfitError(f'There are no events in "{status}" to learn from: {reason}.')


def _labels(values: pl.Series) -> list[str]:
    return [exactly(v) if isinstance(v, float) else str(v) for v in values.unique().sort()]


def _marks(
    column: Column, values: pl.Series, positive: object
) -> tuple[tuple[str, ...], list[Finding]]:
    """Return the status of an event, and then any other."""
    name, labels = column.name, _labels(values)
    if not labels:
        raise _no_events(name, "it is blank in every row")
    if len(labels) > 2 or column.kind == "date":
        raise GlassfitError(
            f'{option.event} needs a status of two values, event and censored, but "{name}" '
            f"has {len(labels):,}: {quoted(labels)}. Make a column that is 1 for the event that "
            "you study and 0 for all else."
        )
    findings: list[Finding] = []
    if positive is not None:
        asked = exactly(positive) if isinstance(positive, float) else str(positive)
        if (event := match(asked, labels)) is None:
            raise _no_events(name, f'no row has "{asked}". {suggestion(asked, labels)}'[:-1])
    elif _TURNED_NAME.search(_words(name)) and not _are_telling(labels):
        raise _unclear(name, labels, "its name suggests that a yes means no event")
    elif labels == ["1", "2"]:
        event = "2"
        message = (
            f'In "{name}", 2 was taken as the event and 1 as censored, as R does. If that is '
            f"wrong, add {option.positive('1')}."
        )
        findings.append(Settled("task", (name,), message))
    elif (event := _event_among(labels)) is None:
        if all(_NO_EVENT.fullmatch(label.casefold()) for label in labels):
            raise _no_events(name, f"every row has {quoted(labels)}")
        raise _unclear(name, labels, "its values do not say")
    return (event, *(label for label in labels if label != event)), findings


def _unclear(name: str, labels: Sequence[str], reason: str) -> GlassfitError:
    return GlassfitError(
        f'It is unclear which of {quoted(labels)} in "{name}" is the event, since {reason}. Name '
        f"the event's value in {option.positive}."
    )


def _are_telling(labels: Sequence[str]) -> bool:
    """Return whether the values say by themselves which is the event, as "dead" does."""
    return any(re.match(f"cens|{_ENDINGS}", label.casefold()) for label in labels)


def _event_among(labels: Sequence[str]) -> str | None:
    events = [label for label in labels if _EVENT.fullmatch(label.casefold())]
    others = [label for label in labels if not _NO_EVENT.fullmatch(label.casefold())]
    if len(events) == 1:
        return events[0]
    return others[0] if len(labels) == 2 and len(others) == 1 else None


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_.]", " ", name).casefold()


def _cuts(times: Floats, happened: Mask) -> tuple[list[float], float]:
    """Return the ends of the pieces, and the one among them that is the horizon.

    A cut is a time that several rows share, or else a round number, so none is one row's own.
    """
    distinct, counts = np.unique(times[times > 0], return_counts=True)
    shared = set(distinct[counts >= FEWEST_ROWS].tolist())

    def cut(time: float, digits: int = 2) -> float:
        return time if time in shared else _rounded(time, digits)

    last = float(np.sort(times)[-min(FEWEST_ROWS, len(times))])  # a few rows are still followed
    end = last if last in shared else _rounded(last or distinct[-1], 3, down=True)
    if not (happened & (times <= end)).any():
        end = 2 * _rounded(distinct[-1], 1)
    events = times[happened & (times <= end)]
    shares = np.arange(1, EVENT_PIECES) / EVENT_PIECES
    even = np.searchsorted(distinct, end * np.arange(1, EVEN_PIECES) / EVEN_PIECES)
    wanted = [
        *np.quantile(events, shares, method="inverted_cdf"),
        *distinct.take(even, mode="clip"),
    ]
    few = len(distinct) <= FEW_TIMES
    middle = float(np.quantile(times[times > 0], 0.5, method="inverted_cdf"))
    middle = max(middle, float(np.quantile(events, 0.25, method="inverted_cdf")))
    tied = counts[counts >= FEWEST_ROWS].sum() > counts.sum() / 2
    horizon = _rounded(middle, 1)
    horizon = min(cut(middle) if tied and horizon not in shared else horizon, end)
    cuts = [horizon, end]
    for time in (cut(float(time)) for time in (distinct if few else wanted) if time > 0):
        apart = time in shared or min(abs(time - other) for other in cuts) > NARROWEST * time
        cuts += [time] if apart and time < end else []
    return sorted(set(cuts)), horizon


def _rounded(time: float, digits: int, down: bool = False) -> float:
    step = 10.0 ** (math.floor(math.log10(time)) + 1 - digits)
    return round_number(float(time), step, math.floor if down else round)


def censoring_findings(table: Table, target: str) -> list[Finding]:
    """Tell of a duration that stands beside what looks like its status."""
    values = table.frame[target]
    if not (values.dtype.is_numeric() and _DURATION_NAME.search(_words(target))):
        return []
    if (values < 0).any() or values.n_unique() <= 2:
        return []
    named = (
        name for name in table.frame.columns if name != target and _STATUS_NAME.search(_words(name))
    )
    found = [name for name in named if _is_status(table.frame[name].drop_nulls())]
    if not found:
        return []
    places = table.frame.columns  # of several, a time's own status usually comes just after it
    status = min(found, key=lambda name: abs(places.index(name) - places.index(target) - 0.5))
    message = (
        f'"{target}" looks like a length of follow-up, and "{status}" like whether it ended in an '
        "event. If so, the times of the other rows are cut short, and this model takes them as "
        f"whole. To predict the risk over time, add {option.event(status)}; if not, "
        f"add {option.task('regression')}."
    )
    return [Finding("censoring", (target, status), message)]


def _is_status(values: pl.Series) -> bool:
    if values.n_unique() != 2:
        return False
    labels = _labels(values)
    return labels == ["1", "2"] or _event_among(labels) is not None

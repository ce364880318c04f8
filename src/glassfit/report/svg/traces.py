"""A chart's traces in numbers, and the scales that hold them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from glassfit.numerics.arrays import Floats
from glassfit.report.charts import Trace
from glassfit.report.svg.marks import MOST_TOLD, error_ends
from glassfit.report.svg.scales import Coding, Scale

Layout = Mapping[str, Any]


def axis_of(trace: Trace, side: str) -> str:
    """Such as "x" or "y2"."""
    return str(trace.get(f"{side}axis", side))


def _settings(layout: Layout, name: str) -> Mapping[str, Any]:
    return dict(layout.get(f"{name[0]}axis{name[1:]}", {}))


def measured(
    sets: Sequence[Sequence[Trace]], layout: Layout
) -> tuple[list[list[Trace]], dict[str, Scale]]:
    """The sets of traces share their axes, so that nothing jumps from one frame to the next."""
    columns: dict[str, list[Any]] = {"x": [], "y": []}
    for trace in (trace for traces in sets for trace in traces):
        for side in "xy":
            columns.setdefault(axis_of(trace, side), []).append(trace.get(side, ()))
    codings = {name: Coding.of(_settings(layout, name), each) for name, each in columns.items()}
    coded = [[_coded(trace, codings) for trace in traces] for traces in sets]
    for traces in coded:
        _lay_bars([trace for trace in traces if trace["type"] == "bar"], layout)

    def scale(name: str) -> Scale:
        own = [t for traces in coded for t in traces if axis_of(t, name[0]) == name]
        reach = [_reach(trace, name[0]) for trace in own]
        loose, flush = (np.concatenate([[], *(a for r in reach for a in r[i])]) for i in (0, 1))
        return Scale.over(_settings(layout, name), codings[name], name[0] == "y", loose, flush)

    return coded, {name: scale(name) for name in codings}


def _coded(trace: Trace, codings: Mapping[str, Coding]) -> Trace:
    coded = trace | {s: codings[axis_of(trace, s)](trace[s]) for s in "xy" if s in trace}
    if "z" not in trace:
        return coded | {"tips": _tips(trace) if "x" in trace else []}
    coded["z"] = z = np.atleast_2d(np.asarray(trace["z"], dtype=float))
    for side, count in zip("yx", z.shape, strict=True):
        evenly = trace.get(f"{side}0", 0) + trace.get(f"d{side}", 1) * np.arange(count)
        coded[f"{side}s"] = _edges(coded.get(side, evenly))
    return coded


def _edges(centres: Floats) -> Floats:
    if len(centres) < 2:
        return np.append(centres - 0.5, centres + 0.5)
    padded = np.r_[2 * centres[0] - centres[1], centres, 2 * centres[-1] - centres[-2]]
    return np.asarray((padded[1:] + padded[:-1]) / 2)


def _tips(trace: Trace) -> list[str]:
    """What is shown when the pointer rests on each point."""
    count = len(trace["x"])
    if trace.get("hoverinfo") == "skip":
        return []
    if (own := trace.get("hovertext", trace.get("text"))) is not None:
        return list(map(str, np.broadcast_to(own, count)))
    if count > MOST_TOLD:
        return []
    pairs = zip(trace["x"], trace["y"], strict=True)
    return [", ".join(f"{v:,.5g}" if isinstance(v, float) else str(v) for v in p) for p in pairs]


def _lay_bars(bars: list[Trace], layout: Layout) -> None:
    """Gives each trace `xs` and `ys`: side by side, stacked or overlaid, as `barmode` says."""
    mode = layout.get("barmode", "group")
    sides = [("y", "x") if trace.get("orientation") == "h" else ("x", "y") for trace in bars]
    places = np.unique(np.concatenate([[], *(t[s[0]] for t, s in zip(bars, sides, strict=True))]))
    gaps = np.diff(places[np.isfinite(places)])
    slot = (gaps.min() if len(gaps) else 1.0) * (1 - layout.get("bargap", 0.2))
    abreast = len(bars) if mode == "group" else 1
    tops: dict[float, float] = defaultdict(float)
    for i, (trace, (at, along)) in enumerate(zip(bars, sides, strict=True)):
        base = np.zeros(len(trace[at])) + trace.get("base", 0)
        if mode == "stack":
            base += [tops[place] for place in trace[at]]
            tops.update(zip(trace[at], base + trace[along], strict=True))
        half = np.divide(trace.get("width", slot / abreast), 2)
        trace[at] = trace[at] + slot / abreast * (i % abreast - (abreast - 1) / 2)
        trace[along] = base + trace[along]
        trace[f"{at}s"] = np.array([trace[at] - half, trace[at] + half])
        trace[f"{along}s"] = np.array([base, trace[along]])


def _reach(trace: Trace, side: str) -> tuple[list[Floats], list[Floats]]:
    """The values that need a margin around them, and those that don't."""
    if "z" in trace:
        return [], [trace[f"{side}s"]]
    if side not in trace:
        return [], []
    loose = [trace[side], *error_ends(trace, side), np.ravel(trace.get(f"{side}s", []))]
    lengthwise = trace["type"] == "bar" and (side == "x") == (trace.get("orientation") == "h")
    grounded = (lengthwise and "base" not in trace) or trace.get("fill") == f"tozero{side}"
    return loose, [np.zeros(1)] if grounded else []

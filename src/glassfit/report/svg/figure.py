"""A whole chart: its legend, its axes' titles and its plot."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from glassfit.report.bidi import marked_up
from glassfit.report.charts import GREY, Chart, Trace, axis, merged
from glassfit.report.svg import axes, grids, marks
from glassfit.report.svg.markup import group, paint, tag
from glassfit.report.svg.scales import Scale
from glassfit.report.svg.traces import axis_of, measured

EM = 13  # pixels, as a chart's height is given in
TITLES = 5.0  # em of that height, for the legend, the titles and the labels
PAINTERS: dict[str, Callable[[Trace, Scale, Scale], str]] = {  # from the bottom up
    "image": grids.image,
    "heatmap": grids.heatmap,
    "contour": grids.contour,
    "bar": marks.bar,
    "scatter": marks.scatter,
}


def drawn(chart: Chart, step: int = 0) -> Markup:
    """Every frame is drawn, and all but that of `step` are hidden."""
    x, y = (axis(side) if isinstance(side, str) else side for side in (chart.x, chart.y))
    layout = merged({"xaxis": x, "yaxis": y}, chart.layout)
    (fixed, *frames), scales = measured([chart.traces, *chart.frames], layout)
    grid, labels, style = _frame(scales, chart.height / EM - TITLES)
    notes = (marks.annotation(n, scales["x"], scales["y"]) for n in layout.get("annotations", ()))
    inside = grid + "".join(notes) + "".join(_layers(fixed, frames, scales, step)) + labels
    plot = tag("svg", inside or " ", class_="plot", role="img", aria_label=chart.title)
    legend = _legend(fixed) + _stepped("span", [*map(_legend, frames)], step)
    shown = legend and layout.get("showlegend", True)
    parts = [
        tag("div", legend, class_="legend") if shown else "",
        _title(scales["y"], "↑ ", "up"),
        plot,
        _title(scales["x"], "", "across"),
    ]
    return Markup(tag("div", "".join(parts), class_="chart", style=style))


def _title(scale: Scale, arrow: str, kind: str) -> str:
    title = scale.settings.get("title", "")
    words = title.get("text", "") if isinstance(title, Mapping) else title
    if not words or not scale.settings.get("visible", True):
        return ""
    rises = scale.start < scale.end and scale.coding.kind != "category"
    return tag("div", (arrow if rises else "") + str(marked_up(words)), class_=kind)


def _frame(scales: Mapping[str, Scale], height: float) -> tuple[str, str, str]:
    """The grid, the labels, and the sizes that page.css lays the plot out by."""
    uprights = [(s, axes.upright(s, max(height, 3))) for s in scales.values() if s.upright]
    left, right = (
        max([0.3, *(d.room for s, d in uprights if (s.settings.get("side") == "right") == side)])
        for side in (False, True)
    )
    height, (x, y) = max(height, *(d.length for _, d in uprights)), (scales["x"], scales["y"])
    square = "scaleanchor" in y.settings or "scaleanchor" in x.settings
    ratio = abs((x.end - x.start) / (y.end - y.start))
    longest = height * ratio if square else np.inf
    levels = [axes.level(s, left + right + 1, longest) for s in scales.values() if not s.upright]
    sizes = {
        "left": max(left, *(d.before for d in levels)),
        "right": max(right, *(d.after for d in levels)),
        "below": max(0.6, *(d.room for d in levels)),
    }
    style = "".join(f"--{name}:{size:.1f}em;" for name, size in sizes.items())
    style += (
        f"--ratio:{ratio:.4f};--longest:{longest:.1f}em" if square else f"--tall:{height:.1f}em"
    )
    every = [*(d for _, d in uprights), *levels]
    return "".join(d.grid for d in every), "".join(d.labels for d in every), style


def _layers(
    fixed: Sequence[Trace],
    frames: Sequence[Sequence[Trace]],
    scales: Mapping[str, Scale],
    step: int,
) -> Iterator[str]:
    def depth(trace: Trace) -> tuple[int, int]:
        return trace.get("zorder", 0), list(PAINTERS).index(trace["type"])

    def painted(traces: Sequence[Trace], layer: tuple[int, int]) -> str:
        return "".join(
            PAINTERS[trace["type"]](trace, *(scales[axis_of(trace, side)] for side in "xy"))
            for trace in traces
            if depth(trace) == layer
        )

    for layer in sorted({depth(trace) for traces in (fixed, *frames) for trace in traces}):
        yield painted(fixed, layer)
        yield _stepped("g", [painted(traces, layer) for traces in frames], step)


def _stepped(element: str, frames: Sequence[str], step: int) -> str:
    """Frames that look alike are written once."""
    steps: dict[str, list[int]] = {}
    for i, frame in enumerate(frames):
        steps.setdefault(frame, []).append(i)
    return "".join(
        tag(element, frame, data_steps=" ".join(map(str, at)), class_=None if step in at else "off")
        for frame, at in steps.items()
        if frame
    )


def _legend(traces: Sequence[Trace]) -> str:
    keys = (
        tag("span", _swatch(trace) + tag("span", str(marked_up(trace["name"]))), class_="key")
        for trace in traces
        if trace.get("showlegend") and trace.get("name")
    )
    return "".join([*dict.fromkeys(keys), *(_ramp(t) for t in traces if t.get("showscale"))])


def _swatch(trace: Trace) -> str:
    mode, middle, parts = trace.get("mode", ""), np.array([0.5]), []
    marker = marks.marker_of(trace)
    colour = marker["color"] if isinstance(marker["color"], str) else GREY
    if trace["type"] == "bar" or trace.get("fill"):
        fill = marks.fill_colour(trace) if trace.get("fill") else paint(colour)
        parts.append(tag("rect", width="100%", height="100%", fill=fill))
    if "lines" in mode:
        parts.append(tag("line", x2="100%", y1="50%", y2="50%", **marks.stroke(trace["line"])))
    if "markers" in mode:
        plain = marker | {"color": colour, "size": 9, "opacity": None}
        parts.append(marks.markers(plain, middle, middle, [0]))
    return tag("svg", group(parts), aria_hidden="true")


def _ramp(trace: Trace) -> str:
    """A heat map's colours, between the values at their ends."""
    bar: Mapping[str, Any] = trace.get("colorbar", {})
    ends = bar.get("tickvals", grids.limits(trace))
    first, *_, last = bar.get("ticktext", [f"{end:.3g}" for end in ends])
    colours = grids.png(grids.shades(trace, np.linspace(ends[0], ends[-1], 32)[None]))
    size = {"width": "100%", "height": "100%", "preserveAspectRatio": "none"}
    ramp = tag(
        "svg", tag("image", href=colours, class_=grids.theming(trace), **size), aria_hidden="true"
    )
    return tag("span", f"{marked_up(first)}{ramp}{marked_up(last)}", class_="key ramp")

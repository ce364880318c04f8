"""Pictures that several lessons draw. Axes are fixed, so that only the learner moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from glassfit.lessons.sample import Sample
from glassfit.numerics.arrays import Array, Floats
from glassfit.report import charts
from glassfit.report.charts import INK, PALETTE, Chart, Trace, axis

TALL = 420
Frames = Sequence[Sequence[Trace]]


def label(name: str, most: int = 36) -> str:
    """A name that fits a legend or an axis on a phone. Names often differ only at one end."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def span(values: ArrayLike, margin: float = 0.08) -> list[float]:
    """A range that holds the values, with room to spare."""
    low, high = float(np.min(values)), float(np.max(values))
    spare = margin * (high - low) or 1.0
    return [low - spare, high + spare]


@dataclass(frozen=True)
class Plane:
    """A rectangle with named axes, and a grid over it on which to ask a model."""

    names: Sequence[str]
    x: Floats
    y: Floats

    @classmethod
    def around(
        cls, points: Array, names: Sequence[str], cells: int = 100, margin: float = 0.08
    ) -> Self:
        x, y = (np.linspace(low, high, cells) for low, high in (span(c, margin) for c in points.T))
        return cls(names, x, y)

    @property
    def grid(self) -> Floats:
        return np.stack(np.meshgrid(self.x, self.y), axis=-1).reshape(-1, 2)

    def shaded(self, values: Array, **more: Any) -> Trace:
        """A heat map of one value for each point of the grid."""
        z = values.reshape(len(self.y), -1).astype(np.uint8 if values.dtype.kind in "iu" else "f4")
        place = {
            "x0": self.x[0],
            "dx": self.x[1] - self.x[0],
            "y0": self.y[0],
            "dy": self.y[1] - self.y[0],
        }
        return charts.heatmap(z, hoverinfo="skip", **place, **more)

    def contours(self, values: Array, **more: Any) -> Trace:
        style = {"type": "contour", "ncontours": 18, "line": {"color": "white", "width": 1}}
        return self.shaded(values, **charts.merged(style, more))

    def regions(self, codes: Array, count: int) -> Trace:
        """Each point of the grid in a pale shade of its class's colour."""
        scale = [
            [(k + end) / count, charts.faded(PALETTE[k], 0.2)]
            for k in range(count)
            for end in (0, 1)
        ]
        return self.shaded(codes, colorscale=scale, zmin=-0.5, zmax=count - 0.5)

    def sides(self, scores: Floats) -> Trace:
        """The curve where the scores are 0, between the two classes' colours. 0 is the second's."""
        return self.contours(
            scores + 1e-6,
            contours={"start": 0, "end": 0, "size": 1},
            autocontour=False,
            colorscale=[[0, "#d6e8f3"], [1, "#fbefd6"]],
            line={"color": INK, "width": 2.5},
        )

    def chart(
        self,
        title: str,
        traces: Sequence[Trace],
        frames: Frames = (),
        *,
        square: bool = False,
        **more: Any,
    ) -> Chart:
        """`square` gives both axes one scale, so that distances look as they are."""
        x, y = (
            axis(label(name, 44), range=ticks[[0, -1]], constrain="domain")
            for name, ticks in zip(self.names, (self.x, self.y), strict=True)
        )
        y |= {"scaleanchor": "x"} if square else {}
        return Chart(title, traces, x, y, frames=frames, **{"height": TALL, **more})


def dots(points: Array, name: str, index: int, **more: Any) -> Trace:
    """Rows of (x, y), in the colour and shape of the `index`-th class."""
    return charts.group(points[:, 0], points[:, 1], label(name), index, **more)


def classes(sample: Sample) -> list[Trace]:
    """A sample's two columns, class by class."""
    marker = {"size": 14} if len(sample) <= 12 else {}
    return [
        dots(sample.X[sample.y == name], name, k, marker=marker)
        for k, name in enumerate(sample.classes)
    ]


def trail(points: Array) -> Trace:
    """The way that something has come, drawn over all else."""
    style: dict[str, Any] = {"mode": "lines+markers", "line": {"width": 1.5}, "marker": {"size": 4}}
    return charts.line(points[:, 0], points[:, 1], "", INK, zorder=1, **style)


def marked(point: ArrayLike, name: str = "", symbol: str = "circle-open") -> Trace:
    """A ring round the point that a frame is about, or another large symbol."""
    outline = {"width": 3} if symbol.endswith("open") else {"width": 1, "color": "white"}
    marker = {"symbol": symbol, "size": 21, "opacity": 1, "line": outline}
    x, y = np.reshape(point, (2, 1))
    return charts.points(x, y, name, INK, marker=marker, zorder=1)


def segments(starts: Array, ends: Array, name: str = "", colour: str = charts.GREY) -> Trace:
    """A thin line from each start to its end."""
    x, y = np.stack(np.broadcast_arrays(starts, ends, np.nan), axis=1).reshape(-1, 2).T
    return charts.line(x, y, name, colour, line={"width": 1.5}, hoverinfo="skip")


def followed(title: str, curves: Sequence[Trace], steps: Sequence[int], x: Any, y: Any) -> Chart:
    """Curves, with a ring that moves along the first: at each frame, to its `step`-th point."""
    stops = np.c_[curves[0]["x"], curves[0]["y"]][list(steps)]
    room = dots(
        stops, "", 0, marker={"size": 24, "opacity": 0}, hoverinfo="skip"
    )  # steadies the axes
    return Chart(title, [*curves, room], x, y, height=TALL, frames=[[marked(s)] for s in stops])


def progress(title: str, values: ArrayLike, steps: Sequence[int], x: str, y: str) -> Chart:
    """One value for each step from 0."""
    return followed(title, [charts.line(np.arange(np.size(values)), values)], steps, x, y)


def tiled(images: Array, across: int) -> Floats:
    """Images side by side in one array, `across` to a line, with gaps of NaN."""
    gaps = [(0, -len(images) % across), (0, 1), (0, 1)]
    padded = np.pad(images.astype(np.float32), gaps, constant_values=np.nan)
    return np.vstack(
        [np.hstack(list(line)) for line in padded.reshape(-1, across, *padded.shape[1:])]
    )[:-1, :-1]


def picture(title: str, traces: Sequence[Trace], frames: Frames = (), **more: Any) -> Chart:
    """Square pixels with no axes, the first row on top."""
    y = axis(visible=False, autorange="reversed", scaleanchor="x")
    return Chart(title, traces, axis(visible=False), y, frames=frames, **{"height": TALL, **more})

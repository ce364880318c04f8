"""Pictures that several lessons draw. Axes are fixed, so that only the learner moves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from glassfit.core.arrays import Array, Floats
from glassfit.lessons.sample import LessonData
from glassfit.present.report import charts
from glassfit.present.report.charts import INK, PALETTE, Chart, ChartAxis, Mark

TALL = 420
Frames = Sequence[Sequence[Mark]]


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

    def _cells(self, values: Array) -> Array:
        """Arrange one value for each point of the grid in its rows and columns."""
        return values.reshape(len(self.y), -1).astype(np.float32)

    def shaded(self, values: Array, high: float | None = None) -> Mark:
        """Return a smooth heat map of values that start at 0."""
        return charts.Heatmap(self._cells(values), self.x, self.y, low=0, high=high, smooth=True)

    def contours(self, values: Array) -> charts.Contours:
        return charts.Contours(self._cells(values), self.x, self.y)

    def regions(self, codes: Array, count: int) -> Mark:
        """Give each point of the grid a pale shade of its class's colour."""
        pale = [charts.faded(colour, 0.2) for colour in PALETTE[:count]]
        scale = [((k + end) / count, pale[k]) for k in range(count) for end in (0, 1)]
        cells = self._cells(codes)
        return charts.Heatmap(cells, self.x, self.y, colours=scale, low=-0.5, high=count - 0.5)

    def sides(self, scores: Floats) -> Mark:
        """Draw where the scores are 0, between the two classes' colours. 0 is the second's."""
        curve, colours = self.contours(scores + 1e-6), [(0, "#d6e8f3"), (1, "#fbefd6")]
        return replace(curve, levels=[0], colours=colours, line_colour=INK, line_width=2.5)

    def chart(
        self,
        title: str,
        marks: Sequence[Mark],
        frames: Frames = (),
        *,
        square: bool = False,
        note: str = "",
        height: int = TALL,
    ) -> Chart:
        x, y = (
            ChartAxis(label(name, 44), range=ticks[[0, -1]])
            for name, ticks in zip(self.names, (self.x, self.y), strict=True)
        )
        return Chart(title, marks, x, y, note, height, frames=frames, square=square)


def dots(points: Array, name: str, index: int, size: float | None = None) -> charts.Dots:
    """Draw rows of (x, y) in the colour and shape of the `index`-th class."""
    return charts.group(points[:, 0], points[:, 1], label(name), index, size)


def classes(sample: LessonData) -> list[Mark]:
    """Draw a sample's two columns, class by class."""
    size = 14 if len(sample) <= 12 else None
    return [
        dots(sample.X[sample.y == name], name, k, size) for k, name in enumerate(sample.classes)
    ]


def trail(points: Array) -> Mark:
    """Draw the way that something has come, over all else."""
    x, y = points.T
    return charts.Polyline(x, y, "", INK, width=1.5, dots=True, dot_size=4, layer=1)


def marked(point: ArrayLike, name: str = "", symbol: str = "circle-open") -> charts.Dots:
    """Draw a ring round the point that a frame is about, or another large symbol."""
    x, y = np.reshape(point, (2, 1))
    mark = charts.Dots(x, y, name, INK, symbol=symbol, size=21, opacity=1, layer=1)
    return replace(mark, edge_width=3 if symbol.endswith("open") else 1, edge_colour="white")


def segments(
    starts: Array, ends: Array, name: str = "", colour: str = charts.GREY
) -> charts.Polyline:
    """A thin line from each start to its end."""
    x, y = np.stack(np.broadcast_arrays(starts, ends, np.nan), axis=1).reshape(-1, 2).T
    return charts.Polyline(x, y, name, colour, width=1.5)


def followed(
    title: str,
    curves: Sequence[charts.Polyline],
    steps: Sequence[int],
    x: str | ChartAxis,
    y: str | ChartAxis,
) -> Chart:
    """Curves, with a ring that moves along the first: at each frame, to its `step`-th point."""
    stops = np.c_[curves[0].x, curves[0].y][list(steps)]
    room = replace(dots(stops, "", 0, size=24), opacity=0, tips=())  # steadies the axes
    return Chart(title, [*curves, room], x, y, height=TALL, frames=[[marked(s)] for s in stops])


def progress(title: str, values: ArrayLike, steps: Sequence[int], x: str, y: str) -> Chart:
    """One value for each step from 0."""
    return followed(title, [charts.Polyline(np.arange(np.size(values)), values)], steps, x, y)


def tiled(images: Array, across: int) -> Floats:
    """Images side by side in one array, `across` to a line, with gaps of NaN."""
    gaps = [(0, -len(images) % across), (0, 1), (0, 1)]
    padded = np.pad(images.astype(np.float32), gaps, constant_values=np.nan)
    return np.vstack(
        [np.hstack(list(line)) for line in padded.reshape(-1, across, *padded.shape[1:])]
    )[:-1, :-1]


def picture(
    title: str, marks: Sequence[Mark], frames: Frames = (), note: str = "", height: int = TALL
) -> Chart:
    """Draw square pixels with no axes, the first row on top."""
    x, y = ChartAxis(visible=False), ChartAxis(visible=False, reversed=True)
    return Chart(title, marks, x, y, note, height, frames=frames, square=True)

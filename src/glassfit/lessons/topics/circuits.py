"""Circuits: gates and XOR as diagrams with each unit's sum, and the nine activations."""

import numpy as np

from glassfit.core.arrays import Array, Floats
from glassfit.lessons.frame import Lesson, num
from glassfit.neural.activations import ACTIVATIONS
from glassfit.neural.circuit import AND, NOT, OR, XOR, Circuit
from glassfit.neural.truth_table import binary_rows
from glassfit.present.report import charts
from glassfit.present.report.page import (
    Block,
    FramePlayer,
    Heading,
    MathBlock,
    Prose,
    Row,
    TableBlock,
)

NODE = 80  # pixels across
ROWS = binary_rows(2)
GATES = {  # the unit of each is called "out", so that none is taken for an input
    name: Circuit(gate.inputs).add("out", unit.weights, unit.threshold)
    for name, gate in {"AND": AND, "OR": OR, "NOT": NOT}.items()
    for unit in gate.units.values()
}

CODE = """
xor = (
    glassfit.neural.Circuit(["a1", "a2"])
    .add("a3", {"a1": 1, "a2": 1}, threshold=1.5)
    .add("a4", {"a1": 1, "a2": 1, "a3": -2}, threshold=0.5)
)
for name, signal in xor.trace([[0, 0], [0, 1], [1, 0], [1, 1]]).items():
    print(name, "sum", signal.input, "output", signal.output)"""


def build() -> Lesson:
    gates = [_diagram(name, gate, 280) for name, gate in GATES.items()]
    captions = [
        f"a1 = {a1} and a2 = {a2}. Arrows carry weights, and a unit that fires is filled."
        for a1, a2 in ROWS
    ]
    equations = [f"{name}:  {unit}" for name, gate in GATES.items() for unit in gate.units.values()]
    outputs = [f"{a1} XOR {a2} = {XOR([a1, a2]):g}" for a1, a2 in ROWS]
    return Lesson(
        task="Compute a logical function of inputs that are 0 or 1.",
        experience="None yet: these weights are set by hand.",
        performance="Every row of the truth table must be right.",
        blocks=[
            Heading("One unit is a gate"),
            Prose(
                "A unit multiplies each input by a weight, adds them up and takes away its "
                "threshold. If that sum is 0 or more, it fires: the step function gives 1. "
                "Otherwise it gives 0. NOT reads only a1."
            ),
            MathBlock("\n".join(equations)),
            FramePlayer("Inputs", captions, gates),
            _sums(GATES),
            Heading("XOR takes two"),
            Prose(
                "One unit can only cut the plane of its inputs with a straight line, and no line "
                "puts the two mixed rows on one side and the two equal rows on the other. So a "
                "hidden unit, a3, detects that both inputs are on, and then vetoes the output."
            ),
            MathBlock("\n".join(f"{name} = {unit}" for name, unit in XOR.units.items())),
            FramePlayer("Inputs", outputs, [_diagram("XOR", XOR, 360)]),
            _sums({"": XOR}),
            *_activations(),
        ],
        code=CODE,
    )


def _sums(circuits: dict[str, Circuit]) -> TableBlock:
    columns: dict[str, Array] = {"a1": ROWS[:, 0], "a2": ROWS[:, 1]}
    for title, circuit in circuits.items():
        for name, signal in circuit.trace(ROWS[:, : len(circuit.inputs)]).items():
            columns |= {f"{title or name} sum": signal.input, title or name: signal.output}
    rows = [list(map(num, row)) for row in zip(*columns.values(), strict=True)]
    return TableBlock(list(columns), rows, ">" * len(columns))


def _diagram(title: str, circuit: Circuit, height: int) -> charts.Chart:
    """Inputs stand in a column on the left, and units in a row to their right."""
    n = len(circuit.inputs)
    places = {name: np.array([0, n - 1 - 2 * k]) for k, name in enumerate(circuit.inputs)}
    places |= {name: np.array([k, 0]) for k, name in enumerate(circuit.units, 1)}
    arcs = [
        _arrow(places[source], places[name], weight)
        for name, unit in circuit.units.items()
        for source, weight in unit.weights.items()
    ]
    frames = []
    for row in ROWS[:, :n]:
        nodes = [
            _node(places[name], name, value)
            for name, value in zip(circuit.inputs, row, strict=True)
        ]
        for name, signal in circuit.trace(row).items():
            detail = f"\nsum {num(signal.input[0])}"
            nodes.append(_node(places[name], name, signal.output[0], detail))
        frames.append(nodes)
    x = charts.ChartAxis(visible=False, range=[-0.4, len(circuit.units) + 0.4])
    y = charts.ChartAxis(visible=False, range=[-1.5, 1.5])
    return charts.Chart(title, [], x, y, height=height, arrows=arcs, frames=frames)


def _arrow(start: Floats, end: Floats, weight: float) -> charts.Arrow:
    colour = charts.RED if weight < 0 else charts.INK
    return charts.Arrow(start, end, num(weight), colour, standoff=NODE / 2 + 3)


def _node(place: Floats, name: str, output: float, detail: str = "") -> charts.Mark:
    fill, ink = (charts.BLUE, "white") if output else ("white", charts.INK)
    return charts.Dots(
        place[:1],
        place[1:],
        colour=fill,
        size=NODE,
        opacity=1,
        edge_width=2,
        edge_colour=charts.BLUE,
        labels=[f"{name} = {output:g}{detail}"],
        label_colour=ink,
        tips=(),
    )


def _activations() -> list[Block]:
    x, probes = np.linspace(-3, 3, 301), np.array([-2, 0.5, 2])
    plots = [
        charts.Chart(
            name,
            [
                charts.Polyline(x, g(x)),
                charts.Polyline(x, g.derivative(x), "", charts.ORANGE, dash="dot"),
            ],
            charts.ChartAxis(zero_line=True),
            charts.ChartAxis(range=[-1.7, 2.2], zero_line=True),
            height=210,
        )
        for name, g in ACTIVATIONS.items()
    ]
    header = ["activation", *(f"{f}({num(at)})" for f in ("g", "g′") for at in probes)]
    rows = [
        [name, *(num(value, 3) for value in np.r_[g(probes), g.derivative(probes)])]
        for name, g in ACTIVATIONS.items()
    ]
    return [
        Heading("Nine activations"),
        Prose(
            "To learn weights rather than set them, we must know how the output responds to a "
            "small change in the sum: the derivative g′. The step's is 0 wherever it exists, "
            "which points nowhere, so networks that learn use one of the other eight. Below, g is "
            "solid and g′ is dotted."
        ),
        Row(plots),
        TableBlock(header, rows, "<" + ">" * 6),
    ]

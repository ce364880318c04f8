"""A model's expression as an ONNX graph in float64, from the table's columns to predictions."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np

from glassfit import __version__
from glassfit.core.arrays import Array
from glassfit.core.diagnostics import GlassfitError, require
from glassfit.core.remedies import option
from glassfit.model.expressions.tree import Expr, step
from glassfit.model.table_model import TableModel
from glassfit.model.tasks.classification import Classification
from glassfit.present.export import patterns
from glassfit.present.export.columns import measured, missing_values
from glassfit.tables import percents
from glassfit.tables.table import Column

# onnx's defaults are newer than onnxruntime accepts.
OPSETS = {"": 21, "ai.onnx.ml": 4}
IR_VERSION = 10
_INPUTS = {
    "number": (float, "a number"),
    "date": (float, "seconds since 1970"),
    "category": (object, "a level"),
    "text": (object, "text"),
}
_OPERATORS = {
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "less": "Less"},
    **{"minimum": "Min", "maximum": "Max"},
}
_FUNCTIONS = {
    **{"exp": "Exp", "log": "Log", "sin": "Sin", "tanh": "Tanh", "floor": "Floor"},
    **{"isnan": "IsNaN", "case": "Where", "softmax": "Softmax"},
}


def described(column: Column) -> tuple[type, str]:
    """An input's type, and what it holds."""
    dtype, holds = _INPUTS[column.kind]
    blank = "NaN" if dtype is float else "empty"
    return dtype, f"{holds} {measured(column)}".strip() + f"; {blank} where missing"


def to_onnx(fitted: TableModel) -> bytes:
    model, task, features = fitted.model, fitted.task, fitted.schema.features
    graph = _Graph({column.name: column for column in features}, fitted.report.chosen.name)
    inputs = [graph.declared(c.name, 1, *described(c)) for c in features]
    for column in features:
        if column not in fitted.needed:
            graph.default(column)
    rows = graph.op("Shape", fitted.needed[0].name)  # for a model that reads no column
    predicted = step("predicted", model.prediction(step("scores", model.scores)))
    results = {
        name: graph.op("Expand", graph.of(x), rows) for name, x in task.results(predicted).items()
    }
    if isinstance(task, Classification):
        labels, result = task.labels().to_numpy(), results["prediction"]
        answer = graph.op("Gather", labels, graph.op("ArgMax", result, axis=1))
        outputs = [
            graph.output("prediction", answer, 1, labels.dtype),
            graph.output("probabilities", result, len(labels), float),
        ]
    else:
        outputs = [graph.output(name, result, 1, float) for name, result in results.items()]
    levels = {column.name: column.levels for column in features if column.levels}
    about = {"target": task.target, "classes": task.classes, "categories": levels}
    if task.positive is not None:
        about["positive"] = task.classes[task.positive]
    if task.legend:
        about["outputs"] = task.legend
    if fitted.edits:
        about["edits"] = [edit.logged for edit in fitted.edits]
    if fitted.doubts:
        about["beware"] = [doubt.message for doubt in fitted.doubts]
    return graph.serialized(inputs, outputs, {k: json.dumps(value) for k, value in about.items()})


@dataclass
class _Graph:
    columns: dict[str, Column]  # the inputs, whose names no other value may take
    family: str
    onnx: Any = field(default_factory=lambda: require("onnx", "onnx"))
    nodes: list[Any] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)
    steps: dict[bytes, str] = field(default_factory=dict)
    cells: dict[str, str] = field(default_factory=dict)  # each column, as it has been read

    def of(self, node: Expr) -> str:
        """Print an expression, and give the name of its value."""
        if node.op == "step":
            if (key := node.args[0].key) not in self.steps:
                self.steps[key] = self.of(node.args[0])
            return self.steps[key]
        operands = [self.of(operand) for operand in node.args]
        if node.op in _OPERATORS:
            return reduce(lambda a, b: self.op(_OPERATORS[node.op], a, b), operands)
        if node.op in _FUNCTIONS:
            return self.op(_FUNCTIONS[node.op], *operands)
        return str(getattr(self, f"_{node.op}")(node.data, *operands))

    def _constant(self, value: Array) -> str:
        name = self._free(f"constant_{len(self.constants)}")
        self.constants.append(self.onnx.numpy_helper.from_array(value, name))
        return name

    def _number(self, data: Any) -> str:
        return self.op("Concat", *map(self._known, data[0]), axis=1)

    def _date(self, data: Any) -> str:
        return self.op("Div", self._known(data[0][0]), 86400.0)

    def _known(self, name: str) -> str:
        """A number, or a date's whole seconds. An infinity or a code for missing becomes NaN."""
        if name not in self.cells:
            column = self.columns[name]
            x = self.op("Floor", name) if column.kind == "date" else name
            blanks = [self.op("Equal", x, code) for code in missing_values(column)]
            blank = reduce(lambda a, b: self.op("Or", a, b), blanks, self.op("IsInf", x))
            self.cells[name] = self.op("Where", blank, np.nan, self._in_percent(column, x))
        return self.cells[name]

    def _in_percent(self, column: Column, x: str) -> str:
        """A small number is a fraction where `predict` takes it for one."""
        if not (bound := percents.fractions_below(column)):
            return x
        steps = self.op("Floor", self.op("Add", self.op("Mul", x, percents.STEPS), 0.5))
        scaled = self.op("Div", steps, percents.STEPS / 100)
        return self.op("Where", self.op("Less", self.op("Abs", x), bound), scaled, x)

    def _category(self, data: Any) -> str:
        (name,), levels = data
        column = replace(self.columns[name], levels=self.columns[name].levels or levels)
        order = [*dict.fromkeys([*column.levels, *levels]), None]
        if (read := f"{name} among {order}") not in self.cells:
            self.cells[read] = self._place(column, order)
        own = {level: float(place) for place, level in enumerate([*levels, None])}
        places = [own.get(level, len(own)) for level in order]
        return self.op("Gather", np.array([*places, len(own)], float), self.cells[read])

    def _place(self, column: Column, order: Sequence[str | None]) -> str:
        """Return a cell's place in `order`, or one past it. Only odd spellings meet patterns."""
        places = {level: place for place, level in enumerate(order)}
        spelled = {"keys_strings": [*order[:-1], ""], "values_int64s": list(places.values())}
        exact = self.op("LabelEncoder", column.name, domain="ai.onnx.ml", **spelled)  # or else -1
        odd = self.op("Transpose", self.op("NonZero", self.op("Less", exact, 0)))
        texts = self.op("Gather", column.name, self.op("Gather", odd, 0, axis=1))
        found = self.op("Expand", len(order), self.op("Shape", texts))
        for among in reversed(patterns.of_levels(column)):
            first = self._matching(texts, list(among))
            meant = self.op("Gather", np.array([*map(places.get, among.values()), -1]), first)
            found = self.op("Where", self.op("Less", meant, 0), found, meant)
        return self.op("ScatterND", exact, odd, self.op("Reshape", found, [-1]))

    def _matching(self, texts: str, sought: Sequence[str]) -> str:
        """The place of the one pattern that each text matches, or else their count.

        They stand in a square, so that a text is tried against each row and each column of it.
        """
        side = math.isqrt(len(sought) - 1) + 1
        rows = [sought[start : start + side] for start in range(0, len(sought), side)]
        row, column = (
            self._held(texts, [*map(patterns.any_of, groups), "(?s).*"])
            for groups in (rows, [sought[start::side] for start in range(side)])
        )
        row, column = (self.op("ArgMax", held, axis=1) for held in (row, column))
        return self.op("Min", self.op("Add", self.op("Mul", row, side), column), len(sought))

    def _held(self, texts: str, sought: Sequence[str]) -> str:
        found = [self.op("RegexFullMatch", texts, pattern=pattern) for pattern in sought]
        return self.op("Where", self.op("Concat", *found, axis=1), 1.0, 0.0)

    def _phrases(self, data: Any) -> str:
        (name,), separator, sought, weights = data
        edge = np.array(separator or " ", dtype=object)
        text = self.op("StringConcat", self.op("StringConcat", edge, name), edge)
        held = self._held(text, patterns.of_phrases(separator, sought))
        if self.columns[name].missing:
            blank = self.op("RegexFullMatch", name, pattern=patterns.of_blanks(self.columns[name]))
            held = self.op("Where", blank, 0.0, held)
        return self.op("MatMul", held, weights)

    def _cos(self, _: None, x: str) -> str:
        return self.op("Sin", self.op("Add", x, np.pi / 2))  # onnxruntime's Cos is float32 only

    def _piece(self, knots: Array, x: str) -> str:
        """Among every sixteenth knot first, if they are many, so that a row meets only a few."""
        inner = np.append(knots[1:-1], np.full(16 - (len(knots) - 2) % 16, np.inf))
        if len(inner) == 16:
            return self._passed(x, inner[: len(knots) - 1])
        run = self._piece(np.append(knots[:-1:16], np.inf), x)
        near = self._lookup(inner.reshape(-1, 16), run)
        return self.op("Add", self.op("Mul", run, 16.0), self._passed(x, near))

    def _passed(self, x: str, knots: Array | str) -> str:
        return self.op("ReduceSum", self.op("Where", self.op("Less", x, knots), 0.0, 1.0), [1])

    def _lookup(self, table: Array, place: str) -> str:
        whole = self.op("Cast", place, to=self.onnx.TensorProto.INT64)
        return self.op("Gather", table, self.op("Reshape", whole, [-1]))

    def _beside(self, _: None, *parts: str) -> str:
        return self.op("Concat", *parts, axis=1)

    def _pick(self, places: Array, values: str) -> str:
        return self.op("Gather", values, places, axis=-1)

    def _dot(self, matrix: Array, values: str) -> str:
        return self.op("MatMul", values, matrix)

    def _argmax(self, _: None, scores: str) -> str:
        return self.op("ArgMax", scores, axis=1)

    def _opaque(self, *_: Any) -> str:
        raise GlassfitError(
            f'A "{self.family}" model cannot be exported. Fit again with other {option.models}.'
        )

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        """Operands other than names become constants."""
        names = [x if isinstance(x, str) else self._constant(np.asarray(x)) for x in operands]
        result = self._free(f"{kind}_{len(self.nodes)}")
        self.nodes.append(self.onnx.helper.make_node(kind, names, [result], **attributes))
        return result

    def output(self, name: str, value: str, width: int, dtype: Any) -> Any:
        self.nodes.append(self.onnx.helper.make_node("Identity", [value], [self._free(name)]))
        return self.declared(self._free(name), width, dtype)

    def declared(self, name: str, width: int, dtype: Any, description: str = "") -> Any:
        element = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.onnx.helper.make_tensor_value_info(name, element, ["rows", width], description)

    def default(self, column: Column) -> None:
        """Give an input a value of its own, so that a caller may leave it out."""
        blank = np.array([[np.nan]]) if described(column)[0] is float else np.array([[""]], object)
        self.constants.append(self.onnx.numpy_helper.from_array(blank, column.name))

    def serialized(self, inputs: list[Any], outputs: list[Any], metadata: dict[str, str]) -> bytes:
        helper = self.onnx.helper
        model = helper.make_model(
            helper.make_graph(self.nodes, "glassfit", inputs, outputs, self.constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            ir_version=IR_VERSION,
            producer_name="glassfit",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        self.onnx.checker.check_model(model, full_check=True)
        return bytes(model.SerializeToString())

    def _free(self, name: str) -> str:
        while name in self.columns:
            name = f"model_{name}"
        return name

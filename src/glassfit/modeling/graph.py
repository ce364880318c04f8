"""Write an ONNX graph as ordinary arithmetic on `Tensor`s."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glassfit import __version__
from glassfit.diagnostics import require

# onnx's defaults are newer than onnxruntime accepts.
OPSETS = {"": 21, "ai.onnx.ml": 4}
IR_VERSION = 10


@dataclass(frozen=True)
class Tensor:
    graph: "Graph"
    name: str

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Tensor":
        return self.graph.op(kind, self, *others, **attributes)

    def columns(self, chosen: Any) -> "Tensor":
        return self.op("Gather", np.asarray(chosen, dtype=np.int64), axis=1)

    def clip(self, low: Any, high: Any) -> "Tensor":
        return self.op("Max", low).op("Min", high)

    def __add__(self, other: Any) -> "Tensor":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.op("Div", other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self.op("MatMul", other)


@dataclass
class Graph:
    reserved: list[str]  # the names of the inputs, which no other value may take
    onnx: Any = field(default_factory=lambda: require("onnx", "onnx"))
    nodes: list[Any] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)
    inputs: list[Any] = field(default_factory=list)
    outputs: list[Any] = field(default_factory=list)

    def input(self, name: str, dtype: type, description: str) -> Tensor:
        self.inputs.append(self._value(name, dtype, ["rows", 1], description))
        return Tensor(self, name)

    def output(self, name: str, value: Tensor, dtype: type, shape: list[Any]) -> None:
        name = self._free(name)
        self.nodes.append(self.onnx.helper.make_node("Identity", [value.name], [name]))
        self.outputs.append(self._value(name, dtype, shape))

    def op(self, kind: str, *arguments: Any, **attributes: Any) -> Tensor:
        """Arguments other than Tensors become constants: float64, unless arrays of a type."""
        names = [a.name if isinstance(a, Tensor) else self._constant(a) for a in arguments]
        result = self._free(f"{kind}_{len(self.nodes)}")
        self.nodes.append(self.onnx.helper.make_node(kind, names, [result], **attributes))
        return Tensor(self, result)

    def beside(self, tensors: list[Tensor]) -> Tensor:
        return self.op("Concat", *tensors, axis=1)

    def serialized(self, metadata: dict[str, str]) -> bytes:
        helper = self.onnx.helper
        model = helper.make_model(
            helper.make_graph(self.nodes, "glassfit", self.inputs, self.outputs, self.constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            ir_version=IR_VERSION,
            producer_name="glassfit",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        self.onnx.checker.check_model(model, full_check=True)
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        exact = isinstance(value, np.ndarray) and value.dtype.kind in "ibO"
        array = value if exact else np.asarray(value, dtype=np.float64)
        name = self._free(f"constant_{len(self.constants)}")
        self.constants.append(self.onnx.numpy_helper.from_array(array, name))
        return name

    def _value(self, name: str, dtype: type, shape: list[Any], description: str = "") -> Any:
        helper = self.onnx.helper
        element = helper.np_dtype_to_tensor_dtype(np.dtype(object if dtype is str else dtype))
        return helper.make_tensor_value_info(name, element, shape, description)

    def _free(self, name: str) -> str:
        while name in self.reserved:
            name = f"model_{name}"
        return name

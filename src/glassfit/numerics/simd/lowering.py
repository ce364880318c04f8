"""How Numba holds a tile: as an array of LLVM vectors, which LLVM maps to any CPU's registers."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

F = TypeVar("F", bound=Callable[..., Any])

FEATURES = (get_host_cpu_features() if config.CPU_NAME is None else config.CPU_FEATURES) or ""
VECTOR_BYTES = 64 if "+avx512bw" in FEATURES else 32  # on ARM, a pair of its 32 registers
INT32 = ir.IntType(32)


class Tile(types.Type):
    """So many rows, of `count` vectors each."""

    def __init__(self, dtype: Any, rows: int, count: int) -> None:
        self.dtype, self.rows, self.count = dtype, rows, count
        self.lanes = 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Tile({dtype}, {rows}, {count})")


@register_model(Tile)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, tile: Tile) -> None:
        vector = ir.VectorType(manager.lookup(tile.dtype).get_value_type(), tile.lanes)
        super().__init__(manager, tile, ir.ArrayType(vector, tile.rows * tile.count))


class Value(NamedTuple):
    type: Any
    ir: Any


class Emitter:
    """Writes the instructions of one operation, whose result has the type `result`."""

    def __init__(self, context: Any, builder: Any, result: Any) -> None:
        self.context, self.builder, self.result = context, builder, result

    @property
    def vector(self) -> Any:
        return self.context.get_value_type(self.result).element

    def tile(self, vector_at: Callable[[int, int], Any]) -> Any:
        places = ((i, j) for i in range(self.result.rows) for j in range(self.result.count))
        return cgutils.pack_array(self.builder, [vector_at(i, j) for i, j in places])

    def part(self, value: Value, i: int, j: int) -> Any:
        """Vector j of row i. A number, a lone row and a lone vector stand for all."""
        if not isinstance(tile := value.type, Tile):
            return self.splat(self.context.cast(self.builder, value.ir, tile, self.result.dtype))
        return self.builder.extract_value(value.ir, i % tile.rows * tile.count + j % tile.count)

    def splat(self, number: Any) -> Any:
        vector = ir.VectorType(number.type, self.result.lanes)
        first = self.builder.insert_element(vector(ir.Undefined), number, INT32(0))
        return self.shuffle(first, [0] * vector.count)

    def shuffle(self, vector: Any, lanes: Any) -> Any:
        return self.builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(lanes))(lanes))

    def index(self, value: Value) -> Any:
        return self.context.cast(self.builder, value.ir, value.type, types.intp)

    def pointer(self, array: Value, at: Value, starts: Value | None = None, i: int = 0) -> Any:
        """To cell `at + starts[i]`, counted through the whole array."""
        data = self.context.make_array(array.type)(self.context, self.builder, array.ir).data
        if starts is not None:
            start = Value(starts.type[i], self.builder.extract_value(starts.ir, i))
            data = self.builder.gep(data, [self.index(start)])
        return self.builder.gep(data, [self.index(at)])

    def vector_pointer(self, pointer: Any, vector: Any, j: int = 0) -> Any:
        return self.builder.gep(self.builder.bitcast(pointer, vector.as_pointer()), [INT32(j)])

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        """One of LLVM's intrinsics, with the vector type written in for `{}`."""
        if isinstance(result, ir.VectorType):
            name = name.format(f"v{result.count}{result.element.intrinsic_name}")
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, arguments)


def lowered(
    result: Callable[..., Any], write: Callable[..., Any], *matches: tuple[Any, ...]
) -> Callable[[F], F]:
    """Compile calls of a function as `write(code, *values)`, which gives a `result(*types)`."""

    def register(function: F) -> F:
        class Template(AbstractTemplate):
            key, prefer_literal = function, True

            def generic(self, arguments: Any, _: Any) -> Any:
                return (kind := result(*arguments)) and kind(*arguments)

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            code = Emitter(context, builder, signature.return_type)
            return write(code, *map(Value, signature.args, arguments))

        infer_global(function, types.Function(Template))
        for match in matches or [(types.VarArg(types.Any),)]:
            lower_builtin(function, *match)(lower)
        return function

    return register


def broadcast(*operands: Any) -> Tile | None:
    """The type of arithmetic on tiles and numbers."""
    if not (tiles := [operand for operand in operands if isinstance(operand, Tile)]):
        return None
    return Tile(tiles[0].dtype, max(t.rows for t in tiles), max(t.count for t in tiles))


def each_vector(instruction: Callable[..., Any]) -> Callable[..., Any]:
    def write(code: Emitter, *values: Value) -> Any:
        return code.tile(lambda i, j: instruction(code, *(code.part(v, i, j) for v in values)))

    return write

"""Tiles: matrices small enough to live in registers, for loops that Numba vectorises badly.

A tile has a few rows, of a few vectors each, and +, −, × and / broadcast as in NumPy. Each function's
body says in NumPy what it means, and runs under NUMBA_DISABLE_JIT; a kernel gets the instructions
written above it. Arrays are C-ordered, `at` counts cells through the whole array, `starts` is a
tuple with an offset for each row, and `count` is a constant. Nothing checks bounds.
"""

import operator
from functools import reduce
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from glassfit.numerics.arrays import Array
from glassfit.numerics.doubles import Doubles
from glassfit.numerics.jit import kernel
from glassfit.numerics.simd.lowering import (
    INT32,
    VECTOR_BYTES,
    Code,
    Tile,
    Value,
    broadcast,
    each_vector,
    lowered,
)

DOUBLES, SINGLES = VECTOR_BYTES // 8, VECTOR_BYTES // 4  # in a vector
Starts = tuple[int, ...]

# For a function of tiles, which a call would move out of their registers.
inlined = kernel(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)

_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
for _operator, _name in _ARITHMETIC.items():
    _write = each_vector(lambda code, a, b, name=_name: getattr(code.builder, name)(a, b))
    _operands = (Tile, Tile), (Tile, types.Number), (types.Number, Tile)
    lowered(broadcast, _write, *_operands)(getattr(operator, _operator))


def aligned(shape: tuple[int, ...], dtype: Any = np.float64, make: Any = np.zeros) -> Array:
    """An array that begins a cache line: a vector that straddles two is twice as slow to load."""
    size = prod(shape) * np.dtype(dtype).itemsize
    room: Array = make(size + 64, np.uint8)
    first = -room.__array_interface__["data"][0] % 64
    return room[first : first + size].view(dtype).reshape(shape)


def _lanes(array: Array) -> int:
    return VECTOR_BYTES // array.itemsize


def _shaped(array: Any, count: Any, starts: Any = (0,)) -> Tile | None:
    known = isinstance(count, types.IntegerLiteral)
    return Tile(array.dtype, len(starts), count.literal_value) if known else None


@lowered(_shaped, lambda code, *_: code.tile(lambda i, j: code.vector(None)))
def zeros(like: Array, count: int, starts: Starts = (0,)) -> Any:
    return np.zeros((len(starts), count * _lanes(like)), like.dtype)


def _load(code: Code, array: Value, at: Value, _: Value, starts: Value | None = None) -> Any:
    def vector_at(i: int, j: int) -> Any:
        pointer = code.vector_pointer(code.pointer(array, at, starts, i), code.vector, j)
        return code.builder.load(pointer, align=1)

    return code.tile(vector_at)


@lowered(lambda array, at, *shape: _shaped(array, *shape), _load)
def load(array: Array, at: int, count: int, starts: Starts = (0,)) -> Any:
    return array.ravel()[np.add.outer(starts, at + np.arange(count * _lanes(array)))]


def _store(code: Code, array: Value, at: Value, tile: Value, starts: Value | None = None) -> Any:
    for i, j in np.ndindex(tile.type.rows, tile.type.count):
        vector, pointer = code.part(tile, i, j), code.pointer(array, at, starts, i)
        code.builder.store(vector, code.vector_pointer(pointer, vector.type, j), align=1)
    return code.context.get_dummy_value()


@lowered(lambda *_: types.none, _store)
def store(array: Array, at: int, tile: Any, starts: Starts = (0,)) -> None:
    array.ravel()[np.add.outer(starts, at + np.arange(tile.shape[1]))] = tile


def _load_some(code: Code, array: Value, at: Value, n: Value, starts: Value | None = None) -> Any:
    builder, lanes, size = code.builder, code.result.lanes, code.index(n)
    tile = cgutils.alloca_once(builder, code.context.get_value_type(code.result))

    def masked(i: int, j: int) -> Any:
        places = ir.VectorType(size.type, lanes)(list(range(lanes)))
        mask = builder.icmp_signed("<", places, code.splat(size))
        pointer = code.vector_pointer(code.pointer(array, at, starts, i), code.vector)
        given = pointer, INT32(1), mask, code.vector(None)
        return code.call("masked.load.{}.p0", code.vector, *given)

    with builder.if_else(builder.icmp_signed(">=", size, size.type(lanes)), True) as (whole, short):
        with whole:
            builder.store(_load(code, array, at, n, starts), tile)
        with short:
            builder.store(code.tile(masked), tile)
    return builder.load(tile)


@lowered(lambda array, at, n, starts=(0,): Tile(array.dtype, len(starts), 1), _load_some)
def load_some(array: Array, at: int, n: int, starts: Starts = (0,)) -> Any:
    """One vector for each row, with zeros after the first n cells."""
    cells = array.ravel()[np.add.outer(starts, at + np.arange(min(n, _lanes(array)), dtype=int))]
    return np.pad(cells, [(0, 0), (0, _lanes(array) - cells.shape[1])])


def _gather(code: Code, array: Value, at: Value, step: Value, n: Value) -> Any:
    builder, vector, size = code.builder, code.vector(ir.Undefined), code.index(n)
    for lane in range(code.result.lanes):
        inside = builder.icmp_signed("<", size.type(lane), size)
        offset = builder.mul(builder.select(inside, size.type(lane), size.type(0)), code.index(step))
        cell = builder.load(builder.gep(code.pointer(array, at), [offset]))
        vector = builder.insert_element(vector, cell, INT32(lane))
    return code.tile(lambda i, j: vector)


@lowered(lambda array, *_: Tile(array.dtype, 1, 1), _gather)
def gather(array: Array, at: int, step: int, n: int) -> Any:
    """One vector of cells that lie `step` apart. After n of them it repeats the first."""
    lanes = np.arange(_lanes(array))
    return array.ravel()[at + step * lanes * (lanes < n)][None]


def _column(code: Code, array: Value, at: Value, starts: Value) -> Any:
    return code.tile(lambda i, j: code.splat(code.builder.load(code.pointer(array, at, starts, i))))


@lowered(lambda array, at, starts: Tile(array.dtype, len(starts), 1), _column)
def column(array: Array, at: int, starts: Starts) -> Any:
    """One cell for each row, to be broadcast along it."""
    return array.ravel()[np.add(starts, at), None]


def _prefetch(code: Code, array: Value, at: Value) -> Any:
    pointer = code.builder.bitcast(code.pointer(array, at), ir.IntType(8).as_pointer())
    code.call("prefetch.p0", ir.VoidType(), pointer, INT32(0), INT32(2), INT32(1))
    return code.context.get_dummy_value()


@lowered(lambda *_: types.none, _prefetch)
def prefetch(array: Array, at: int) -> None:
    """Start to fetch a cell from memory. One past the array's end does no harm."""


def _multiply_add(code: Code, a: Any, b: Any, c: Any) -> Any:
    if code.result.dtype != types.int32:
        return code.call("fmuladd.{}", c.type, a, b, c)
    builder, n = code.builder, 2 * code.result.lanes
    halves, wide = ir.VectorType(ir.IntType(16), n), ir.VectorType(INT32, n)
    products = builder.mul(*(builder.sext(builder.bitcast(x, halves), wide) for x in (a, b)))
    even, odd = (code.shuffle(products, list(range(first, n, 2))) for first in (0, 1))
    return builder.add(c, builder.add(even, odd))


@lowered(broadcast, each_vector(_multiply_add))
def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """a·b + c. An int32 holds a pair of int16, and the product of two is that of the pairs."""
    if c.dtype != np.int32:
        return a * b + c
    pairs = (x[..., None].view(np.int16).astype(np.int32) for x in (a, b))
    return np.vecdot(*pairs) + c


def _fma(code: Code, *values: Value) -> Any:
    if not isinstance(code.result, Tile):
        return code.builder.fma(*(value.ir for value in values))
    return each_vector(lambda _, *abc: code.call("fma.{}", code.vector, *abc))(code, *values)


@lowered(lambda *operands: broadcast(*operands) or types.float64, _fma)
def fma(a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded only once: of tiles, or of three float64."""
    return (Doubles.of(a) * b + c).hi


def _as_singles(code: Code, vector: Any) -> Any:
    return vector if vector.type == code.vector else code.builder.sitofp(vector, code.vector)


@lowered(lambda tile: Tile(types.float32, tile.rows, tile.count), each_vector(_as_singles))
def as_singles(tile: Any) -> Any:
    return tile.astype(np.float32)


def _store_sums(code: Code, array: Value, at: Value, tile: Value) -> Any:
    for i in range(tile.type.rows):
        vector = code.part(tile, i, 0)
        while (n := vector.type.count) > 1:
            halves = (code.shuffle(vector, list(range(k, k + n // 2))) for k in (0, n // 2))
            vector = code.builder.fadd(*halves)
        cell = code.builder.gep(code.pointer(array, at), [INT32(i)])
        code.builder.store(code.builder.extract_element(vector, INT32(0)), cell)
    return code.context.get_dummy_value()


@lowered(lambda *_: types.none, _store_sums)
def store_sums(array: Array, at: int, tile: Any) -> None:
    """Of rows of one vector each."""
    array.ravel()[at : at + len(tile)] = tile.sum(axis=1)


def _if_negative(code: Code, test: Any, then: Any, otherwise: Any) -> Any:
    return code.builder.select(code.builder.fcmp_ordered("<", test, test.type(None)), then, otherwise)


@lowered(broadcast, each_vector(_if_negative))
def if_negative(test: Any, then: Any, otherwise: Any) -> Any:
    return np.where(test < 0, then, otherwise)


def _two_to_the(code: Code, k: Any) -> Any:
    word, builder = ir.IntType(64), code.builder
    biased = builder.fadd(k, code.splat(ir.DoubleType()(2.0**52 + 1023)))  # into the lowest bits
    bits = builder.bitcast(biased, ir.VectorType(word, code.result.lanes))
    return builder.bitcast(builder.shl(bits, code.splat(word(52))), code.vector)


@lowered(broadcast, each_vector(_two_to_the))
def two_to_the(k: Any) -> Any:
    """For whole float64 from −1022 to 1023."""
    return np.exp2(k)


def _at_most(code: Code, a: Value, b: Value) -> Any:
    builder, word, lanes = code.builder, ir.IntType(64), a.type.lanes

    def lesser(x: Any, y: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", x, y), x, y)

    def bits(j: int) -> Any:
        least = reduce(lesser, (code.part(a, i, j) for i in range(a.type.rows)))
        some = builder.fcmp_ordered("<=", least, code.part(b, 0, j))
        mask = builder.zext(builder.bitcast(some, ir.IntType(lanes)), word)
        return builder.shl(mask, word(j * lanes))

    return reduce(builder.or_, map(bits, range(a.type.count)))


@lowered(lambda a, b: types.int64, _at_most)
def at_most(a: Any, b: Any) -> int:
    """A bit for each column, set if any row of a, which has no NaN, is at most the row b."""
    return sum(1 << int(j) for j in np.flatnonzero((a <= b).any(axis=0)))


def _nonzero(code: Code, tile: Value) -> Any:
    vector = code.part(tile, 0, 0)
    some = code.builder.fcmp_unordered("!=", vector, vector.type(None))
    return code.builder.zext(code.builder.bitcast(some, ir.IntType(tile.type.lanes)), ir.IntType(64))


@lowered(lambda tile: types.int64, _nonzero)
def nonzero(vector: Any) -> int:
    """A bit for each lane."""
    return sum(1 << int(j) for j in np.flatnonzero(vector))

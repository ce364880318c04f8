"""Tiles: matrices small enough to live in registers, for loops that Numba vectorises badly.

A tile has a few rows, of a few vectors each. This file moves tiles to and from arrays, and
`arithmetic.py` computes with them. Each function's body says in NumPy what it means, and runs under
NUMBA_DISABLE_JIT; a kernel gets the instructions that are written above it.

Arrays are C-ordered, `at` counts cells through the whole array, `starts` is a tuple with an offset
for each row, and `count` is a constant. A kernel checks no bounds.
"""

from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from glassfit.core.arrays import Array
from glassfit.numerics.jit import kernel
from glassfit.numerics.simd.lowering import (
    INT32,
    VECTOR_BYTES,
    Emitter,
    Tile,
    Value,
    lowered,
)

DOUBLES, SINGLES = VECTOR_BYTES // 8, VECTOR_BYTES // 4  # in a vector
Starts = tuple[int, ...]

# For a function of tiles, which a call would move out of their registers.
inlined = kernel(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def aligned(shape: tuple[int, ...], dtype: Any = np.float64, make: Any = np.zeros) -> Array:
    """An array that begins a cache line: a vector that straddles two is twice as slow to load."""
    size = prod(shape) * np.dtype(dtype).itemsize
    room: Array = make(size + 64, np.uint8)
    first = -room.__array_interface__["data"][0] % 64
    return np.ndarray(shape, dtype, room, first)


def _lanes(array: Array) -> int:
    return VECTOR_BYTES // array.itemsize


def _shaped(array: Any, count: Any, starts: Any = (0,)) -> Tile | None:
    known = isinstance(count, types.IntegerLiteral)
    return Tile(array.dtype, len(starts), count.literal_value) if known else None


@lowered(_shaped, lambda code, *_: code.tile(lambda i, j: code.vector(None)))
def zeros(like: Array, count: int, starts: Starts = (0,)) -> Any:
    return np.zeros((len(starts), count * _lanes(like)), like.dtype)


def _load(code: Emitter, array: Value, at: Value, _: Value, starts: Value | None = None) -> Any:
    def vector_at(i: int, j: int) -> Any:
        pointer = code.vector_pointer(code.pointer(array, at, starts, i), code.vector, j)
        return code.builder.load(pointer, align=1)

    return code.tile(vector_at)


@lowered(lambda array, at, *shape: _shaped(array, *shape), _load)
def load(array: Array, at: int, count: int, starts: Starts = (0,)) -> Any:
    return array.ravel()[np.add.outer(starts, at + np.arange(count * _lanes(array)))]


def _store(code: Emitter, array: Value, at: Value, tile: Value, starts: Value | None = None) -> Any:
    for i, j in np.ndindex(tile.type.rows, tile.type.count):
        vector, pointer = code.part(tile, i, j), code.pointer(array, at, starts, i)
        if array.type.dtype != tile.type.dtype:  # float64 into float32
            vector = code.builder.fptrunc(vector, ir.VectorType(ir.FloatType(), tile.type.lanes))
        code.builder.store(vector, code.vector_pointer(pointer, vector.type, j), align=1)
    return code.context.get_dummy_value()


@lowered(lambda *_: types.none, _store)
def store(array: Array, at: int, tile: Any, starts: Starts = (0,)) -> None:
    array.ravel()[np.add.outer(starts, at + np.arange(tile.shape[1]))] = tile


def _load_some(
    code: Emitter, array: Value, at: Value, n: Value, starts: Value | None = None
) -> Any:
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


def _gather(code: Emitter, array: Value, at: Value, step: Value, n: Value) -> Any:
    builder, vector, size = code.builder, code.vector(ir.Undefined), code.index(n)
    for lane in range(code.result.lanes):
        inside = builder.icmp_signed("<", size.type(lane), size)
        offset = builder.mul(
            builder.select(inside, size.type(lane), size.type(0)), code.index(step)
        )
        cell = builder.load(builder.gep(code.pointer(array, at), [offset]))
        vector = builder.insert_element(vector, cell, INT32(lane))
    return code.tile(lambda i, j: vector)


@lowered(lambda array, *_: Tile(array.dtype, 1, 1), _gather)
def gather(array: Array, at: int, step: int, n: int) -> Any:
    """One vector of cells that lie `step` apart. After n of them it repeats the first."""
    lanes = np.arange(_lanes(array))
    return array.ravel()[at + step * lanes * (lanes < n)][None]


def _column(code: Emitter, array: Value, at: Value, starts: Value) -> Any:
    return code.tile(lambda i, j: code.splat(code.builder.load(code.pointer(array, at, starts, i))))


@lowered(lambda array, at, starts: Tile(array.dtype, len(starts), 1), _column)
def column(array: Array, at: int, starts: Starts) -> Any:
    """One cell for each row, to be broadcast along it."""
    return array.ravel()[np.add(starts, at), None]


def _prefetch(code: Emitter, array: Value, at: Value) -> Any:
    pointer = code.builder.bitcast(code.pointer(array, at), ir.IntType(8).as_pointer())
    code.call("prefetch.p0", ir.VoidType(), pointer, INT32(0), INT32(2), INT32(1))
    return code.context.get_dummy_value()


@lowered(lambda *_: types.none, _prefetch)
def prefetch(array: Array, at: int) -> None:
    """Start to fetch a cell from memory. One past the array's end does no harm."""


def _store_sums(code: Emitter, array: Value, at: Value, tile: Value) -> Any:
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
    """Store the sum of each row of a tile that is one vector wide."""
    array.ravel()[at : at + len(tile)] = tile.sum(axis=1)

"""Arithmetic on the tiles of `tiles.py`. Tiles and numbers broadcast, as in NumPy."""

import operator
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from glassfit.numerics.doubles import Doubles
from glassfit.numerics.simd.lowering import (
    INT32,
    Emitter,
    Tile,
    Value,
    broadcast,
    each_vector,
    lowered,
)

_ARITHMETIC = {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}
for _operator, _name in _ARITHMETIC.items():
    _write = each_vector(lambda code, a, b, name=_name: getattr(code.builder, name)(a, b))
    _operands = (Tile, Tile), (Tile, types.Number), (types.Number, Tile)
    lowered(broadcast, _write, *_operands)(getattr(operator, _operator))


def _multiply_add(code: Emitter, a: Any, b: Any, c: Any) -> Any:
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
    if np.result_type(c) != np.int32:
        return a * b + c
    pairs = (x[..., None].view(np.int16).astype(np.int32) for x in (a, b))
    return np.vecdot(*pairs) + c


def _fma(code: Emitter, *values: Value) -> Any:
    if not isinstance(code.result, Tile):
        return code.builder.fma(*(value.ir for value in values))
    return each_vector(lambda _, *abc: code.call("fma.{}", code.vector, *abc))(code, *values)


@lowered(lambda *operands: broadcast(*operands) or types.float64, _fma)
def fma(a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded only once: of tiles, or of three float64."""
    return (Doubles.of(a) * b + c).hi


def _as_singles(code: Emitter, vector: Any) -> Any:
    return vector if vector.type == code.vector else code.builder.sitofp(vector, code.vector)


@lowered(lambda tile: Tile(types.float32, tile.rows, tile.count), each_vector(_as_singles))
def as_singles(tile: Any) -> Any:
    return tile.astype(np.float32)


def _if_negative(code: Emitter, test: Any, then: Any, otherwise: Any) -> Any:
    return code.builder.select(
        code.builder.fcmp_ordered("<", test, test.type(None)), then, otherwise
    )


@lowered(broadcast, each_vector(_if_negative))
def if_negative(test: Any, then: Any, otherwise: Any) -> Any:
    return np.where(test < 0, then, otherwise)


def _two_to_the(code: Emitter, k: Any) -> Any:
    word, builder = ir.IntType(64), code.builder
    biased = builder.fadd(k, code.splat(ir.DoubleType()(2.0**52 + 1023)))  # into the lowest bits
    bits = builder.bitcast(biased, ir.VectorType(word, code.result.lanes))
    return builder.bitcast(builder.shl(bits, code.splat(word(52))), code.vector)


@lowered(broadcast, each_vector(_two_to_the))
def two_to_the(k: Any) -> Any:
    """For whole float64 from −1022 to 1023."""
    return np.exp2(k)


def _at_most(code: Emitter, a: Value, b: Value) -> Any:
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


def _nonzero(code: Emitter, tile: Value) -> Any:
    vector = code.part(tile, 0, 0)
    some = code.builder.fcmp_unordered("!=", vector, vector.type(None))
    return code.builder.zext(
        code.builder.bitcast(some, ir.IntType(tile.type.lanes)), ir.IntType(64)
    )


@lowered(lambda tile: types.int64, _nonzero)
def nonzero(vector: Any) -> int:
    """A bit for each lane."""
    return sum(1 << int(j) for j in np.flatnonzero(vector))


@lowered(lambda bits: types.int64, lambda code, bits: code.builder.cttz(bits.ir, ir.IntType(1)(1)))
def lowest_bit(bits: int) -> int:
    """Its position, if there is one."""
    return (bits & -bits).bit_length() - 1

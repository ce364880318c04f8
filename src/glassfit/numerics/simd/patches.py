"""Products with the patches of an image, read where they lie: no patch is ever copied out.

In a padded image, cell k of pixel q's patch is at corners[q] + cells[k]. Each of the patch's rows
is one run of memory. Images are (n, height, width, channels) and float32.
"""

from functools import lru_cache

import numpy as np

from glassfit.core.arrays import Array, Ints, Singles
from glassfit.numerics.jit import kernel
from glassfit.numerics.simd.arithmetic import lowest_bit, multiply_add, nonzero
from glassfit.numerics.simd.tiles import (
    SINGLES,
    aligned,
    column,
    inlined,
    load,
    load_some,
    store,
    zeros,
)

PANEL = 2 * SINGLES  # filters in a tile
RUN = 96  # cells of a patch's row in a tile
RUN_VECTORS = RUN // SINGLES


def convolve(x: Array, weights: Singles, bias: Singles) -> Singles:
    """`weights` is (size, size, channels, filters). Zeros around the image keep its size."""
    size, filters = len(weights), len(bias)
    corners, cells = _layout(x.shape[1:], size)
    matrix = _widened(weights.reshape(1, -1, filters), PANEL)
    y = aligned((len(x), len(corners), matrix.shape[2]), np.float32, np.empty)
    _products(_padded(x, size), corners, cells, matrix, _widened(bias, PANEL), y)
    return np.ascontiguousarray(y[:, :, :filters]).reshape(*x.shape[:3], filters)


def weights_gradient(x: Singles, delta: Singles, size: int) -> Singles:
    """patchesᵀ·δ, in the shape of the weights."""
    corners, cells = _layout(x.shape[1:], size)
    errors = _widened(delta.reshape(len(x), len(corners), -1), PANEL)
    parts = np.empty((len(x), len(cells), errors.shape[2]), np.float32)
    _products(_padded(x, size), cells, corners, errors, np.zeros_like(errors[0, 0]), parts)
    return np.asarray(parts.sum(axis=0)[:, : delta.shape[3]].reshape(size, size, x.shape[3], -1))


def sparse_gradients(x: Singles, weights: Singles, delta: Singles) -> tuple[Singles, Singles]:
    """Return the gradients by the weights and by x. Only the nonzero cells of δ cost time."""
    size, _, channels, filters = weights.shape
    corners, cells = _layout(x.shape[1:], size)
    runs = _widened(weights.reshape(size, -1, filters).mT, RUN)
    images, d_runs = _padded(x, size), aligned(runs.shape, np.float32)
    below, errors = aligned(images.shape, np.float32), delta.reshape(len(x), -1, filters)
    room = max(len(corners), filters) + 1, min(len(corners), filters) + 1
    lists = np.empty((2, room[0] * room[1]), np.int64), np.empty((2, room[0] * room[1]), np.float32)
    counts, rows = np.empty((2, room[0]), np.int64), cells[:: size * channels].copy()
    _sparse(
        images, corners, rows, runs, np.ascontiguousarray(errors), *lists, counts, d_runs, below
    )
    return d_runs[:, :, : size * channels].mT.reshape(weights.shape), _inside(below, x.shape, size)


@lru_cache(maxsize=32)
def _layout(shape: tuple[int, ...], size: int) -> tuple[Ints, Ints]:
    height, width, channels = shape
    line = (width + size - 1) * channels
    corners = np.add.outer(np.arange(height) * line, np.arange(width) * channels)
    return corners.ravel(), np.add.outer(np.arange(size) * line, np.arange(size * channels)).ravel()


def _padded(x: Array, size: int) -> Singles:
    """A flat image in each row, and room after it for a run to overshoot."""
    n, height, width, channels = x.shape
    cells = (height + size - 1) * (width + size - 1) * channels
    images = aligned((n, (cells // RUN + 2) * RUN), np.float32)
    _inside(images, x.shape, size)[:] = x
    return images


def _inside(images: Singles, shape: tuple[int, ...], size: int) -> Singles:
    n, height, width, channels = shape
    whole, half = (height + size - 1, width + size - 1, channels), size // 2
    framed = images[:, : whole[0] * whole[1] * channels].reshape(n, *whole)
    return framed[:, half : half + height, half : half + width]


def _widened(array: Singles, multiple: int) -> Singles:
    """Writable and C-ordered, with zeros to make the last axis a multiple."""
    width = array.shape[-1]
    if not width % multiple and array.flags.carray:
        return array
    wider = aligned((*array.shape[:-1], width + -width % multiple), np.float32)
    wider[..., :width] = array
    return wider


@kernel()
def _products(
    images: Singles, starts: Ints, steps: Ints, B: Singles, bias: Singles, out: Singles
) -> None:
    """out[n, i] = bias + Σₖ images[n, starts[i] + steps[k]]·B[n, k], where one B may serve all."""
    last, width = len(starts) - 1, out.shape[2]
    for n in range(len(images)):
        image, own = n * images.shape[1], n % len(B) * len(steps) * width
        for f in range(0, width, PANEL):
            for i in range(0, len(starts), 6):
                a, b, c = min(i + 1, last), min(i + 2, last), min(i + 3, last)
                d, e = min(i + 4, last), min(i + 5, last)
                rows = starts[i], starts[a], starts[b], starts[c], starts[d], starts[e]
                sums = zeros(B, 2, rows) + load(bias, f, 2)
                for k in range(len(steps)):
                    factors = load(B, own + k * width + f, 2)
                    sums = multiply_add(column(images, image + steps[k], rows), factors, sums)
                places = i * width, a * width, b * width, c * width, d * width, e * width
                store(out, n * len(starts) * width + f, sums, places)


@kernel()
def _sparse(
    images: Singles,
    corners: Ints,
    rows: Ints,
    runs: Singles,
    delta: Singles,
    places: Ints,
    values: Singles,
    counts: Ints,
    d_runs: Singles,
    below: Singles,
) -> None:
    """An image's δ is listed by pixel, in row 0 of `places`, `values` and `counts`, and by filter,
    in row 1. Each entry adds a filter to a patch of `below`, and a patch to a filter of `d_runs`.
    """
    pixels, filters, length = len(corners), delta.shape[2], runs.shape[2]
    for n in range(len(images)):
        _list(delta, n, corners, length, places, values, counts)
        for r in range(len(rows)):
            for j in range(0, length, RUN):
                patch, run = n * images.shape[1] + rows[r] + j, r * filters * length + j
                for q in range(pixels):
                    entries = range(q * filters, q * filters + counts[0, q])
                    _add(below, patch + corners[q], runs, run, places, values, 0, entries)
                for f in range(filters):
                    entries = range(f * (pixels + 1), f * (pixels + 1) + counts[1, f])
                    _add(d_runs, run + f * length, images, patch, places, values, 1, entries)


@inlined
def _list(
    delta: Singles, n: int, corners: Ints, length: int, places: Ints, values: Singles, counts: Ints
) -> None:
    pixels, filters = len(corners), delta.shape[2]
    for f in range(filters):
        counts[1, f] = 0
    for q in range(pixels):
        count = 0
        for first in range(0, filters, 64):
            left = 0
            for f in range(first, min(first + 64, filters), SINGLES):
                some = load_some(delta, (n * pixels + q) * filters + f, filters - f)
                left |= nonzero(some) << (f - first)
            while left:
                f = first + lowest_bit(left)
                left &= left - 1
                at, also = q * filters + count, f * (pixels + 1) + counts[1, f]
                places[0, at], places[1, also] = f * length, corners[q]
                values[0, at] = values[1, also] = delta[n, q, f]
                count, counts[1, f] = count + 1, counts[1, f] + 1
        counts[0, q] = count


@inlined
def _add(
    out: Singles,
    at: int,
    source: Singles,
    start: int,
    places: Ints,
    values: Singles,
    row: int,
    entries: range,
) -> None:
    sums = zeros(out, RUN_VECTORS)
    for e in entries:
        sums = multiply_add(load(source, start + places[row, e], RUN_VECTORS), values[row, e], sums)
    store(out, at, load(out, at, RUN_VECTORS) + sums)

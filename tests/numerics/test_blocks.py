import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from glassfit.numerics.blocks import ArrayRows, Block, StreamRows, add

X = np.random.default_rng(0).normal(size=(1000, 3))
y, w = np.arange(1000), np.linspace(1, 2, 1000)
cuts = st.lists(st.integers(0, 1000), max_size=6).map(sorted)


def streamed(edges):
    def chunks():
        return map(Block, *(np.split(part, edges) for part in (X, y, w)))

    return StreamRows(n_rows=1000, n_features=3, chunks=chunks)


def targets(rows):
    return np.concatenate(rows.reduce(lambda block: [block.y], block_rows=64))


@given(cuts)
def test_each_row_comes_once_in_order_and_knows_its_position(edges):
    for rows in (ArrayRows.of(X, y, w), streamed(edges)):
        blocks = rows.reduce(lambda block: [block], block_rows=64)
        assert all(0 < len(block.X) <= 64 and block.start == block.y[0] for block in blocks)
        assert np.array_equal(np.vstack([block.X for block in blocks]), X)
        assert np.array_equal(np.concatenate([block.w for block in blocks]), w)


@given(cuts, st.integers(1, 200), st.integers(1, 5))
def test_thinning_keeps_the_same_rows_however_they_are_cut(edges, step, again):
    for rows in (ArrayRows.of(X, y, w), streamed(edges)):
        thin = rows.thin(step).thin(again)
        assert np.array_equal(targets(thin), y[::step][::again])
        assert thin.n_rows == len(y[::step][::again])


def test_the_number_of_threads_changes_no_bit(monkeypatch):
    sums = []
    for threads in "137":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        sums.append(ArrayRows.of(X).reduce(lambda block: block.X.T @ block.X, block_rows=7))
    assert all(np.array_equal(total, sums[0]) for total in sums)
    assert sums[0] == pytest.approx(X.T @ X)


@pytest.mark.parametrize("given", [sparse.csr_array(X), np.asfortranarray(X), X.astype("f4")])
def test_a_kernel_gets_dense_c_ordered_doubles(given):
    def plain(block):
        return block.X.dtype == np.float64 and block.X.flags.c_contiguous

    assert ArrayRows.of(given).reduce(plain, operator.and_, block_rows=64)


def test_a_step_may_leave_a_block_without_rows():
    late = ArrayRows.of(X, y).map(lambda block: block.take(block.y >= 900, block.start))
    assert np.array_equal(targets(late), y[900:])
    with pytest.raises(ValueError, match="no rows"):
        targets(late.map(lambda block: block.take(block.y < 0, block.start)))


def test_tuples_merge_item_by_item():
    assert add((1, (2, [3])), (10, (20, [30]))) == (11, (22, [3, 30]))

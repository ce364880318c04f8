"""Kernels that hold their sums in vector registers.

This package is frozen: it leans on the internals of one minor version of Numba, so new loops are
written in plain Numba. Each kernel here stays because it is at least twice as fast as plain NumPy,
BLAS or Numba on most widths of rows.

Importing one of these modules imports Numba, so a caller does that only when its work is
`worth_compiling`. Numba's cache misses changes in `tiles.py`, `arithmetic.py` and `lowering.py`:
after one, delete this folder's `__pycache__`.
"""

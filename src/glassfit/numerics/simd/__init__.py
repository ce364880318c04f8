"""Kernels that hold their sums in vector registers.

Importing one of these modules imports Numba, so a caller does that only when its work is
`worth_compiling`. Numba's cache misses changes in `tiles.py`, `arithmetic.py` and `lowering.py`:
after one, delete this folder's `__pycache__`.
"""

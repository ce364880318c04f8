import numpy as np
import polars as pl
import pytest

from glassfit.selection.problem import Problem


@pytest.fixture
def problem_of():
    """A `Problem` from a target and named columns. Integer targets are class codes."""

    def build(y, *, w=None, groups=None, times=None, seed=0, **columns):
        y = np.asarray(y)
        frame = pl.DataFrame(columns or {"x": np.arange(len(y), dtype=float)})
        n_classes = int(y.max()) + 1 if y.dtype.kind == "i" else 0
        return Problem(frame, y, n_classes, w, groups, times, seed=seed)

    return build

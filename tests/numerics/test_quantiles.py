import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from glassfit.numerics.blocks import Block, StreamRows, cut
from glassfit.numerics.quantiles import extremes, quantiles


@given(st.integers(0, 2**32), st.sampled_from([37, 100, 400]), st.booleans())
def test_agree_with_numpy_however_the_rows_are_cut(seed, chunk, weighted):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=400)
    X = np.column_stack([z, np.exp(20 * z), z.round(), 0 * z, 1e15 + z])
    counts = rng.integers(0, 3, 400) if weighted else np.ones(400, dtype=int)
    data, repeated = Block(X, w=0.1 * counts if weighted else None), X.repeat(counts, axis=0)
    rows = StreamRows(chunks=lambda: cut(data, chunk), n_rows=400, n_features=5)
    ends, levels = extremes(rows, 2), np.array([0.125, 0.5, 0.75])
    found = quantiles(rows, levels, dict(enumerate(ends)))
    for j, column in enumerate(repeated.T):
        distinct = list(np.unique(column))
        assert list(ends[j]) == sorted({*distinct[:2], *distinct[-2:]})
        assert list(found[j]) == list(np.quantile(column, levels, method="inverted_cdf"))

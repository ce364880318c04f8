import polars as pl
import pytest

from glassfit.tables.coding import coded


@pytest.mark.parametrize(
    ("cells", "values", "codes"),
    [
        (["pear", None, "fig", "pear", "lime"], ["fig", "lime", "pear"], [2, -1, 0, 2, 1]),
        ([2.5, -1.0, None, 2.5], [-1.0, 2.5], [1, 0, -1, 1]),
        (pl.Series([None, None], dtype=pl.String), [], [-1, -1]),
    ],
)
def test_each_row_has_its_place_among_the_sorted_values(cells, values, codes):
    found = coded(pl.Series(cells))
    assert (found.values.to_list(), found.codes.tolist()) == (values, codes)

import numpy as np
import polars as pl
import pytest

import glassfit
from glassfit.numerics import processes


def table(rows=400):
    random = np.random.default_rng(0)
    a, b, c = random.lognormal(0, 0.5, (3, rows))
    shop = random.integers(5, size=rows)
    y = a / b * np.exp(shop / 5 + random.normal(0, 0.2, rows))
    columns = {"a": a, "b": b, "c": c, "shop": np.array(list("vwxyz"))[shop], "y": y}
    return pl.DataFrame(columns)


CASES = {
    "amounts": (table(), {}),
    "classes": (
        table().with_columns(y="class " + (pl.col("y").rank("ordinal") // 134).cast(str)),
        {"prefer": "best"},
    ),
    "quantiles": (table(), {"quantiles": [0.1, 0.9]}),
    "event": (table().with_columns(ended=pl.col("c") > 0.7).drop("c"), {"event": "ended"}),
    "nested": (table(60), {"models": ["linear", "additive"]}),
}


@pytest.mark.parametrize("case", CASES)
def test_a_model_is_the_same_to_the_byte_whichever_process_fitted_it(case, request, tmp_path):
    rows, options = CASES[case]
    glassfit.fit(rows, "y", **options).save(tmp_path / "alone.glassfit")
    answers = request.getfixturevalue("worker_answers")
    glassfit.fit(rows, "y", **options).save(tmp_path / "shared.glassfit")
    assert len(answers) > 8
    assert all(answers)
    assert (tmp_path / "shared.glassfit").read_bytes() == (tmp_path / "alone.glassfit").read_bytes()


def test_a_table_that_is_read_in_parts_has_the_memory_to_itself(worker, monkeypatch, tmp_path):
    monkeypatch.setattr("glassfit.tables.parts.LARGE_BYTES", 1000)
    monkeypatch.setattr("glassfit.workflows.fit.workflow.COPIED_CELLS", 0)
    table().write_csv(tmp_path / "large.csv")
    glassfit.fit(tmp_path / "large.csv", "y", models=["linear"])
    assert worker.poll() is not None
    assert not processes._workers

import numpy as np

from glassfit.learners.linear.summary import Summary


def test_the_table_is_aligned_and_names_stay_text():
    summary = Summary(
        title="Model",
        names=("dose", "a\x1bb"),
        estimates=np.array([1.0, -20.0]),
        stderr=np.array([0.5, np.nan]),
        log_odds=True,
        statistics={"rows": 1200, "aic": 3.5},
        notes=("A note.",),
    )
    assert str(summary).splitlines() == [
        "Model",
        "",
        "          estimate  std. error  z  p-value  95% lower  95% upper  odds ratio",
        "dose             1         0.5  2   0.0455   0.020018       1.98       2.718",
        r"'a\x1bb'       -20           -  -        -          -          -   2.061e-09",
        "",
        "rows: 1,200",
        "AIC: 3.5",
        "",
        "A note.",
    ]

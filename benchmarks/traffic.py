"""The bytes that a pass moves on Dask, measured on two workers on this machine's loopback.

    python -m benchmarks.traffic [FEATURES]

"On the wire" counts all loopback traffic during the passes, so run it on an idle machine.
"""

import pickle
import sys
from dataclasses import dataclass, field

import dask.array as da
import psutil
from distributed import Client, LocalCluster

import glassfit
from glassfit.core.diagnostics import collect_warnings
from glassfit.numerics.inputs import training_rows
from glassfit.numerics.partitions import DaskRows

PARTITIONS, PARTITION_ROWS = 32, 5000
REPEATS = 3  # the least traffic of these is shown, as Dask also sends news on a timer


def loopback_bytes() -> int:
    counters = psutil.net_io_counters(pernic=True)
    return sum(counters[name].bytes_sent for name in counters if name.startswith("lo"))


@dataclass(frozen=True, kw_only=True)
class Metered(DaskRows):
    passes: list = field(default_factory=list)  # of each: the kernel, a result, and all traffic

    def _run(self, reduction):
        before = loopback_bytes()
        result = super()._run(reduction)
        sizes = (len(pickle.dumps(value)) for value in (reduction, result))
        self.passes.append((*sizes, loopback_bytes() - before))
        return result


def measure(model, X, y) -> None:
    rows = Metered(**vars(training_rows(model, X, y, None)))
    rows.reduce(len)  # the partitions are now in place
    rows.passes.clear()
    with collect_warnings():
        for _ in range(REPEATS):
            model.fit(rows, None)
    kernel, result, _ = map(max, zip(*rows.passes, strict=True))
    wire = min(traffic for _, size, traffic in rows.passes if size == result) / PARTITIONS
    figures = " | ".join(f"{size / 1000:.1f} kB" for size in (kernel, result, wire))
    print(f"| `{model}` | {len(rows.passes) // REPEATS} | {figures} |", flush=True)


def main() -> None:
    features = int(sys.argv[1]) if sys.argv[1:] else 20
    rng, rows = da.random.default_rng(0), PARTITIONS * PARTITION_ROWS
    X = rng.normal(size=(rows, features), chunks=(PARTITION_ROWS, -1))
    y = X[:, 0] + rng.normal(size=rows, chunks=PARTITION_ROWS)
    print("| Estimator | Passes | Kernel | Result | On the wire, per partition |")
    print("|---" * 5 + "|")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster):
        measure(glassfit.LinearRegression(), X, y)
        measure(glassfit.PolynomialRegression(), X, y)
        measure(glassfit.SplineRegression(), X, y)
        measure(glassfit.LogisticRegression(), X, y > 0)
        measure(glassfit.KMeans(n_init=1, max_iter=10), X, None)


if __name__ == "__main__":
    main()

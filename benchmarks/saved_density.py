"""`python -m benchmarks.saved_density`: the processor time of `predict` with a saved density."""

import time

import numpy as np
import polars as pl

import glassfit

SIZES = (2000, 20_000)


def main():
    random = np.random.default_rng(0)

    def table(rows):
        return pl.DataFrame(random.normal(size=(rows, 4)), schema=list("abcd"))

    print("| Kernels | " + " | ".join(f"{rows:,} new rows" for rows in SIZES) + " |")
    print("|---" * (1 + len(SIZES)) + "|")
    for kernels in SIZES:
        model, seconds = glassfit.density(table(kernels)), []
        model.predict(table(100))
        for rows in map(table, SIZES):
            start = time.process_time()
            model.predict(rows)
            seconds.append(time.process_time() - start)
        print(f"| {kernels:,} | " + " | ".join(f"{s:.2f} s" for s in seconds) + " |")


if __name__ == "__main__":
    main()

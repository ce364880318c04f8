"""`python -m benchmarks.waiting`: how long a user waits to fit the penguins' species."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"
GLASSFIT = [sys.executable, "-m", "glassfit"]
FIT = [*GLASSFIT, "fit", str(PENGUINS), "--target", "species"]
# The libraries that this fit uses. sklearn.ensemble is for the yardstick.
DEPENDENCIES = (
    "charset_normalizer, jinja2, numba, numpy, polars, rich, "
    "safetensors, scipy, sklearn.ensemble, threadpoolctl, typer"
)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "kernels"))}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode

        def seconds(command: list[str], repeats: int = 5) -> float:
            times = []
            for _ in range(repeats):
                start = time.perf_counter()
                subprocess.run(
                    command, cwd=folder, env=environment, check=True, capture_output=True
                )
                times.append(time.perf_counter() - start)
            return statistics.median(times)

        first, importing = seconds(FIT, 1), [sys.executable, "-c", f"import {DEPENDENCIES}"]
        in_turn = [(seconds(importing, 1), seconds(FIT, 1)) for _ in range(5)]
        imports, later = map(statistics.median, zip(*in_turn, strict=True))
        predict = seconds([*GLASSFIT, "predict", "penguins.glassfit", str(PENGUINS)])
        print("| Command | Seconds |\n|---|---|")
        print(f"| `glassfit --help` | {seconds([*GLASSFIT, '--help']):.2f} |")
    print(f"| importing the dependencies | {imports:.2f} |")
    print(f"| `fit` on the penguins, first time, compiling | {first:.1f} |")
    print(f"| `fit` on the penguins, later | {later:.2f}, or {later / imports:.1f}× the imports |")
    print(f"| `predict` with that model | {predict:.2f} |")


if __name__ == "__main__":
    main()

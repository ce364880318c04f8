"""`python -m benchmarks.waiting`: how long a user waits to fit the penguins."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"
GLASSFIT = [sys.executable, "-m", "glassfit"]
FIT = [*GLASSFIT, "fit", str(PENGUINS), "--target", "species"]
README_FIT = [*GLASSFIT, "fit", str(PENGUINS), "--target", "body_mass_g", "--models", "additive"]
# The libraries that this fit uses. sklearn.ensemble is for the yardstick.
DEPENDENCIES = "jinja2, numba, numpy, polars, rich, safetensors, scipy, threadpoolctl, typer"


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

        def uncompiled(command: list[str]) -> float:
            shutil.rmtree(environment["NUMBA_CACHE_DIR"], ignore_errors=True)
            return seconds(command, 1)

        from_nothing = [(uncompiled(README_FIT), uncompiled(FIT)) for _ in range(3)]
        readme, first = map(statistics.median, zip(*from_nothing, strict=True))
        importing = [sys.executable, "-c", f"import {DEPENDENCIES}"]
        in_turn = [(seconds(importing, 1), seconds(FIT, 1)) for _ in range(5)]
        imports, later = map(statistics.median, zip(*in_turn, strict=True))
        predict = seconds([*GLASSFIT, "predict", "penguins.glassfit", str(PENGUINS)])
        print("| Command | Seconds |\n|---|---|")
        print(f"| `glassfit --help` | {seconds([*GLASSFIT, '--help']):.2f} |")
    print(f"| importing the dependencies | {imports:.2f} |")
    print(f"| the README's `fit`, first time | {readme:.1f} |")
    print(f"| `fit` of the species with every family, first time, compiling | {first:.1f} |")
    print(f"| the same, later | {later:.2f}, or {later / imports:.1f}× the imports |")
    print(f"| `predict` with that model | {predict:.2f} |")


if __name__ == "__main__":
    main()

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
EVERY_FAMILY = [*FIT, "--models", "baseline,linear,lasso,polynomial,spline,additive,knn,mlp"]
README_FIT = [*GLASSFIT, "fit", str(PENGUINS), "--target", "body_mass_g", "--models", "additive"]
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

        importing = [sys.executable, "-c", f"import {DEPENDENCIES}"]
        print("| Command | Seconds |\n|---|---|")
        print(f"| `glassfit --help` | {seconds([*GLASSFIT, '--help']):.2f} |")
        print(f"| importing the dependencies | {seconds(importing):.2f} |")
        fits = {
            "the README's `fit`": README_FIT,
            "`fit` of the species, with the networks named too": EVERY_FAMILY,
            "the default `fit` of the species": FIT,
        }
        for name, command in fits.items():
            first = statistics.median(uncompiled(command) for _ in range(3))
            print(f"| {name}: first time; later | {first:.1f}; {seconds(command):.1f} |")
        predict = seconds([*GLASSFIT, "predict", "penguins.glassfit", str(PENGUINS)])
    print(f"| `predict` with that model | {predict:.2f} |")


if __name__ == "__main__":
    main()

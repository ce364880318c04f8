"""`python -m benchmarks.install`: the disk that a new environment takes with the core install."""

import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
LISTED = 8


def run(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def megabytes(path: Path) -> int:
    return int(run("du", "-sm", path).split()[0])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        environment = Path(folder, "venv")
        run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, CHECKOUT)
        run(sys.executable, "-m", "venv", environment)
        empty = megabytes(environment)
        run(environment / "bin" / "pip", "install", *Path(folder).glob("*.whl"))
        folders = filter(Path.is_dir, environment.glob("lib/*/site-packages/*"))
        sizes = sorted(((megabytes(path), path.name) for path in folders), reverse=True)
        print("| Folder | MB |\n|---|---|")
        print(f"| the whole environment, which is {empty} when empty | {megabytes(environment)} |")
    for size, name in sizes[:LISTED]:
        print(f"| `{name}` | {size} |")


if __name__ == "__main__":
    main()

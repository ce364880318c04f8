"""`python -m benchmarks.public_tables FOLDER`: fetch the tables of the accuracy benchmark.

FOLDER gets the tables and their `index.json`. Each table is other people's work: see its credit.
"""

import argparse
import hashlib
import json
import shutil
from pathlib import Path
from urllib.request import urlretrieve

LIST = Path(__file__).with_suffix(".json")
TABLES = json.loads(LIST.read_text())
TUNED_ON = {Path(entry["file"]).stem for entry in TABLES if entry["tuned_on"]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.public_tables", description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for entry in TABLES:
        if not (path := folder / entry["file"]).exists():
            urlretrieve(entry["url"], path)
        if hashlib.sha256(path.read_bytes()).hexdigest() != entry["sha256"]:
            print(f"{path} is not the copy that the figures are from.", entry.get("changed", ""))
    shutil.copy(LIST, folder / "index.json")


if __name__ == "__main__":
    main()

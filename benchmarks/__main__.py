"""`python -m benchmarks [NAME ...]`: time every case beside its peers, and print a table.

Each contender runs in a process of its own, in turn, since several bring thread pools that spin and
slow whatever runs next. Peak memory is read from /proc, so this needs Linux.
"""

import argparse
import multiprocessing
import pkgutil
import re
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import cases
from benchmarks.case import Case
from glassfit.numerics.threads import thread_count

REPEATS = 5
PATIENCE = 4.0  # seconds after which a contender is not run again


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    answer: Any


def all_cases() -> dict[str, Case]:
    names = [module.name for module in pkgutil.iter_modules(cases.__path__)]
    modules = [import_module(f"{cases.__name__}.{name}") for name in names]
    return {case.name: case for module in modules for case in module.CASES}


def _megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _once(run: Any, data: tuple[Any, ...]) -> Measured:
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = _megabytes("VmRSS"), time.perf_counter()
    answer = run(*data)
    return Measured(time.perf_counter() - start, _megabytes("VmHWM") - before, answer)


def _measure_here(name: str, contender: int) -> Measured:
    case = all_cases()[name]
    run, data = [case.ours, *(peer.run for peer in case.peers)][contender], case.data()
    runs = [_once(run, data)]
    # The first run imports and compiles. A peer's counts only if it is so long that this is noise.
    if contender == 0 or runs[0].seconds < 5 * PATIENCE:
        runs = [_once(run, data)]
        while len(runs) < REPEATS and sum(r.seconds for r in runs) < PATIENCE:
            runs.append(_once(run, data))
    seconds = statistics.median(r.seconds for r in runs)
    return Measured(seconds, max(r.megabytes for r in runs), runs[0].answer)


def measure(case: Case, contender: int) -> Measured:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(
            import_module(__spec__.name)._measure_here, case.name, contender
        ).result()


def _fastest(work: Any) -> float:
    return min(_once(work, ()).seconds for _ in range(5))


def machine_rates() -> dict[str, float]:
    """Flops per second of a large matrix product, and bytes per second of reading memory."""
    rates = {}
    for precision in ("float64", "float32"):
        square = np.ones((2000, 2000), dtype=precision)
        other = square.copy()
        rates[precision] = 2 * 2000**3 / _fastest(lambda a=square, b=other: a @ b)
    memory = np.ones((thread_count(), 1 << 25), dtype=np.int64)
    with ThreadPoolExecutor(thread_count()) as pool:
        rates["bytes"] = memory.nbytes / _fastest(lambda: list(pool.map(np.max, memory)))
    return rates


def run_case(case: Case, rates: dict[str, float]) -> bool:
    """Print the case's rows, and say whether every peer's answer agreed with ours."""
    ours = measure(case, 0)
    floor = max(case.flops / rates[case.precision], case.bytes_read / rates["bytes"])
    lead = [case.title, f"{ours.seconds:.3g} s, {ours.megabytes:.0f} MB"]
    lead.append(f"{ours.seconds / floor:.1f}×" if floor else "")
    agreed = True
    for contender, peer in enumerate(case.peers, 1):
        try:
            theirs = measure(case, contender)
        except ModuleNotFoundError as missing:
            print(f"{peer.name} was left out: {missing}", file=sys.stderr)
            continue
        ratio, gap = theirs.seconds / ours.seconds, case.difference(ours.answer, theirs.answer)
        agreed &= gap <= peer.tolerance
        target = f"{peer.target:g}×{' missed' * (ratio < peer.target)}" if peer.target else ""
        cells = [peer.name, f"{theirs.seconds:.3g} s, {theirs.megabytes:.0f} MB", f"{ratio:.3g}×"]
        cells += [target, f"{gap:.0e}" + ("" if gap <= peer.tolerance else " DISAGREES")]
        print("| " + " | ".join(lead + cells) + " |", flush=True)
        lead = ["", "", ""]
    return agreed


def main() -> None:
    known = all_cases()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or list(known)
    if unknown := set(names) - set(known):
        parser.error(f"no such case: {', '.join(unknown)}")
    rates = machine_rates()
    print(
        f"{thread_count()} threads: {rates['float64'] / 1e9:.0f} GFLOP/s in float64, "
        f"{rates['float32'] / 1e9:.0f} in float32, {rates['bytes'] / 1e9:.0f} GB/s from memory\n\n"
        "| Work | glassfit | Over floor | Peer | Peer's cost | Ratio | Target | Answers differ |"
        "\n|---|---|---|---|---|---|---|---|"
    )
    agreed = [run_case(known[name], rates) for name in names]
    sys.exit(0 if all(agreed) else 1)


if __name__ == "__main__":
    main()

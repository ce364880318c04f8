"""`python -m benchmarks [NAME ...]`: time every case beside its peers, and print a table.

Each contender has a process of its own, since several bring thread pools that spin and slow
whatever runs next. They take turns, round after round, so that a host's changes of pace fall on
all alike. Peak memory is read from /proc, so this needs Linux.
"""

import argparse
import multiprocessing
import pkgutil
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from benchmarks import cases
from benchmarks.case import Case
from benchmarks.memory import megabytes, reset_peak
from glassfit.numerics.threads import thread_count

FEWEST_ROUNDS, MOST_ROUNDS = 3, 7
PATIENCE = 6.0  # seconds of running, after which a contender sits out the optional rounds
LONG = 25.0  # seconds, beside which a peer's imports are noise
PAUSE = 0.25  # seconds for the last contender's threads to stop spinning


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    answer: Any


def all_cases() -> dict[str, Case]:
    names = [module.name for module in pkgutil.iter_modules(cases.__path__)]
    modules = [import_module(f"{cases.__name__}.{name}") for name in names]
    return {case.name: case for module in modules for case in module.CASES}


def _once(run: Any, data: tuple[Any, ...]) -> Measured:
    reset_peak()
    before, start = megabytes("VmRSS"), time.perf_counter()
    answer = run(*data)
    return Measured(time.perf_counter() - start, megabytes("VmHWM") - before, answer)


@cache
def _data(name: str) -> tuple[Any, ...]:
    return all_cases()[name].data()


def _run_here(name: str, contender: int) -> Measured:
    case = all_cases()[name]
    return _once([case.ours, *(peer.run for peer in case.peers)][contender], _data(name))


def _has_enough(case: Case, contender: int, runs: list[Measured]) -> bool:
    """Only a peer without a target may have a single run."""
    fewest = FEWEST_ROUNDS if contender == 0 or case.peers[contender - 1].target else 1
    return len(runs) >= fewest and sum(run.seconds for run in runs) > PATIENCE


def measure(case: Case) -> dict[int, Measured]:
    """Medians of alternating rounds for glassfit, which is 0, and each installed peer."""
    context, run_there = (
        multiprocessing.get_context("spawn"),
        import_module(__spec__.name)._run_here,
    )
    runs: dict[int, list[Measured]] = {}
    with ExitStack() as stack:
        names = ["glassfit", *(peer.name for peer in case.peers)]
        pools = [stack.enter_context(ProcessPoolExecutor(1, mp_context=context)) for _ in names]

        def run(contender: int) -> Measured:
            time.sleep(PAUSE)
            return pools[contender].submit(run_there, case.name, contender).result()

        for contender, name in enumerate(names):
            try:
                first = run(contender)  # which imports and compiles
                runs[contender] = [first] if contender and first.seconds > LONG else []
            except ModuleNotFoundError as missing:
                if contender == 0:
                    raise
                print(f"{name} was left out: {missing}", file=sys.stderr)
        for _, (contender, own) in product(range(MOST_ROUNDS), runs.items()):
            if not _has_enough(case, contender, own):
                own.append(run(contender))
    return {contender: _summary(own) for contender, own in runs.items()}


def _summary(runs: list[Measured]) -> Measured:
    seconds = statistics.median(run.seconds for run in runs)
    return Measured(seconds, max(run.megabytes for run in runs), runs[0].answer)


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
    measured = measure(case)
    ours = measured.pop(0)
    floor = max(case.flops / rates[case.precision], case.bytes_read / rates["bytes"])
    lead = [case.title, f"{ours.seconds:.3g} s, {ours.megabytes:.0f} MB"]
    lead.append(f"{ours.seconds / floor:.1f}×" if floor else "")
    agreed = True
    for contender, theirs in measured.items():
        peer = case.peers[contender - 1]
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

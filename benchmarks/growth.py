"""`python -m benchmarks.growth [NAME ...]`: time each job at a usual size and at ten times that.

A job has a process of its own, which first runs it once to import and compile. Memory is that
process's peak, read from /proc, so this needs Linux. It starts no workers, whose time and memory
would go uncounted.
"""

import argparse
import multiprocessing
import pkgutil
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import jobs
from benchmarks.job import Job
from benchmarks.memory import megabytes, reset_peak
from glassfit import GlassfitWarning
from glassfit.numerics import processes

FACTOR = 10
QUICK = 1.0  # seconds, under which a large run is repeated, as it may be the first to load a kernel


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s ({self.processor_seconds:.3f}), {self.megabytes:.0f} MB"


def all_jobs() -> list[Job]:
    names = [module.name for module in pkgutil.iter_modules(jobs.__path__)]
    return [job for name in names for job in import_module(f"{jobs.__name__}.{name}").JOBS]


def cost_of(place: int, data: tuple[Any, ...]) -> Cost:
    run = all_jobs()[place].run
    warnings.simplefilter("ignore", GlassfitWarning)
    processes.MOST_WORKERS = 0
    reset_peak()
    start, used = time.perf_counter(), time.process_time()
    run(*data)
    return Cost(time.perf_counter() - start, time.process_time() - used, megabytes("VmHWM"))


def measure(place: int, job: Job, folder: Path) -> list[Cost]:
    usual, large = (job.data(size, folder) for size in (job.usual, FACTOR * job.usual))
    there = import_module(__spec__.name).cost_of
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        costs = [pool.submit(there, place, data).result() for data in (usual, usual, large)][1:]
        if costs[1].seconds < QUICK:
            costs[1] = pool.submit(there, place, large).result()
        return costs


def main() -> None:
    known = all_jobs()
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    names = ", ".join(dict.fromkeys(job.name for job in known))
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"or its start: {names}")
    wanted = tuple(parser.parse_args().names) or ("",)
    if unknown := [one for one in wanted if not any(job.name.startswith(one) for job in known)]:
        parser.error(f"no such job: {', '.join(unknown)}")
    warnings.simplefilter("ignore", GlassfitWarning)
    print("Processor seconds are in brackets, and the growth is theirs.\n")
    print("| Job | Usual size | Its cost | At ten times that | Growth |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for place, job in enumerate(known):
            if job.name.startswith(wanted):
                usual, large = measure(place, job, Path(folder))
                growth = large.processor_seconds / usual.processor_seconds
                size = f"{job.usual:,} {job.dimension}"
                print(f"| {job.name} | {size} | {usual} | {large} | {growth:.1f}× |", flush=True)


if __name__ == "__main__":
    main()

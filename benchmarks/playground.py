"""`python -m benchmarks.playground`: how long the playground takes to refit 500 points."""

import time

import numpy as np
from pydantic_core import to_json

from glassfit.lessons.playground import LEARNERS, ClickedPoint, play

POINTS = 500


def painted(task: str) -> list[ClickedPoint]:
    """Three overlapping rings, or a noisy rise."""
    random, colour = np.random.default_rng(0), np.arange(POINTS) % 3
    t, noise = random.random(POINTS), random.normal(0, 0.04, (2, POINTS))
    turn, radius = 2 * np.pi * t, 0.1 + 0.13 * colour
    rings = 0.5 + radius * np.array([np.cos(turn), np.sin(turn)])
    x, y = np.clip((rings if task == "classes" else np.array([t, 0.1 + 0.7 * t**2])) + noise, 0, 1)
    return [ClickedPoint(x[n], y[n], colour[n], n % 4 == 3) for n in range(POINTS)]


def main() -> None:
    print("| Task | Learner | Slowest setting | Its CPU time |\n|---|---|---|---|")
    for task, learners in LEARNERS.items():
        points = painted(task)
        for learner in learners:
            play(task, learner.name, 0, points)  # which may compile
            times = []
            for step in range(len(learner.values)):
                start = time.perf_counter(), time.process_time()
                to_json(play(task, learner.name, step, points))
                times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
            wall, cpu = 1e3 * np.max(times, axis=0)
            print(f"| {task} | {learner.name} | {wall:.0f} ms | {cpu:.0f} ms |", flush=True)


if __name__ == "__main__":
    main()

"""`python -m benchmarks.serving [SECONDS]`: `glassfit serve` for one client, and then for twenty.

The peer is a scikit-learn pipeline behind the same FastAPI and Uvicorn. Memory and CPU time are
read from /proc, so this needs Linux.
"""

import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import glassfit
from glassfit.core.diagnostics import collect_warnings

PENGUINS, TARGET = Path(__file__).parents[1] / "examples" / "penguins.csv", "body_mass_g"
CLIENTS, REQUESTS = 20, 300


class Server(NamedTuple):
    pid: int
    port: int

    def megabytes(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) / 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def answers(self, rows: list[Any], query: str = "") -> Iterator[tuple[float, bool]]:
        """For one row after another on one connection: the seconds, and whether it was answered."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        for row in cycle(rows):
            body, start = json.dumps([row]).encode(), time.perf_counter()
            connection.request("POST", f"/predict{query}", body)
            answer = connection.getresponse()
            text = answer.read()
            yield time.perf_counter() - start, answer.status == 200 and b"prediction" in text


@contextmanager
def started(*arguments: str) -> Iterator[Server]:
    command = [sys.executable, "-m", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process.pid, urlsplit(process.stdout.readline().strip()).port)
        finally:
            process.terminate()


def one_client(label: str, server: Server, rows: list[Any], query: str = "") -> float:
    answers = server.answers(rows, query)
    list(islice(answers, 20))
    before = server.cpu_seconds()
    seconds, answered = zip(*islice(answers, REQUESTS), strict=True)
    assert all(answered)
    cpu, median = (server.cpu_seconds() - before) / REQUESTS, statistics.median(seconds)
    print(f"| {label} | {median * 1e3:.1f} ms | {cpu * 1e3:.1f} ms |", flush=True)
    return median


def many_clients(server: Server, rows: list[Any], duration: float) -> int:
    """Returns the number of errors."""
    end = time.monotonic() + duration

    def client() -> list[bool]:
        answers, answered = server.answers(rows), []
        while time.monotonic() < end:
            answered.append(next(answers)[1])
        return answered

    with ThreadPoolExecutor(CLIENTS) as pool:
        clients, memory = [pool.submit(client) for _ in range(CLIENTS)], []
        for _ in range(4):
            time.sleep(duration / 4)
            memory.append(f"{server.megabytes():.0f}")
    answered = [one for client in clients for one in client.result()]
    print(
        f"\n{CLIENTS} clients for {duration:g} s: {len(answered):,} requests, "
        f"{answered.count(False)} errors, and {', '.join(memory)} MB after each quarter."
    )
    return answered.count(False)


def serve_the_peer() -> None:
    import polars as pl
    from fastapi import FastAPI, Request
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    from glassfit.app.server import LOOPBACK
    from glassfit.app.server import Server as Listener

    table, routes = glassfit.read_table(PENGUINS).drop_nulls(), FastAPI()
    levels = (OneHotEncoder(), table.select(pl.col(pl.String)).columns)
    encoder = make_column_transformer(levels, remainder="passthrough")
    pipeline = make_pipeline(encoder, LinearRegression()).fit(table.drop(TARGET), table[TARGET])

    @routes.post("/predict")
    async def predict(request: Request) -> Any:
        rows = pl.DataFrame(await request.json())
        return [{"prediction": value} for value in pipeline.predict(rows).tolist()]

    listener = Listener.at(LOOPBACK, 0, None)
    print(listener.address, flush=True)
    listener.run(routes)


def main(duration: float) -> int:
    with collect_warnings():
        table = glassfit.read_table(PENGUINS).drop(TARGET)
    every, whole = table.to_dicts(), table.drop_nulls().to_dicts()
    print("| One row a request | Median | The server's CPU time |\n|---|---|---|")
    with started(__spec__.name, "peer") as server:
        theirs = one_client("scikit-learn's linear pipeline", server, whole)
    for family in ("linear", "additive"):
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/model.glassfit"
            glassfit.fit(PENGUINS, TARGET, models=[family]).save(path)
            with started("glassfit", "serve", path, "--port", "0") as server:
                ours = one_client(family, server, whole)
                if family == "linear":
                    ratio = theirs / ours
                    continue
                one_client("with a caution", server, [row | {"sex": None} for row in whole])
                one_client("with reasons and bounds", server, whole, "?reasons=3&interval=0.9")
                errors = many_clients(server, every, duration)
    print(f"The linear model answers at {ratio:.1f}× the speed of scikit-learn's.")
    return errors


if __name__ == "__main__":
    if sys.argv[1:] == ["peer"]:
        serve_the_peer()
    else:
        sys.exit(1 if main(float(sys.argv[1]) if sys.argv[1:] else 60) else 0)

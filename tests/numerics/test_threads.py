import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from glassfit.core.diagnostics import collect_warnings, warn
from glassfit.numerics.threads import check_interrupt, one_blas_thread, parallel_map, time_limit


@pytest.fixture(autouse=True)
def _two_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_results_keep_their_order_and_nested_calls_stay_in_their_thread():
    def inner_threads(item):
        return item, set(parallel_map(lambda _: threading.get_ident(), range(5)))

    results = parallel_map(inner_threads, range(30))
    assert [item for item, _ in results] == list(range(30))
    assert all(len(threads) == 1 for _, threads in results)


def test_overlapping_guards_restore_blas_whichever_ends_first():
    with threadpool_limits(2, "blas"):
        before, first, second = blas_threads(), one_blas_thread(), one_blas_thread()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before


def test_a_guard_works_in_one_thread_after_another_and_may_end_in_another():
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other:
        before = blas_threads()
        with one_blas_thread():
            pass
        guard = one_blas_thread()
        other.submit(guard.__enter__).result()
        assert blas_threads() == {1}
        guard.__exit__(None, None, None)
        assert blas_threads() == before


def spin(started=None):
    for _ in range(5000):
        check_interrupt()
        if started:
            started.set()
        time.sleep(0.002)
    return "ran to the end"


def test_a_failure_stops_the_other_tasks():
    started, outcomes = threading.Event(), []

    def task(item):
        if item == 0:
            started.wait()
            raise KeyboardInterrupt
        outcomes.append(spin(started))

    with pytest.raises(KeyboardInterrupt):
        parallel_map(task, range(2))
    assert outcomes == []


def test_a_time_limit_and_collected_warnings_reach_into_the_pool():
    with pytest.raises(TimeoutError), time_limit(0.01):
        parallel_map(lambda _: spin(), range(2))
    with collect_warnings() as messages:
        parallel_map(warn, "ab")
    assert sorted(messages) == ["a", "b"]

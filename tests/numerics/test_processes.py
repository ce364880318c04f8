import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial

import psutil
import pytest

from glassfit.numerics import processes
from glassfit.numerics.executor import Processes
from glassfit.numerics.processes import Scratch, offered
from glassfit.numerics.threads import deadline, time_limit


def in_a_worker(task):
    """Give the worker time to take it."""
    with offered(task) as result:
        while not processes._offers.empty():
            time.sleep(0.01)
        time.sleep(0.05)
        return result()


def test_a_worker_runs_what_it_takes(worker):
    assert in_a_worker(os.getpid) == worker.pid


def test_without_a_worker_a_task_runs_here():
    with offered(os.getpid) as result:
        assert result() == os.getpid()


def test_results_keep_their_order_whoever_runs_them(worker):
    code = "(__import__('time').sleep(0.05), {}, __import__('os').getpid())[1:]"
    numbers, pids = zip(*Processes(1).map(eval, [code.format(k) for k in range(8)]), strict=True)
    assert numbers == tuple(range(8))
    assert set(pids) == {os.getpid(), worker.pid}


def test_an_error_is_raised_here_and_the_worker_goes_on(worker):
    with pytest.raises(ValueError, match="seven"):
        in_a_worker(partial(int, "seven"))
    assert in_a_worker(os.getpid) == worker.pid


def test_what_cannot_be_sent_or_sent_back_runs_here(worker):
    assert in_a_worker(lambda: os.getpid()) == os.getpid()
    assert in_a_worker(partial(eval, "lambda: 7"))() == 7
    assert in_a_worker(os.getpid) == worker.pid


def test_what_a_task_prints_is_not_taken_for_its_answer(worker):
    code = "print('noise' * 99, flush=True) or __import__('os').getpid()"
    assert in_a_worker(partial(eval, code)) == worker.pid


def test_a_task_whose_worker_dies_runs_here(worker):
    code = f"(os := __import__('os')).getpid() == {os.getpid()} or os._exit(1)"
    assert in_a_worker(partial(eval, code)) is True
    assert worker.wait(10) == 1


def test_a_task_keeps_its_time_limit(worker):
    with time_limit(100):
        assert in_a_worker(deadline) == pytest.approx(deadline(), abs=5)


def test_an_interruption_ends_the_worker_at_once(worker):
    with pytest.raises(KeyboardInterrupt), offered(partial(time.sleep, 60)):
        raise KeyboardInterrupt
    assert worker.poll() is not None


def test_an_idle_worker_ends(worker, monkeypatch):
    monkeypatch.setattr(processes, "IDLE_SECONDS", 0.05)
    assert in_a_worker(os.getpid) == worker.pid
    assert worker.wait(10) == 0


def test_each_process_keeps_its_own_scratch(worker):
    scratch = Scratch()
    scratch["here"] = 1
    assert in_a_worker(partial(Scratch.setdefault, scratch, "here", 2)) == 2
    assert in_a_worker(partial(Scratch.setdefault, scratch, "here", 3)) == 2
    assert scratch == {"here": 1}


def test_one_thread_means_no_worker(monkeypatch):
    monkeypatch.setattr(processes, "MOST_WORKERS", 4)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert not processes.recruit("os", 1)
    assert not processes._workers


SCRIPT = """
import time
from glassfit.numerics import processes
processes.recruit("os", 1)
print(*(worker.pid for worker in processes._workers), flush=True)
time.sleep({})
"""


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
@pytest.mark.parametrize("killed", [False, True])
def test_a_script_runs_once_and_leaves_no_worker_behind(killed, tmp_path):
    (script := tmp_path / "unguarded.py").write_text(SCRIPT.format(60 * killed))
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, "-W", "error", script], env=environment, **pipes) as run:
        pid = int(run.stdout.readline())
        if killed:
            run.send_signal(signal.SIGKILL)
        assert run.stdout.read() == ""
    until = time.monotonic() + 20
    while is_running(pid) and time.monotonic() < until:
        time.sleep(0.05)
    assert not is_running(pid)

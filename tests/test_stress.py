"""Full disks, signals, forks and odd settings: nothing is lost, and nothing hangs."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import glassfit
from glassfit import GlassfitError

MODEL = Path(__file__).parent / "saved" / "table-curve.glassfit"
posix = pytest.mark.skipif(sys.platform != "linux", reason="this needs fork and /dev/full")


def python(*arguments, stdout=subprocess.PIPE, **env):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | env, timeout=120
    )


def test_no_function_writes_over_its_input(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text(text := "x,y\n" + "".join(f"{i % 7},{i * i % 11}.5\n" for i in range(12)))
    (link := tmp_path / "link.csv").symlink_to(path)
    model, formula = glassfit.fit(path, "y", models="baseline"), glassfit.regress(path, "y ~ x")
    density = glassfit.density(str(tmp_path / "r*.csv"))
    for write in [
        lambda to: glassfit.fit(path, "y", out_of_fold=to),
        lambda to: glassfit.fit({"x": [1], "y": [1]}, "y", test=path, out_of_fold=to),
        lambda to: glassfit.save(model, to),
        lambda to: model.export(sql=to),
        *(model.save, model.report, formula.save, density.write, density.report),
    ]:
        with pytest.raises(GlassfitError, match="is an input"):
            write(link)
    assert path.read_text() == text
    model.save(saved := tmp_path / "model.glassfit")
    glassfit.load(saved).save(saved)
    with pytest.raises(GlassfitError, match="is an input"):
        glassfit.load(saved).report(saved)


@posix
def test_a_full_disk_under_standard_output_gives_one_message():
    with Path("/dev/full").open("wb") as full:
        run = python("-m", "glassfit", "predict", MODEL, "--set", "age=30", stdout=full)
    assert run.returncode == 2
    assert run.stderr == b"Error: Cannot finish: No space left on device.\n"


@posix
@pytest.mark.parametrize("room", [2000, 100_000])  # for the workbook's parts, and for its rows
def test_a_full_disk_under_a_workbook_gives_one_message_and_leaves_nothing(tmp_path, room):
    (rows := tmp_path / "rows.csv").write_text("age\n" + "30\n" * (3 if room < 9999 else 3000))
    script = (
        "import resource, sys; from glassfit.cli.main import main; sys.dont_write_bytecode = True;"
        f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room})); main()"
    )
    out = tmp_path / "out.xlsx"
    run = python("-c", script, "predict", MODEL, rows, "--out", out, TMPDIR=str(tmp_path))
    assert run.stderr.decode() == f"Error: Cannot write {out}: File too large.\n"
    assert list(tmp_path.iterdir()) == [rows]


@posix
def test_sigterm_while_writing_leaves_nothing(tmp_path):
    script = (
        "import signal, sys; from glassfit.core.files import replacing\n"
        "with replacing(sys.argv[1]) as scratch:\n"
        "    scratch.write_text('half'); signal.raise_signal(signal.SIGTERM)"
    )
    run = python("-c", script, tmp_path / "out.csv")
    assert (run.returncode, run.stderr) == (-signal.SIGTERM, b"")
    assert list(tmp_path.iterdir()) == []


@posix
def test_a_forked_child_is_told_to_spawn(examples):
    script = (
        "import multiprocessing, sys, glassfit\n"
        "glassfit.read_table(sys.argv[1])\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool:\n"
        "    pool.apply_async(glassfit.read_table, [sys.argv[1]]).get(60)"
    )
    assert b'get_context("spawn")' in python("-c", script, examples / "houses.csv").stderr


def test_names_survive_a_narrow_encoding(tmp_path):
    (path := tmp_path / "rows.csv").write_text("价格,b\n1,2\n3,5\n", encoding="utf-8")
    run = python("-m", "glassfit", "inspect", path, PYTHONIOENCODING="cp1252")
    assert "价格" in run.stdout.decode()


def test_least_squares_keeps_its_digits_without_the_compiler():
    """The kernels run as Python here, on a polynomial that plain arithmetic gets few digits of."""
    script = (
        "import sys, numpy as np, glassfit; from glassfit.numerics import jit; jit.FEW_CELLS = 0;"
        "X = np.arange(101.0, 164)[:, None] ** np.arange(1, 6);"
        "model = glassfit.LinearRegression().fit(X, 1 + X.sum(axis=1));"
        "assert 'glassfit.numerics.simd.doubles' in sys.modules;"
        "print(np.abs(np.r_[model.intercept_, model.coef_] - 1).max())"
    )
    run = python("-c", script, NUMBA_DISABLE_JIT="1")
    assert float(run.stdout) < 1e-9

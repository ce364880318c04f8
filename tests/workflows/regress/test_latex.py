import shutil
import subprocess

import numpy as np

import glassfit
from glassfit.present.report.regression import paper


def test_the_table_compiles_with_no_package_and_shows_awkward_names(program, tmp_path):
    engine = program(shutil.which("pdflatex"), "texlive-latex-base")
    reader = program(shutil.which("pdftotext"), "poppler-utils")
    rng = np.random.default_rng(0)
    x, plan = (
        rng.uniform(1, 9, 90),
        rng.choice(["R&D 50%", "#1 {a}", "$5 ~ <b>", "[x] \\y^2", "né"], 90),
    )
    rows = {"net_x": x, "plan": plan, "y": 2 * x + rng.normal(size=90)}
    model = glassfit.regress(rows, "y ~ log(net_x) + I(net_x^2) + net_x * plan")
    table = paper.latex(model._fitted.report.specification)
    document = rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "table.tex").write_text(document, encoding="utf-8")
    command = [
        engine,
        "-interaction=nonstopmode",
        "-halt-on-error",
        "-no-shell-escape",
        "table.tex",
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert run.returncode == 0, run.stdout[-1500:]
    printed = subprocess.check_output([reader, "-raw", tmp_path / "table.pdf", "-"], text=True)
    assert [part for part in ("R&D 50%", "{a}", "$5", "<b>", "[x]") if part not in printed] == []

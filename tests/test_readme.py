import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")
TOUR = (ROOT / "docs" / "tour.md").read_text(encoding="utf-8")


@pytest.fixture
def _clone(cli, examples):
    shutil.copytree(examples, "examples")


@pytest.mark.usefixtures("_clone")
@pytest.mark.parametrize(("page", "fewest"), [(README, 2), (TOUR, 8)], ids=["README", "tour"])
def test_every_command_runs(cli, page, fewest):
    shell = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    commands = re.findall(r"^glassfit (.*)", shell, re.MULTILINE)
    assert len(commands) >= fewest
    for command in commands:
        run = cli(*shlex.split(command, comments=True))
        assert run.code == 0, run.err


@pytest.mark.usefixtures("_clone")
def test_the_python_example_prints_what_it_says(capfd):
    (code,) = re.findall(r"```python\n(.*?)```", TOUR, re.DOTALL)
    exec(code, {})
    assert re.search(r"# … (.*) …", code)[1] in capfd.readouterr().out

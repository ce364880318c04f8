import re
import shutil
from pathlib import Path

import pytest

from glassfit.lessons.catalogue import TOPICS


def test_it_lists_the_lessons(cli):
    run = cli("lesson")
    assert run.code == 0
    assert all(topic.name in run.out for topic in TOPICS)


def test_it_prints_the_worked_steps_and_writes_the_page(cli):
    run = cli("lesson", "least-squares")
    assert "= 38900 / 1307.71 = 29.7466" in run.out
    assert "= -489.764" in run.out
    assert "29.7466" in Path("least-squares.html").read_text(encoding="utf-8")


def test_it_draws_the_columns_that_are_named(cli, examples):
    run = cli(
        "lesson",
        "least-squares",
        examples / "houses.csv",
        "--target",
        "price",
        "--columns",
        "rooms",
        "--out",
        "mine.html",
    )
    assert "Predict price from rooms." in run.out
    assert [path.name for path in Path().iterdir()] == ["mine.html"]


def test_all_writes_a_site_and_uses_the_table_where_it_can(cli, examples):
    run = cli("lesson", "all", examples / "penguins.csv", "--target", "sex", "--out", "site/ml")
    assert run.code == 0
    links = re.findall(r'class="card" href="(.*?)"', Path("site/ml/index.html").read_text("utf-8"))
    assert links == [topic.file for topic in TOPICS]
    own = {link for link in links if "penguins.csv" in Path("site/ml", link).read_text("utf-8")}
    assert {Path(link).stem for link in own} == {
        "neighbors",
        "perceptron",
        "gradient-descent",
        "networks",
        "clustering",
        "em",
    }
    assert "least-squares keeps its own data" in run.err
    for link, following in zip(links, [*links[1:], None], strict=True):
        onward = re.findall(r'class="card" href="(.*?)"', Path("site/ml", link).read_text("utf-8"))
        assert onward == [*filter(None, [following]), "index.html"]


def test_a_lone_page_links_only_to_a_page_that_is_there(cli):
    cli("lesson", "least-squares")
    assert "glassfit lesson neighbors" in Path("least-squares.html").read_text("utf-8")
    Path("neighbors.html").touch()
    cli("lesson", "least-squares")
    assert 'href="neighbors.html"' in Path("least-squares.html").read_text("utf-8")


def test_the_page_keeps_the_folder_private_and_the_printed_listing_runs_anywhere(cli, examples):
    Path("private").mkdir()
    shutil.copy(examples / "houses.csv", "private")
    run = cli("lesson", "least-squares", "private/houses.csv", "--target", "price")
    assert "private/" not in Path("least-squares.html").read_text("utf-8")
    assert f"read_table({str(Path('private/houses.csv').absolute())!r})" in run.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("perceptrons", 'Did you mean "perceptron"?'),
        ("perceptron --target price", "Give the table too"),
        ("overfitting houses.csv --target price --out houses.csv", "is an input"),
        ("circuits --out nowhere/page.html", "no folder"),
        ("all --out houses.csv", "Cannot make the folder"),
    ],
)
def test_mistakes_get_one_message_and_lose_nothing(cli, examples, arguments, message):
    shutil.copy(examples / "houses.csv", ".")
    run = cli("lesson", *arguments.split())
    assert (run.code, run.out) == (2, "")
    assert message in run.err
    assert Path("houses.csv").read_bytes() == (examples / "houses.csv").read_bytes()

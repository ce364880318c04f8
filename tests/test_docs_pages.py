"""The manual's pages fit together: each address leads somewhere, and each table can be read."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
TOO_LONG = 300  # characters in a table's line; so much belongs in a list or a paragraph

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """The site makes an anchor for each heading of the first three levels."""
    headings = re.findall(r"(?m)^#{1,3} (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(address, start):
    file, _, anchor = address.partition("#")
    target = start.parent / file if file else start
    return target.exists() and (not anchor or anchor in anchors(target))


def broken_links(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    return [link for link in links if not leads_somewhere(link, page)]


def long_table_lines(page):
    lines = map(str.strip, prose(page).splitlines())
    return [line for line in lines if line.startswith("|") and len(line) >= TOO_LONG]


@each_page
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert broken_links(page) == []


@each_page
def test_no_line_of_a_table_is_too_long(page):
    assert long_table_lines(page) == []


@each_page
def test_the_tests_that_a_page_names_exist(page):
    named = re.findall(r"`(?:pytest )?(tests/[\w./]*)`", prose(page))
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_pages_that_the_source_names_exist():
    named = {
        address
        for file in ROOT.glob("src/**/*.py")
        for address in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", file.read_text(encoding="utf-8"))
    }
    assert named
    assert [address for address in named if not leads_somewhere(address, ROOT / "README.md")] == []


def test_the_faults_of_a_page_are_caught(tmp_path):
    longest, too_long = (f"|{'x' * (length - 2)}|" for length in (299, 300))
    page = tmp_path / "page.md"
    page.write_text(
        "## The `mlp` family\n#### Deep\n```sh\n# comment\n```\n"
        "[a](#the-mlp-family) [b](page.md) [c](gone.md) [d](page.md#deep) [e](#comment)\n"
        f"{longest}\n{too_long}\n{'prose ' * 99}\n"
    )
    assert broken_links(page) == ["gone.md", "page.md#deep", "#comment"]
    assert long_table_lines(page) == [too_long]

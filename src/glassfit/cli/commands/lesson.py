"""`glassfit lesson`: work through an algorithm in the terminal, and write its page."""

from pathlib import Path
from textwrap import fill, indent
from typing import TYPE_CHECKING, Annotated

import typer

from glassfit.cli import output
from glassfit.cli.reading import with_read_options
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.ownership import unasked
from glassfit.lessons.catalogue import INDEX, TOPICS, Topic, index_page, topic_named
from glassfit.tables.options import ReadOptions

if TYPE_CHECKING:
    from glassfit.lessons.own_table import OwnTable
    from glassfit.present.report.page import Block

WIDTH = 88


@with_read_options
def lesson(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help='A lesson, or "all". Omit to list them.')
    ] = None,
    source: Annotated[
        str | None,
        typer.Argument(metavar="[TABLE]", help="Your own data, in place of the lesson's."),
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="The column to predict.")
    ] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B", help="The number columns to draw.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help='The page (NAME.html), or for "all" a folder (lessons).'),
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Watch an algorithm work, on its own data or on yours."""
    if name is None:
        _list_topics()
        return
    topic = None if name == "all" else topic_named(name)
    if source is None and (target or columns):
        raise GlassfitError("--target and --columns name a table's columns. Give the table too.")
    table = None
    if source is not None:
        from glassfit.lessons.own_table import OwnTable

        table = OwnTable(source, reading, target, columns)
    if topic:
        _teach(topic, table, out or unasked(Path(topic.file), "--out"))
    else:
        _write_all(table, out or Path("lessons"))


def _list_topics() -> None:
    rows = [(topic.name, "yes" if topic.takes_table else "", topic.summary) for topic in TOPICS]
    output.table(["lesson", "your table", "what it shows"], rows, "<<<")
    output.say("\nRun one with: glassfit lesson NAME [TABLE --target COL]")
    output.say("Write them all with: glassfit lesson all --out DIR")


def _teach(topic: Topic, table: "OwnTable | None", path: Path) -> None:
    output.refuse_overwrite([path], [table.source] if table else [])
    page = topic.page(table)
    beside = [other.file for other in TOPICS if path.with_name(other.file).exists()]
    topic.leading_on(page, beside).write(path)
    output.findings(table.findings if table else ())
    output.heading(page.title)
    for block in page.blocks:
        _print_block(block, table)
    output.say(f"\nOpen {path} to watch it.")


def _write_all(table: "OwnTable | None", folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise GlassfitError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    files = [INDEX, *(topic.file for topic in TOPICS)]
    output.refuse_overwrite([unasked(folder / name, "--out") for name in files], [])
    output.findings(table.findings if table else ())
    for topic in TOPICS:
        try:
            page = topic.page(table if topic.takes_table else None)
        except GlassfitError as error:
            output.note(f"{topic.name} keeps its own data. {error}")
            page = topic.page(None)
        topic.leading_on(page, files).write(folder / topic.file)
        output.say(f"Wrote {folder / topic.file}")
    index_page().write(folder / INDEX)
    output.say(f"Open {folder / INDEX} to begin.")


def _print_block(block: "Block", table: "OwnTable | None") -> None:
    """The blackboard: whatever on the page is words and numbers."""
    from glassfit.present.report import page

    match block:
        case page.Heading(text):
            output.heading(f"\n{text}")
        case page.Prose(text):
            _paragraph(fill(text, WIDTH))
        case page.Callout(label, text):
            _paragraph(fill(f"{label}: {text}", WIDTH))
        case page.Facts(facts):
            _paragraph("\n".join(fill(f"{fact.label}: {fact.value}", WIDTH) for fact in facts))
        case page.MathBlock(text):
            _paragraph(indent(text, "    "))
        case page.CodeBlock(text):
            output.say(f"\n{table.located(text) if table else text}")
        case page.TableBlock(header, rows, align, title):
            output.say(title and f"\n{title}")
            output.table([*map(_typed, header)], ([*map(_typed, row)] for row in rows), align)


def _paragraph(text: str) -> None:
    output.say(f"\n{_typed(text)}")


def _typed(text: str) -> str:
    """With the keyboard's minus sign, so that numbers can be copied into a program."""
    return text.replace("−", "-")

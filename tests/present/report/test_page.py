import pytest

from glassfit import GlassfitError
from glassfit.present.report import charts
from glassfit.present.report.charts import Chart
from glassfit.present.report.page import (
    Callout,
    CodeBlock,
    Fact,
    Facts,
    Folded,
    FramePlayer,
    Heading,
    LinkCard,
    MathBlock,
    Page,
    Prose,
    Row,
    TableBlock,
)

NAME = "<b>R&D</b> 'a' \"b\" </script> &lt;"


def labelled(text):
    marks = [charts.Bars([text], [1], text)]
    return Chart(text, marks, text, "y", note=text)


def stepping(count):
    frames = [[charts.Polyline([0, 1], [0, step])] for step in range(count)]
    chart = Chart("line", [], y=charts.ChartAxis(range=[0, count]), frames=frames)
    return FramePlayer("Step", [f"step {step}" for step in range(count)], [chart])


@pytest.fixture
def show(open_page, tmp_path):
    def opened(*blocks, width=1200):
        Page("Title", blocks).write(tmp_path / "page.html")
        return open_page(tmp_path / "page.html", width)

    return opened


def test_users_text_stays_text_in_every_block(show):
    page = show(
        *(block(NAME) for block in (Heading, Prose, CodeBlock, MathBlock)),
        Callout(NAME, NAME),
        Facts([Fact(NAME, NAME, NAME)]),
        TableBlock([NAME], [[NAME]], "<", NAME),
        Folded(NAME, [LinkCard("other.html", NAME, NAME)]),
        FramePlayer(NAME, [NAME], [labelled(NAME)]),
    )
    for place in "h2", "code", ".formula", "dt", "th", "td", "summary", ".card b", "output":
        assert page.text_content(place) == NAME
    for label in "figcaption", ".across", ".key":
        assert page.text_content(label) == NAME
    assert NAME in page.locator(".ticks text, .ticks title").all_text_contents()


def test_a_player_follows_the_keyboard_and_plays_to_its_end(show):
    page = show(stepping(3))
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert page.text_content("output") == "step 1"
    assert page.locator("[data-steps]:not(.off)").get_attribute("data-steps") == "1"
    page.keyboard.press("Home")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("output:text('step 2')")
    assert page.text_content(".controls button") == "Play"


def test_on_a_phone_a_wide_table_lists_its_rows(show):
    wide = TableBlock(["x" * 30] * 6, [["1"] * 6], ">" * 6)
    page = show(
        Row([labelled("a"), labelled("b")]), wide, CodeBlock("x" * 200), stepping(2), width=360
    )
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("td").last.bounding_box()["x"] < 340
    heading = "cell => getComputedStyle(cell, '::before').content"
    assert page.locator("td").last.evaluate(heading) == f'"{"x" * 30}"'


def test_a_folded_chart_fills_its_width_once_opened(show):
    page = show(Folded("More", [labelled("a")]))
    page.click("summary")
    assert page.locator(".boxes rect").bounding_box()["width"] > 800


@pytest.mark.parametrize("name", ["שטח", 'שטח (מ"ר)', "عدد الغرف", "חדר_2"])
def test_right_to_left_names_leave_an_equation_in_order(show, name):
    equation = f"מחיר = 1.5 + 2 × {name} - 3 × גיל"
    page = show(MathBlock(equation))
    assert page.text_content(".formula") == equation
    assert page.locator("bdi").all_text_contents() == ["מחיר", name, "גיל"]
    lefts = page.locator(".formula").evaluate("""p => [...p.childNodes].map(node => {
        const range = new Range();
        range.selectNode(node);
        return range.getBoundingClientRect().left;
    })""")
    assert lefts == sorted(lefts)


def test_a_page_that_cannot_be_written_says_why(tmp_path):
    with pytest.raises(GlassfitError, match="Cannot write"):
        Page("Title", []).write(tmp_path / "no such folder" / "page.html")

import numpy as np
import pytest

from glassfit import GlassfitError
from glassfit.report import charts
from glassfit.report.charts import Chart
from glassfit.report.page import (
    Callout,
    Code,
    Fact,
    Facts,
    Folded,
    Formula,
    Heading,
    Link,
    Page,
    Player,
    Prose,
    Row,
    Table,
)

NAME = "<b>R&D</b> 'a' \"b\" </script> &lt;"


def labelled(text):
    traces = [charts.bars([text], [1], text)]
    return Chart(text, traces, text, "y", note=text, layout={"showlegend": True})


def stepping(count):
    frames = [[charts.line([0, 1], [0, step])] for step in range(count)]
    chart = Chart("line", [], y=charts.axis(range=[0, count]), frames=frames)
    return Player("Step", [f"step {step}" for step in range(count)], [chart])


@pytest.fixture
def show(open_page, tmp_path):
    def opened(*blocks, width=1200):
        Page("Title", blocks).write(tmp_path / "page.html")
        return open_page(tmp_path / "page.html", width)

    return opened


def test_users_text_stays_text_in_every_block(show):
    page = show(
        *(block(NAME) for block in (Heading, Prose, Code, Formula)),
        Callout(NAME, NAME),
        Facts([Fact(NAME, NAME, NAME)]),
        Table([NAME], [[NAME]], "<", NAME),
        Folded(NAME, [Link("other.html", NAME, NAME)]),
        Player(NAME, [NAME], [labelled(NAME)]),
    )
    for place in "h2", "code", ".formula", "dt", "th", "td", "summary", ".card b", "output":
        assert page.text_content(place) == NAME
    for label in "figcaption", ".xtitle", ".xtick", ".legendtext":
        assert page.text_content(label) == NAME


def test_numbers_reach_the_chart_exactly(show):
    x = 1.75e12 + np.arange(40) / 8
    z = np.asfortranarray(np.arange(20).reshape(4, 5))
    page = show(
        Chart("long", [charts.points(x, np.r_[np.nan, np.ones(39)])]),
        Chart("short", [charts.line([np.float32(0.5), 2], [np.inf, np.int64(3)])]),
        Chart("grid", [charts.heatmap(z)]),
    )
    drawn = page.locator(".chart")
    assert drawn.nth(0).evaluate("c => Array.from(c._fullData[0].x)") == x.tolist()
    assert drawn.nth(0).locator(".point").count() == 39
    assert drawn.nth(1).evaluate("c => [c.data[0].x, c.data[0].y]") == [[0.5, 2], [None, 3]]
    assert drawn.nth(2).evaluate("c => c._fullData[0].z.map(r => [...r])") == z.tolist()


def test_a_player_follows_the_keyboard_and_plays_to_its_end(show):
    page = show(stepping(3))
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    assert page.text_content("output") == "step 1"
    assert page.evaluate("document.querySelector('.chart').data[0].y") == [0, 1]
    page.keyboard.press("Home")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    page.wait_for_selector("output:text('step 2')")
    assert page.text_content(".controls button") == "Play"


def test_it_fits_a_phone_and_offers_no_upload(show):
    wide = Table(["x" * 30] * 6, [["1"] * 6], ">" * 6)
    page = show(Row([labelled("a"), labelled("b")]), wide, Code("x" * 200), stepping(2), width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    buttons = page.locator(".modebar").first.locator(".modebar-btn")
    assert buttons.evaluate_all("all => all.map(b => b.dataset.title.split(' ')[0])") == [
        "Zoom",
        "Reset",
        "Download",
    ]


def test_a_folded_chart_fills_its_width_once_opened(show):
    page = show(Folded("More", [labelled("a")]))
    page.click("summary")
    page.wait_for_function("document.querySelector('.main-svg').clientWidth > 1000")
    assert page.is_visible(".barlayer .point")


def test_a_page_without_charts_leaves_plotly_out():
    assert len(Page("Title", [Prose("text")]).html()) < 10_000


def test_a_page_that_cannot_be_written_says_why(tmp_path):
    with pytest.raises(GlassfitError, match="Cannot write"):
        Page("Title", []).write(tmp_path / "no such folder" / "page.html")

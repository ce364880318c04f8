import re
from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glassfit import GlassfitError
from glassfit.core.diagnostics import collect_warnings
from glassfit.lessons.catalogue import TOPICS, topic_named
from glassfit.lessons.drawing import Plane
from glassfit.lessons.frame import num, thinned
from glassfit.lessons.own_table import OwnTable
from glassfit.present.report.charts import Chart
from glassfit.present.report.page import FramePlayer, Page, Row
from glassfit.tables.options import DEFAULTS, ReadOptions

NAMES = [topic.name for topic in TOPICS]
WITH_TABLE = [topic.name for topic in TOPICS if topic.takes_table]


@cache
def built(name):
    return topic_named(name).page(None)


def words(page):
    """All that the page says, short of its charts and its listing."""
    blocks = [block for block in page.blocks[:-1] if not isinstance(block, Chart | Row)]
    return " ".join(str(b.captions if isinstance(b, FramePlayer) else b) for b in blocks)


def check_listing(page):
    """The listing runs, and each number that it prints is on the page."""
    printed = []
    with collect_warnings():
        exec(page.blocks[-1].text, {"print": lambda *values: printed.extend(values)})
    arrays = [np.ravel(value) for value in printed]
    numbers = np.concatenate([array for array in arrays if array.dtype.kind in "if"])
    shown = set(
        re.findall(r"−?\d+(?:\.\d+)?(?:e[+−]\d+)?", re.sub(r"(?<=\d),(?=\d)", "", words(page)))
    )
    assert len(numbers) >= 2
    for number in numbers[np.abs(numbers) > 1e-9]:  # what is smaller is rounding error
        assert shown & {num(number, digits).replace(",", "") for digits in (3, 4, 6)}


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a listing names its file, without the folder

    def table(columns, target="y", chosen=None):
        pl.DataFrame(columns).write_csv(tmp_path / "mine.csv")
        return OwnTable(str(tmp_path / "mine.csv"), DEFAULTS, target, chosen)

    return table


def made_up(rows):
    random = np.random.default_rng(0)
    noise, weak, strong = random.normal(size=(3, rows))
    return {"noise": noise, "weak": weak, "strong": strong, "y": weak + 3 * strong}


@pytest.mark.parametrize("name", NAMES)
def test_the_listing_reproduces_the_page(name):
    check_listing(built(name))


@pytest.mark.parametrize("name", NAMES)
def test_every_slider_changes_each_of_its_charts(name, open_page, tmp_path):
    built(name).write(tmp_path / "lesson.html")
    page = open_page(tmp_path / "lesson.html")
    assert page.locator("dt").all_text_contents() == ["Task", "Experience", "Performance"]
    assert page.locator(".formula").count() > 0
    players = page.locator(".player").all()
    assert players
    drawn = "all => all.map(c => c.querySelector('.plot').innerHTML)"
    sources = [block for block in built(name).blocks if isinstance(block, FramePlayer)]
    for player, source in zip(players, sources, strict=True):
        assert {len(chart.frames) for chart in source.charts} - {0} == {len(source.captions)}
        before = player.locator(".chart").evaluate_all(drawn)
        player.locator("input").press("End")
        after = player.locator(".chart").evaluate_all(drawn)
        assert player.locator("output").text_content() == source.captions[-1]
        changed = [a != b for a, b in zip(before, after, strict=True)]
        assert changed == [bool(chart.frames) for chart in source.charts]


def test_a_plane_that_lies_all_on_one_side_has_that_side_s_colour(open_page, tmp_path):
    plane = Plane.around(np.eye(2), ["x", "y"], cells=3)
    views = [plane.chart("", [plane.sides(np.full(9, score))]) for score in (-1.0, 0.0)]
    Page("Sides", views).write(tmp_path / "sides.html")
    grounds = open_page(tmp_path / "sides.html").locator(".shaded path")
    assert grounds.evaluate_all("all => all.map(path => getComputedStyle(path).fill)") == [
        "rgb(214, 232, 243)",
        "rgb(251, 239, 214)",
    ]


def test_least_squares_gives_the_textbook_line():
    text = words(built("least-squares"))
    assert all(value in text for value in ["29.7466", "−489.764", "97858.9", "848.831"])


def test_the_lessons_show_what_their_words_promise():
    def curves(name, player, chart):
        players = [block for block in built(name).blocks if isinstance(block, FramePlayer)]
        return [np.asarray(mark.y) for mark in players[player].charts[chart].marks[:-1]]

    validation, training = curves("overfitting", 0, 1)
    assert (np.diff(training) <= 0).all()
    assert 2 * validation.min() < validation[-1]
    gap, bound = curves("gradient-descent", 0, 2)
    assert (gap[1:] < bound).all()
    (too_large,) = curves("gradient-descent", 1, 1)
    assert too_large[-1] > too_large[0]
    assert curves("perceptron", 0, 1)[0][-1] == 0
    assert re.search(r"[1-4] without x₁x₂, and 0 with it\.'\]", words(built("perceptron")))
    assert (np.diff(curves("hopfield", 0, 1)[0]) < 0).all()
    assert "and 0 pixels are wrong" in words(built("hopfield"))
    assert all("Not proved" not in words(built(name)) for name in NAMES)


@pytest.mark.parametrize("name", WITH_TABLE)
def test_lessons_take_a_real_table(name, examples, monkeypatch):
    monkeypatch.chdir(examples)
    numeric = name in ("least-squares", "overfitting", "additive", "lasso")
    target = "body_mass_g" if numeric else "species"
    page = topic_named(name).page(OwnTable(str(examples / "penguins.csv"), DEFAULTS, target, None))
    assert "from penguins.csv" in words(page)
    assert ("`columns` chooses" in words(page)) == (name != "lasso")  # which takes all four
    assert "Rows left out for a missing value: 2." in words(page)
    check_listing(page)


AWKWARD = {
    "four rows on a line": {"x": [1, 2, 3, 4], "z": [3, 1, 4, 2], "y": [2, 4, 6, 8]},
    "two values": {"x": [0, 1] * 6, "z": [0, 0, 1, 1] * 3, "y": [0, 1, 1, 0] * 3},
    "one rare row": {"x": [0] * 9 + [1], "z": [*range(10)], "y": [0] * 9 + [1]},
    "extreme units": {
        name: 1.75e12 + 1e6 * values if name == "strong" else 1e-9 * values
        for name, values in made_up(12).items()
    },
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("name", WITH_TABLE)
def test_lessons_take_awkward_tables(name, case, own):
    page = topic_named(name).page(own(AWKWARD[case]))
    assert not re.search(r"\b(nan|inf)\b", words(page))
    check_listing(page)


@pytest.mark.parametrize("name", ["neighbors", "perceptron", "gradient-descent", "networks"])
def test_one_column_is_enough_to_classify(name, own):
    page = topic_named(name).page(own({"hours": range(12), "y": ["fail"] * 6 + ["pass"] * 6}))
    assert ("A penalty" in words(page)) == (name == "gradient-descent")
    check_listing(page)


def test_the_most_telling_columns_are_drawn_unless_others_are_named(own):
    assert own(made_up(200)).regression().features == ("strong",)
    assert own(made_up(200)).classification(2).features == ("strong", "weak")
    assert own(made_up(200), chosen="Noise, weak").classification(2).features == ("noise", "weak")
    assert own(made_up(200), target="noise").unlabelled().features == ("weak", "strong")


def test_a_long_table_is_sampled_and_the_listing_picks_the_same_rows(own):
    page = topic_named("least-squares").page(own(made_up(3000)))
    assert "1,000 of the 3,000 rows" in words(page)
    check_listing(page)


def test_the_listing_reads_the_file_as_the_command_did(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("x;y\n1;2\n2;-999\n3;5\n4;9\n5;8\n")
    table = OwnTable(str(tmp_path / "t.csv"), ReadOptions(missing=["-999"]), "y", None)
    assert table.regression().y.tolist() == [2, 5, 9, 8]
    check_listing(topic_named("least-squares").page(table))


@pytest.mark.parametrize(
    ("name", "columns", "target", "chosen", "message"),
    [
        ("least-squares", {"x": range(6), "y": ["a", "b"] * 3}, "y", None, "predicts a number"),
        ("least-squares", {"x": [1, 2], "y": [3, 5]}, "y", None, "needs 4 complete rows"),
        ("least-squares", {"x": range(6), "y": [1] * 6}, "y", None, '"y" is the same'),
        ("least-squares", {"x": range(6), "y": [None] * 6}, "y", None, '"y" is empty'),
        ("perceptron", {"x": ["a", "b"] * 3, "y": [0, 1] * 3}, "y", None, "no column of numbers"),
        ("perceptron", made_up(9), None, None, "`target`"),
        ("perceptron", made_up(9), "y", "week", 'Did you mean "weak"'),
        ("perceptron", made_up(9), "y", "y", "other than the target"),
        ("clustering", made_up(9), None, "weak", "two columns"),
        ("hopfield", made_up(9), None, None, "its own data"),
    ],
)
def test_a_table_that_does_not_suit_is_refused(name, columns, target, chosen, message, own):
    with pytest.raises(GlassfitError, match=message):
        topic_named(name).page(own(columns, target, chosen))


@given(st.integers(1, 100_000), st.integers(2, 60))
def test_thinning_keeps_both_ends_and_the_order(count, most):
    steps = thinned(count, most)
    assert (steps[0], steps[-1], len(steps)) == (0, count - 1, min(count, most))
    assert (np.diff(steps) > 0).all()


def players(page):
    return [block for block in page.blocks if isinstance(block, FramePlayer)]


def test_the_perceptron_skips_no_update_and_admits_that_it_has_not_settled(own):
    columns = {name: values for name, values in made_up(80).items() if name != "strong"}
    page = topic_named("perceptron").page(own(columns))
    shown = [int(caption.split()[1]) for caption in players(page)[0].captions]
    assert shown == list(range(61))
    whole = next(block for block in page.blocks if isinstance(block, Chart)).marks[0].y
    low, high = map(int, re.search(r"between (\d+) and (\d+)", words(page)).groups())
    assert whole[-len(whole) // 8 :].min() <= low < high <= whole[-len(whole) // 8 :].max()
    last = re.search(r"last line gets (\d+) rows", words(page))[1]
    assert f"gets {last} of its rows wrong" in words(page)
    assert f"got {whole.min()} wrong" in words(page)


@pytest.mark.parametrize("target", ["species", "sex"])
def test_a_step_is_said_to_overshoot_only_if_the_path_turns_back(examples, target):
    table = OwnTable(str(examples / "penguins.csv"), DEFAULTS, target, None)
    page = topic_named("gradient-descent").page(table)
    player = players(page)[1]
    trail = player.charts[0].frames[-1][0]
    moves = np.diff(np.c_[trail.x, trail.y], axis=0)
    said = ["overshoots" in caption for caption in player.captions[1:]]
    assert said[:-1] == list(np.vecdot(moves[:-1], moves[1:]) < 0)
    assert f"so for {sum(said)} of the 20 moves" in words(page)
    assert sum(said) > 10


def test_the_new_learners_do_what_their_lessons_say():
    assert "so here bending pays" in words(built("additive"))
    path = players(built("lasso"))[0]
    assert "0 columns in use" in path.captions[0]
    entered = re.findall(r'"(.*?)"', " ".join(path.captions))
    assert entered[:4] == ["BMI", "serum 5", "pressure", "serum 3"]  # as in Efron and others' paper
    assert (np.diff(players(built("em"))[0].charts[1].marks[0].y) > 0).all()
    assert "lowest here for 3" in words(built("em"))


def test_a_tied_vote_and_the_gates_outputs_are_named():
    assert "has the nearest row and wins" in words(built("neighbors"))
    nodes = players(built("circuits"))[0].charts[2].frames[0]
    assert [node.labels[0].split()[0] for node in nodes] == ["a1", "out"]


def test_on_a_phone_tab_shows_the_figures_and_long_names_fit(open_page, own, tmp_path):
    columns = {
        "a_long_name_" * 6: range(12),
        "y": [f"{'a_long_class_' * 6}{k % 2}" for k in range(12)],
    }
    topic_named("gradient-descent").page(own(columns)).write(tmp_path / "lesson.html")
    page = open_page(tmp_path / "lesson.html", width=390)
    for player in page.locator(".player").all():
        while not player.evaluate("player => player.contains(document.activeElement)"):
            page.keyboard.press("Tab")
        box = player.locator("figure").first.bounding_box()
        assert 0 <= box["y"] < box["y"] + box["height"] <= page.viewport_size["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.parametrize(
    ("value", "text"), [(999.7, "1000"), (-0.0, "0"), (-1234567, "−1,234,567")]
)
def test_numbers_are_written_as_on_a_blackboard(value, text):
    assert num(value, 3) == text


def test_flags_are_drawn_only_where_no_column_has_more_to_show(own):
    columns = made_up(200)
    columns["flag"], columns["rare"] = (columns["y"] > 0) * 1, (columns["y"] > 5) * columns["y"]
    assert own(columns).regression().features == ("strong",)
    assert own(columns).classification(2).features == ("strong", "weak")
    assert "flag" in own(columns).regression(3).features


@pytest.mark.parametrize("distinct", [3, 12, 60, 600])
def test_the_neighbours_sum_can_be_checked_whatever_ties(own, distinct):
    random = np.random.default_rng(distinct)
    x = random.integers(distinct, size=120)
    page = topic_named("neighbors").page(own({"x": x, "y": x + random.integers(-40, 40, 120)}))
    text = words(page)
    (working,) = (b.text for b in page.blocks if "mean = (" in getattr(b, "text", ""))
    _, sum_, shown = working.splitlines()[-1].split(" = ")
    value = eval(sum_.replace("−", "-").replace("×", "*"))
    assert num(value) == shown
    assert f"mean y is {shown}." in text

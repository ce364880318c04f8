"""The drawing, read back from its markup."""

import base64
import re
import zlib
from datetime import date
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from glassfit.present.report import charts
from glassfit.present.report.charts import Chart, ChartAxis
from glassfit.present.report.svg.figure import drawn
from glassfit.present.report.svg.markup import width, wrapped


def tree(*marks, step=0, **settings):
    return ElementTree.fromstring(drawn(Chart("", marks, **settings), step))


def places(root, element, *attributes):
    found = root.find("svg").iter(element)
    return np.array([[float(one.get(name)[:-1]) for name in attributes] for one in found])


def ticks(root, side):
    """Each label's text, and where it stands."""
    anchor = {"x": "middle", "y": "end"}[side]
    labels = root.findall(f".//g[@class='ticks'][@text-anchor='{anchor}']//text")
    found = {" ".join(one.itertext()): float(one.get(side)[:-1]) for one in labels}
    return dict(sorted(found.items(), key=lambda pair: pair[1]))


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1.75e12, 0.125), (0, 1e-9), (-3e5, 1e5)])
def test_a_point_lies_where_the_labels_say(origin, unit):
    x = origin + unit * np.arange(9)
    root = tree(charts.Dots(x, np.ones(9)))
    labels = ticks(root, "x")
    spelled = (re.sub("k$", "e3", text).replace(",", "").replace("−", "-") for text in labels)
    values = np.array([*map(float, spelled)]) - origin
    slope, start = np.polyfit(values / unit, [*labels.values()], 1)
    assert_allclose(places(root, "circle", "cx")[:, 0], start + slope * np.arange(9), atol=0.03)


def test_a_log_axis_spaces_factors_evenly_and_leaves_out_what_has_no_log():
    root = tree(charts.Dots([1, 10, 100, 0, -1], np.ones(5)), x=ChartAxis(kind="log"))
    labels = ticks(root, "x")
    assert places(root, "circle", "cx")[:, 0].tolist() == [labels[x] for x in ("1", "10", "100")]


@pytest.mark.parametrize(
    ("x", "first"),
    [
        (np.array(["1950-01-01", "1961-06-01"], "M8[us]"), "1950"),
        ([date(2024, 1, 1), date(2024, 6, 20)], "Jan 2024"),
        (["2024-03-04 00:00", "2024-04-10 00:00"], "4 Mar 2024"),
        (np.array(["2024-03-04T06", "2024-03-04T23"], "M8[h]"), "06:00 4 Mar"),
    ],
)
def test_dates_are_labelled_at_round_moments(x, first):
    root = tree(charts.Dots(x, [1, 2]))
    assert next(iter(ticks(root, "x").items())) == (first, places(root, "circle", "cx")[0, 0])


def test_a_blank_breaks_a_line():
    chart = tree(
        charts.Polyline([0, 1, 2, 3, 4], [0, 4, np.nan, 2, 0]),
        x=ChartAxis(range=[0, 4]),
        y=ChartAxis(range=[0, 4]),
    )
    assert chart.find(".//path").get("d") == "M0 10000 2500 0M7500 5000 10000 10000"


def test_bars_stand_side_by_side_or_on_each_other():
    both = charts.Bars(["a"], [1]), charts.Bars(["a"], [3])
    sides = "x", "width", "y", "height"
    beside = tree(*both, y=ChartAxis(range=[0, 4]))
    assert places(beside, "rect", *sides).tolist() == [[10, 40, 75, 25], [50, 40, 25, 75]]
    stacked = tree(*both, y=ChartAxis(range=[0, 4]), stacked=True)
    assert places(stacked, "rect", *sides).tolist() == [[10, 80, 75, 25], [10, 80, 0, 75]]


@pytest.mark.parametrize(("order", "row"), [({}, -1), ({"reversed": True}, 0)])
def test_a_large_heat_map_is_a_picture_the_right_way_up(order, row):
    z = np.zeros((400, 310))
    z[0, 0], z[0, 1] = 1, np.nan
    source = tree(charts.Heatmap(z), y=ChartAxis(**order)).find(".//image").get("href")
    data = base64.b64decode(source.partition(",")[2])
    lines = np.frombuffer(zlib.decompress(data[data.index(b"IDAT") + 4 :]), np.uint8)
    opacity = lines.reshape(400, -1)[:, 4::4]
    assert opacity[row, :3].tolist() == [255, 0, 8]


def test_frames_share_their_axes_and_only_one_shows():
    root = tree(frames=[[charts.Dots([x], [1])] for x in (0, 10, 0)], step=1)
    frames = root.findall(".//g[@data-steps]")
    assert [(g.get("data-steps"), g.get("class")) for g in frames] == [("0 2", "off"), ("1", None)]
    assert places(root, "circle", "cx")[:, 0].tolist() == [*map(ticks(root, "x").get, ("0", "10"))]


@given(
    st.lists(st.tuples(st.floats(), st.floats()), max_size=5),
    st.sampled_from(["linear", "log", "date"]),
)
@pytest.mark.filterwarnings("error")
def test_any_numbers_can_be_drawn(pairs, kind):
    x, y = np.reshape(pairs, (-1, 2)).T
    marks = charts.Dots(x, y), charts.Polyline(x, y), charts.Bars(x, y)
    markup = drawn(Chart("", marks, x=ChartAxis(kind=kind)))
    assert not re.search(r'="[^"]*\b(nan|inf)', markup)


@given(st.text("ab W_漢", max_size=120), st.integers(1, 4))
def test_a_wrapped_name_fits_and_is_whole_or_says_that_it_is_not(name, most):
    lines = wrapped(name, 10, most)
    assert len(lines) <= most
    assert max(map(width, lines)) <= 10
    head, cut, tail = "".join(lines).partition("…")
    assert (name.startswith(head) and name.endswith(tail)) if cut else head == name


def test_thirty_classes_have_thirty_colours():
    assert len(set(map(charts.hue, range(30)))) == 30

import re
from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit
from glassfit.model.features.categories import Category
from glassfit.model.features.dates import WEEKDAYS, DatePart
from glassfit.model.features.numbers import Number
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.surface import KnotsAxis, Surface
from glassfit.model.terms.view import NumericAxis
from glassfit.model.terms.words import Words
from glassfit.present.explain.sentences import sentence
from glassfit.present.explain.terms import TermSummary, term_summaries
from glassfit.present.explain.units import EffectScale, knot_names
from glassfit.present.report.fit import card, terms
from glassfit.present.report.fit.values import listing
from glassfit.present.report.svg import figure

ROWS = 900
NAME = "</script><img src=x onerror=alert(1)>"
LEVEL = "<b>a\x1b[2J"
NUMBER = r"[-+]?\d[\d,]*(?:\.\d+)?"
SIZE = rf"(?:about )?((?:a factor of )?{NUMBER}%?)"
PRICE = EffectScale("amount", "price")


def fitted(columns, **options):
    return glassfit.fit(pl.DataFrame(columns), "y", models="additive", **{"pairs": 0} | options)


def said(model, *columns):
    (term,) = (t for t in model.explanation["terms"] if tuple(t["columns"]) == columns)
    return term["sentence"]


def drawn(model, title):
    (told,) = (told for told in term_summaries(model._fitted) if told.term.title == title)
    return terms.chart(told)


def predicted(model, row, column="prediction", **varied):
    count = len(next(iter(varied.values())))
    table = pl.DataFrame({name: [value] * count for name, value in row.items()} | varied)
    return model.predict(table)[column].to_numpy()


def number(text):
    return float(text.replace(",", ""))


def ratio(direction, size):
    up = direction.startswith(("rise", "higher"))
    if size.endswith("%"):
        return 1 + number(size[:-1]) / (100 if up else -100)
    return number(size.removeprefix("a factor of ")) ** (1 if up else -1)


def curve(knots, values, shares=None):
    shares = np.full(len(knots), 1 / len(knots)) if shares is None else shares
    values = np.asarray(values, dtype=float)[:, None]
    return Curve(Number("x"), np.asarray(knots), values, None, "flat", np.zeros(1), None, shares)


def alone(term):
    return TermSummary(0, term, 1.0, 1.0, "", PRICE, ())


@pytest.fixture(scope="module")
def amounts():
    rng = np.random.default_rng(0)
    size, age = rng.uniform(20, 400, ROWS), rng.uniform(0, 10, ROWS)
    blank, kind = rng.random(ROWS) < 0.1, rng.integers(3, size=ROWS)
    y = 0.5 * size + np.where(blank, 60, -2 * (age - 4) ** 2) + 15 * kind + rng.normal(size=ROWS)
    columns = {
        "size": size,
        "age": pl.Series(np.where(blank, np.nan, age)).fill_nan(None),
        NAME: np.array(["low", "middle", LEVEL])[kind],
    }
    return fitted(columns | {"y": y}, family="gaussian")


ROW = {"size": 100.0, "age": 5.0, NAME: "low"}


def test_a_straight_curve_reads_as_its_slope(amounts):
    pattern = rf"y rises by {SIZE} with each step of 100 in size, from ({NUMBER}) to ({NUMBER})\."
    slope, low, high = map(number, re.fullmatch(pattern, said(amounts, "size")).groups())
    assert (low, high) == pytest.approx((30, 390), abs=10)
    steps = np.diff(predicted(amounts, ROW, size=np.arange(low, high, 100)))
    assert_allclose(steps, slope, rtol=0.01)


def test_a_bent_curve_reads_by_its_turn_and_its_blank(amounts):
    text, blank = said(amounts, "age").split("; ")
    legs = re.findall(rf"(rises|falls) by ({NUMBER}) .*?to ({NUMBER})", text)
    ages = [number(re.search(rf"goes from ({NUMBER})", text)[1]), *(number(x[2]) for x in legs)]
    assert (legs[0][0], legs[-1][0]) == ("rises", "falls")
    assert ages[1] == pytest.approx(4, abs=0.5)
    changes = [number(size) * (1 if way == "rises" else -1) for way, size, _ in legs]
    assert_allclose(np.diff(predicted(amounts, ROW, age=ages)), changes, rtol=0.01)
    found = re.fullmatch(rf"at a blank it is higher by ({NUMBER}) than at ({NUMBER})\.", blank)
    change = np.diff(predicted(amounts, ROW, age=[number(found[2]), None]))
    assert_allclose(change, number(found[1]), rtol=0.01)


def test_levels_read_by_their_highest_and_lowest(amounts):
    low, middle, high = predicted(amounts, ROW, **{NAME: ["low", "middle", LEVEL]})
    assert said(amounts, NAME) == (
        f'y is higher by {high - low:.3g} where {NAME} is "{LEVEL}" than where it is "low", the '
        "highest and lowest of 3 levels."
    )
    (dots,) = drawn(amounts, NAME).marks
    assert_allclose(np.diff(dots.x), [middle - high, low - middle])


@pytest.mark.filterwarnings("ignore:These rows are unlike the training rows")
def test_a_chart_draws_what_predicts_with_its_band_and_rows(amounts):
    rows, band, line, blank = drawn(amounts, "age").marks
    heights = predicted(amounts, ROW, age=[*line.x, None])
    assert_allclose(np.diff(heights), np.diff([*line.y, *blank.y]), atol=1e-9)
    lower, upper = np.split(band.y, 2)
    assert (lower < line.y).all()
    assert (line.y < upper[::-1]).all()
    assert rows.y.sum() / 2 == pytest.approx(0.9, abs=0.03)


def test_the_terminal_and_json_list_the_terms_by_importance(amounts):
    listed = amounts.explanation["terms"]
    assert [term["columns"] for term in listed] == [["size"], ["age"], [NAME]]
    freedom = {term["columns"][0]: term["degrees_of_freedom"] for term in listed}
    assert freedom == amounts.explanation["certificate"]["degrees_of_freedom"]
    assert sum(listed[2]["shares"]) == pytest.approx(1)
    assert len(listed[2]["stderr"]) == 3
    assert listed[1]["sentence"] in " ".join(amounts.explain().split())
    assert "\x1b" not in str(amounts) + amounts.explain()
    assert str(amounts).index("1. size: ") < str(amounts).index("2. age: ")
    assert f" {listed[1]['degrees_of_freedom']:.1f} " in amounts.explain()


@pytest.mark.parametrize("width", [380, 1200])
def test_the_page_draws_the_terms_and_keeps_text_as_text(amounts, open_page, tmp_path, width):
    amounts.save(tmp_path / "model")
    glassfit.load(tmp_path / "model").report(tmp_path / "report.html")
    page = open_page(tmp_path / "report.html", width)
    captions = page.locator("figcaption").all_text_contents()
    assert captions[captions.index("Importance") + 1 :][:3] == ["size", "age", NAME]
    assert page.inner_text("body").count(said(amounts, "age")) == 1
    assert "Effects are not causes" in page.inner_text("body")
    assert any(text.startswith("<b>a") for text in page.locator("svg text").all_text_contents())
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_log_model_reads_as_factors_and_its_exposure_as_a_proportion():
    rng = np.random.default_rng(1)
    kind, years = rng.integers(2, size=ROWS), rng.uniform(1, 5, ROWS)
    y = rng.poisson(years * np.array([4, 3])[kind])
    columns = {"kind": np.array(["a", "b"])[kind], "years": years, "y": y}
    model = fitted(columns, family="poisson", exposure="years")
    a, b = predicted(model, {"years": 2.0}, kind=["a", "b"])
    assert said(model, "kind").startswith(f'y is higher by {a / b - 1:.0%} where kind is "a"')
    assert said(model, "years") == "y is in proportion to years."
    ticks = drawn(model, "kind").x
    assert_allclose(np.exp(ticks.ticks), [number(text[1:]) for text in ticks.labels])
    assert "×1" in ticks.labels


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_two_classes_read_as_the_positive_one_s_odds(positive):
    rng = np.random.default_rng(2)
    x = rng.integers(2, size=ROWS)
    y = np.where(1.5 * x + rng.logistic(size=ROWS) > 1, "yes", "no")
    model = fitted({"x": x, "y": y}, positive=positive)
    pattern = rf'The odds that y is "{positive}" (rise|fall) by {SIZE} as x goes from 0 to 1\.'
    p = predicted(model, {}, f"probability_{positive}", x=[0, 1])
    before, after = p / (1 - p)
    told = ratio(*re.fullmatch(pattern, said(model, "x")).groups())
    assert told == pytest.approx(after / before, rel=0.03)
    assert np.diff(drawn(model, "x").marks[-1].y) == pytest.approx(np.log(after / before))


def test_many_classes_read_as_the_odds_between_the_two_that_a_term_sets_apart():
    rng = np.random.default_rng(3)
    x = rng.integers(2, size=ROWS)
    scores = np.outer(x - 0.5, [0, 0, 2, 0, -2, 0]) + rng.gumbel(size=(ROWS, 6))
    model = fitted({"x": x, "y": np.array([*"abcdef"])[scores.argmax(axis=1)]})
    pattern = rf'The odds of "(.)" against "(.)" (rise|fall) by {SIZE} as x goes from 0 to 1\.'
    one, other, *change = re.fullmatch(pattern, said(model, "x")).groups()
    assert {one, other} == {"c", "e"}
    p, q = (predicted(model, {}, f"probability_{name}", x=[0, 1]) for name in (one, other))
    assert ratio(*change) == pytest.approx((p / q)[1] / (p / q)[0], rel=0.05)
    chart = drawn(model, "x")
    assert {"c", "e"} < {mark.name for mark in chart.marks}
    assert "The 4 classes that it moves most are drawn, of 6." in chart.note


def test_a_pair_names_where_it_adds_most_and_least():
    rng = np.random.default_rng(4)
    x, kind = rng.uniform(0, 10, ROWS), rng.choice(["a", "b"], ROWS)
    y = x * (kind == "a") + rng.normal(size=ROWS) / 2
    model = fitted({"kind": kind, "x": x, "y": y}, pairs=1, family="gaussian")
    told = model.explanation
    alone = {term["columns"][0]: term for term in told["terms"] if len(term["columns"]) == 1}
    pattern = rf'\(({NUMBER})\) where kind is "(.)" and x is ({NUMBER})'
    most, least = re.findall(pattern, said(model, "kind", "x"))
    for size, level, at in (most, least):
        own = np.interp(number(at), alone["x"]["knots"], alone["x"]["values"])
        own += told["intercept"] + alone["kind"]["values"]["ab".index(level)]
        whole = predicted(model, {"kind": level}, x=[number(at)])
        assert whole - own == pytest.approx(number(size), rel=0.02)
    assert number(most[0]) > 2 > -2 > number(least[0])
    assert said(model, "x").startswith("Pairs aside, y rises")
    chart = drawn(model, "kind × x")
    assert chart.y.labels == ["a", "b"]
    assert chart.marks[0].z[0, -1] > 2


def test_a_pair_neither_names_nor_colours_a_corner_without_rows():
    axes = tuple(KnotsAxis(Number(name), np.array([0.0, 1.0])) for name in "ab")
    values, shares = np.zeros((3, 3, 1)), np.zeros((3, 3))
    values[:2, :2, 0], shares[:2, :2] = [[1, -2], [0, 99]], [[0.4, 0.3], [0.3, 0]]
    pair = alone(Surface(axes, values, shares))
    assert "(+1) where a is 0 and b is 0, and least (-2) where a is 0 and b is 1." in pair.sentence
    assert_allclose(terms.chart(pair).marks[0].z, [[1, 0], [-2, np.nan]])


def test_a_word_is_credited_with_all_that_it_adds():
    rng = np.random.default_rng(5)
    vocabulary = ["splendid", "dreadful", *(f"w{i}" for i in range(30))]
    notes = [" ".join(rng.choice(vocabulary, 5, replace=False)) for _ in range(400)]
    y = [3 * ("splendid" in note) - 2 * ("dreadful" in note) for note in notes]
    model = fitted({"note": notes, "y": y + rng.normal(size=400) / 4}, family="gaussian")
    (best, gain), (worst, loss) = re.findall(rf'by "(\S+)" \(({NUMBER})\)', said(model, "note"))
    assert best in ("splendid", "sple…")
    assert worst in ("dreadful", "drea…")
    none, *each = predicted(model, {}, note=["unheard", "splendid", "dreadful"])
    assert_allclose(each - none, [number(gain), number(loss)], rtol=0.01)
    labels = drawn(model, "note").y.labels
    assert [labels[0].split()[0], labels[-1].split()[0]] == [best, worst]


@pytest.mark.parametrize(
    ("phrase", "weight", "expected"),
    [(" lovely ", 1, '"lovely" (+3)'), (" lovely day ", 0.1, '"love…" (+2)')],
)
def test_the_start_of_a_word_is_named_only_if_no_word_speaks_for_it(phrase, weight, expected):
    words = Words("note", "", (" love", phrase), np.array([[2.0], [weight]]), np.full(2, 0.1))
    assert sentence(words.view(), PRICE, "") == f"price is raised most by {expected} in note."


def test_dates_read_as_dates_and_weekdays_keep_their_order():
    days = [date(2020, 1, 1) + timedelta(i) for i in range(ROWS)]
    y = [i / 50 + 3 * (day.weekday() == 2) for i, day in enumerate(days)]
    noise = np.random.default_rng(6).normal(size=ROWS) / 4
    model = fitted({"day": days, "y": y + noise}, family="gaussian")
    trend, week = (term["sentence"] for term in model.explanation["terms"][:2])
    pattern = rf"Cycles aside, y rises by {SIZE} with each year in day, from 2020-\S+ to 2022-\S+"
    assert number(re.fullmatch(pattern, trend)[1]) == pytest.approx(365.25 / 50, rel=0.03)
    assert 'where the weekday of day is "Wednesday"' in week
    assert [text.split()[0] for text in drawn(model, "day: weekday").y.labels] == [*WEEKDAYS]
    first = drawn(model, "day").marks[-1].x[0]
    assert datetime(1970, 1, 1) + timedelta(milliseconds=first) == datetime(2020, 1, 1)


@pytest.mark.parametrize(
    ("variable", "knots", "names"),
    [
        (
            DatePart("d", "month"),
            [1, 2 + 28 / 31, 12 + 30 / 31],
            "1 January|29 February|31 December",
        ),
        (DatePart("d", "hour"), [0, 13.5], "00:00|13:30"),
        (DatePart("d", "time"), [0, 1.25], "1970-01-01 00:00|1970-01-02 06:00"),
        (Number("x"), [2007, 2008, 12345.678], "2007|2008|12,350"),
        (Number("x"), [1e9 + 1, 1e9 + 2], "1,000,000,001|1,000,000,002"),
    ],
)
def test_knots_are_named_as_a_person_would(variable, knots, names):
    axis = NumericAxis.of(variable, np.array(knots))
    assert knot_names(axis, np.arange(len(knots))) == names.split("|")


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (
            curve(np.arange(11.0), np.maximum(np.arange(11) - 6, 0)),
            "price hardly moves as x goes from 0 to 6, then rises by 4 from there to 10.",
        ),
        (
            curve([0.0, 5.0], [0, 7], np.array([0.999, 0.001])),
            "price rises by 7 as x goes from 0 to 5.",
        ),
        (curve([0.0, 5.0], [0, 0]), "price stays level as x goes from 0 to 5."),
        (
            curve(np.arange(11.0), np.arange(11) % 2),
            "price jumps up and down as x goes from 0 to 10, by 1 from lowest to highest.",
        ),
    ],
)
def test_odd_curves_get_true_sentences_and_charts(term, expected):
    assert sentence(term.view(), PRICE, "") == expected
    assert_allclose(terms.chart(alone(term)).marks[-1].y, term.values[:, 0])


def test_steps_are_drawn_level_up_to_the_next_knot():
    class Steps(Curve):
        def view(self):
            return replace(super().view(), joined_by="steps")

    line = terms.chart(alone(Steps(**vars(curve([0.0, 1.0, 3.0], [5, 7, 6]))))).marks[-1]
    assert [*zip(line.x, line.y, strict=True)] == [(0, 5), (1, 5), (1, 7), (3, 7), (3, 6)]


def test_a_wild_range_does_not_squash_a_curve():
    knots = np.r_[np.linspace(-1, 1, 299), 1e6]
    chart = terms.chart(alone(curve(knots, np.tanh(knots))))
    assert chart.marks[-1].x.max() <= 1
    assert "The whole curve runs from -1 to 1,000,000." in chart.note
    skewed = np.geomspace(1, 1e6, 100)
    assert terms.chart(alone(curve(skewed, np.log(skewed)))).x.kind == "log"


def test_a_histogram_allows_for_uneven_knots():
    knots = np.linspace(0, 1, 201) ** 2
    shares = np.r_[0.5, np.ones(199), 0.5] / 200
    heights = terms.chart(alone(curve(knots, knots, shares))).marks[0].y[1::4]
    assert_allclose(heights, np.diff(np.sqrt(np.linspace(0, 1, terms.BINS + 1))), rtol=0.05)


def test_many_levels_are_drawn_by_their_ends_and_all_are_listed():
    names, values, none = tuple(map(str, range(3000))), np.arange(3000.0)[:, None], np.zeros(1)
    told = alone(Levels(Category("shop"), names, values, none, none, np.zeros(0, int), None))
    chart = terms.chart(told)
    assert chart.marks[0].x.tolist() == [*range(2999, 2979, -1), *range(19, -1, -1)]
    assert "The 20 highest and lowest of 3,000 are drawn." in chart.note
    assert len(figure.drawn(chart)) < 24_000
    assert "; 1500: 1500; " in listing(told)[0].blocks[0].text
    shown, folded = terms.blocks([alone(curve([0.0, 1.0], [0, 1]))] * 45)
    assert [len(flow.blocks) for flow in (shown, *folded.blocks)] == [12, 33]


def test_levels_that_share_a_value_are_shown_together():
    values, none = np.array([[1.0], [-2], [1]]), np.zeros(1)
    shares, places = np.array([0.2, 0.3, 0.5]), np.zeros(0, int)
    told = alone(
        Levels(Category("x"), ("a", "b", "c"), values, none, none, places, None, None, shares)
    )
    assert terms.chart(told).y.labels == ["c, a (70%)", "b (30%)"]
    assert listing(told)[0].blocks[0].text == "a, c: 1; (blank), (any other): 0; b: -2."


def test_a_category_that_tells_only_by_its_blanks_is_drawn():
    rng = np.random.default_rng(0)
    known = rng.random(ROWS) < 0.3
    cabins = [f"c{k % 70}" if k else None for k in known.cumsum() * known]
    x = rng.normal(size=ROWS)
    model = fitted({"deck": cabins, "x": x, "y": rng.normal(x + 2 * known)})
    (told,) = (one for one in term_summaries(model._fitted) if one.term.title == "deck")
    assert not len(told.view.values)
    assert "(blank)" in str(listing(told))
    assert "deck" in model._repr_html_()


def test_a_column_in_an_index_is_told_with_that_aside():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 2000))
    y = rng.normal(2 * np.sin(a + b) + np.abs(a) * 2, 0.3)
    model = fitted({"a": a, "b": b, "y": y}, indexes=1, folds=2)
    assert said(model, "a").startswith("Indexes aside, y falls")
    (index,) = (term for term in model.explanation["terms"] if len(term["columns"]) == 2)
    assert index["sentence"].startswith("Its columns' other terms aside, y ")


def test_an_index_says_what_its_blanks_count_as():
    rng = np.random.default_rng(0)
    a, b = rng.normal(5, 1, (2, 1500))
    y, a[:100] = rng.normal(2 * np.sin(2 * (a - b)), 0.3), np.nan
    model = fitted({"a": a, "b": b, "y": y}, indexes=1, folds=2)
    index = next(one for one in term_summaries(model._fitted) if one.term.kind == "index")
    text = str(listing(index))
    (fill,) = re.findall(rf"({NUMBER}) for a", text)
    assert "(blank)" not in text
    assert number(fill) == pytest.approx(np.nanmedian(a), abs=0.01)


def test_a_power_law_is_told_by_its_exponents():
    rng = np.random.default_rng(0)
    a, b = np.exp(rng.uniform(0, 3, (2, ROWS)))
    columns = {"a": a, "b": b, "y": a**1.75 / b * rng.gamma(100, 0.01, ROWS)}
    model = fitted(columns, family="gamma", folds=2)
    for name, power in {"a": 1.75, "b": -1}.items():
        (told,) = re.findall(rf"with the exponent ({NUMBER})", said(model, name))
        assert number(told) == pytest.approx(power, abs=0.04)


def test_a_fine_map_is_labelled_by_its_whole_range():
    rng = np.random.default_rng(0)
    east, north = rng.uniform(0, 1, (2, 3000))
    peak = 5 * np.exp(-((east - 0.5) ** 2 + (north - 0.5) ** 2) / 0.02)
    columns = {"longitude": east - 120, "latitude": north + 40, "y": rng.normal(peak, 0.2)}
    model = fitted(columns, pairs=30, folds=2)
    (tile,) = card.blocks(term_summaries(model._fitted))[-1].charts
    low, high = map(number, re.findall(NUMBER, tile.note))
    assert high - low == pytest.approx(5, abs=0.8)


def test_a_wave_is_told_with_both_its_turns_and_a_constraint_is_stated():
    rng = np.random.default_rng(0)
    x, z = rng.uniform(-2, 2, (2, ROWS))
    y = rng.normal(1.5 * np.sin(2 * x) + z / 2, 0.3)
    summary = " ".join(fitted({"x": x, "z": z, "y": y}, increasing="z").summary().split())
    assert re.search(r"falls from \S+ to \S+ \(at \S+\), then rises to .*, then falls", summary)
    assert "By constraint, the predicted y never falls with a rise in z." in summary

"""Each number and direction that a sentence gives is checked against `predict` and the rows."""

import re
import shutil
import subprocess
from dataclasses import replace
from functools import cache
from html import unescape

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import glassfit
from glassfit.core.diagnostics import collect_warnings
from glassfit.model.decomposition import acting_together
from glassfit.model.features.index import WeightedSum
from glassfit.model.features.numbers import Amount, Number, WholeNumbers
from glassfit.model.terms.curve import Curve
from glassfit.model.terms.surface import KnotsAxis, Surface
from glassfit.predict.account import Account
from glassfit.predict.typical import UsualValues
from glassfit.present.explain import drivers
from glassfit.present.explain.terms import TermSummary, drawn_terms
from glassfit.present.explain.units import EffectScale
from glassfit.present.report.fit import card, opening, terms, values, view, whatif

N = r"-?\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?"
FIGURE = rf"(?:under |over )?{N}%?"
ROWS = 500
CASES = [
    (kind, family, seed)
    for seed, family in enumerate(["additive", "linear", "spline", "polynomial", "additive"])
    for kind in ("amount", "price", "yes", "no")
]


@cache
def made_up(kind, family, seed):
    """A bend, a slope with blanks, a flag, and levels of which one is rare and far out."""
    rng = np.random.default_rng([seed, len(kind)])
    a, b, flag = rng.uniform(10, 50, ROWS), rng.lognormal(size=ROWS), rng.integers(2, size=ROWS)
    town = rng.choice(4, ROWS, p=[0.5, 0.3, 0.19, 0.01])
    s = rng.choice([-1, 1], 4)
    score = (
        s[0] * ((a - 25) / 15) ** 2 + s[1] * np.log(b) / 2 + s[2] * np.array([0, 1, -1, 3])[town]
    )
    score += s[3] * flag * (a / 8 - 3 if seed > 2 else 1)
    y = {
        "amount": 100 + 20 * score + 5 * rng.normal(size=ROWS),
        "price": 1000 * np.exp(score / 3 + rng.normal(size=ROWS) / 10),
    }.get(kind, np.where(score - score.mean() > rng.logistic(size=ROWS), "yes", "no"))
    table = pl.DataFrame(
        {
            "a": a,
            "b": pl.Series(np.where(rng.random(ROWS) < 0.08, np.nan, b)).fill_nan(None),
            "flag": flag * 1.0,
            "town": np.array(["Brig", "Sion", "Visp", "Zug"])[town],
            "y": y,
        }
    )
    positive = {"positive": kind} if kind in ("yes", "no") else {}
    return glassfit.fit(table, "y", models=family, validation_size=0.25, **positive), table


def predicted(model, rows, **asked):
    with collect_warnings():
        return model.predict(rows, contributions=True, **asked)


def at(model, *changes):
    typical = dict.fromkeys(["a", "b", "flag", "town"]) | model.scorer().typical
    schema = dict.fromkeys(typical, pl.Float64) | {"town": pl.String}
    return predicted(model, pl.DataFrame([typical | one for one in changes], schema=schema))


def value(text):
    return float(re.search(N, text)[0].replace(",", "")) / (100 if text.endswith("%") else 1)


def assert_says(text, truth, slack=0.0):
    """To the last digit that is written."""
    if text.startswith(("under", "over")):
        assert (truth < value(text)) == text.startswith("under")
        return
    whole, _, decimals = re.search(N, text)[0].replace(",", "").partition(".")
    unit = 10.0 ** (-len(decimals) or min(len(whole) - len(whole.rstrip("0")), len(whole) - 1))
    unit /= 100 if text.endswith("%") else 1
    assert abs(value(text) - truth) <= 0.501 * unit + slack * abs(truth), (text, truth)


def shown(model, scores):
    low, high = model._fitted.model.low, model._fitted.model.high
    return np.clip(model._fitted.scale.inverse(np.asarray(scores)), low, high or np.inf)


def parts_of(model, rows, columns):
    """The contributions that belong to these columns, added up."""
    names = [tuple(c.removeprefix("contribution_").split(" × ")) for c in rows.columns]
    names = [n for n, c in zip(names, rows.columns, strict=True) if c.startswith("contribution_")]
    (group,) = (g for g in acting_together(names) if set(g.columns) == set(columns))
    return sum(rows[f"contribution_{' × '.join(names[j])}"].to_numpy() for j in group.parts)


def cell(name, text):
    return None if text == "blank" else text.strip('"') if name == "town" else value(text)


def assert_supported(table, cells):
    (name, x), *others = cells.items()
    if name in ("a", "b") and x is not None and not others:  # it has rows on either side
        assert min((table[name] <= x).sum(), (table[name] >= x).sum()) >= 8, cells
        return
    near = pl.lit(True)
    for name, x in cells.items():
        column = pl.col(name)
        reach = 0 if name in ("town", "flag") else table[name].std() / 2
        near &= column.eq_missing(x) if x is None or not reach else (column - x).abs() <= reach
    assert table.filter(near).height >= (10 if len(cells) == 1 else 5), cells


@pytest.mark.parametrize("case", CASES, ids=str)
def test_each_reason_has_the_row_s_cells_its_prediction_and_the_right_sign(case):
    model, table = made_up(*case)
    rows = predicted(model, table[:40], reasons=3)
    answer = f"probability_{case[0]}" if case[0] in ("yes", "no") else "prediction"
    free = rows.select("^contribution_[^(].*$").sum_horizontal().to_numpy()
    for i, row in enumerate(rows.iter_rows(named=True)):
        for reason in filter(None, (row[f"reason_{k}"] for k in (1, 2, 3))):
            fact, verb, span = re.fullmatch(r"(.*): (raises|lowers) [^,]*(.*)", reason).groups()
            if "limits" in fact:
                continue
            cells = dict(re.findall(rf"(a|b|flag|town) is ({N}|\w+)", fact))
            for name, text in cells.items():
                exact = name == "town" or row[name] is None
                assert cell(name, text) == (row[name] if exact else pytest.approx(row[name], 1e-4))
            if typical := re.search(r"\(typically (.*)\)", fact):
                assert cell(*cells, typical[1]) == model.scorer().typical[next(iter(cells))]
            step = parts_of(model, rows, cells)[i]
            assert (step > 0) == (verb == "raises")
            figures = re.findall(FIGURE, span)
            assert_says(figures[0], shown(model, free[i] - step))
            assert_says(figures[-1], row[answer])


@pytest.mark.parametrize("case", CASES, ids=str)
def test_each_driver_quotes_predictions_where_there_are_rows(case):
    model, table = made_up(*case)
    for driver in Account(model._fitted).drivers:
        text, name = drivers.sentence(model._fitted, driver), driver.columns[0]
        text, _, blank = text.partition(" At a blank it is ")
        if blank:
            rows = at(model, {name: None})
            truth = shown(model, rows["contribution_base"] + rows[f"contribution_{name}"])
            assert_says(blank[:-1], truth[0], slack=0.002)
            assert_supported(table, {name: None})
        if along := re.fullmatch(rf"As it goes from ({N}) to ({N}), (.*)\.", text):
            if "up and down" in text:
                continue
            places = [along[1], *re.findall(rf"\(at ({N})\)", text), along[2]]
            figures = re.findall(rf"(?:from|to) ({FIGURE})", along[3])
            steps = np.diff([*map(value, figures)])
            for verb, step in zip(re.findall("rises|falls", text), steps, strict=True):
                assert step * (1 if verb == "rises" else -1) >= 0
            points = [{name: value(place)} for place in places]
        elif levels := re.findall(rf'(?:highest|lowest) \(({FIGURE})\) for "(\w+)"', text):
            figures, points = [f for f, _ in levels], [{name: level} for _, level in levels]
            assert value(figures[0]) >= value(figures[1])
        elif joint := re.findall(rf"({FIGURE}) where (.*?)(?:, but|\.$)", text):
            figures = [figure for figure, _ in joint]
            facts = (re.findall(rf'(\w+) is ({N}|"\w+"|blank)', where) for _, where in joint)
            points = [{name: cell(name, x) for name, x in own} for own in facts]
        else:  # a term's own sentence, which the next test reads
            own = {one.sentence for one in drawn_terms(model._fitted)}
            assert (
                text.removeprefix("The largest of their terms: ") in own
                or text.startswith("It hardly moves")
                or not text
            )
            continue
        rows = at(model, *points)
        truths = shown(model, rows["contribution_base"] + parts_of(model, rows, driver.columns))
        for figure, truth, point in zip(figures, truths, points, strict=True):
            assert_says(figure, truth, slack=0.002)
            assert_supported(table, point)


SIZE = rf"(?:about )?((?:a factor of )?{N}%?)"


def assert_changes(model, way, size, change, slack=0.03):
    assert (change > 0) == way.startswith(("rise", "higher"))
    if model._fitted.scale.kind == "identity":
        assert_says(size, abs(change), slack)
    elif size.endswith("%"):
        assert_says(size, abs(np.expm1(change)), slack)
    else:
        assert_says(size.removeprefix("a factor of "), np.exp(abs(change)), slack)


def check_a_pair(model, table, columns, text):
    for sign, size, where in re.findall(r"\(([-+×])(\S+)\) where (.*?)(?:, and l|\.$)", text):
        facts = re.findall(rf'(\w+) is ({N}|"\w+"|blank)', where)
        if {name for name, _ in facts} == set(columns):  # and so neither axis is an index
            point = {name: cell(name, x) for name, x in facts}
            truth = at(model, point)[f"contribution_{' × '.join(columns)}"].item()
            assert_says(size, np.exp(truth) if sign == "×" else truth * int(f"{sign}1"), 0.02)
            assert_supported(table, point)


def check_a_column(model, table, name, sentence):
    def change(start, end):
        return np.diff(at(model, {name: start}, {name: end})[f"contribution_{name}"])[0]

    text, _, blank = sentence.partition("; ")
    slope = rf"(rise|fall)s? by {SIZE} with each step of ({N}) .* from ({N}) to ({N})"
    if found := re.search(slope, text):
        step, low, high = map(value, found.groups()[2:])
        assert_changes(model, found[1], found[2], change(low, high) / (high - low) * step)
    elif found := re.search(rf"the exponent ({N}), from ({N}) to ({N})", text):
        power, low, high = map(value, found.groups())
        for end in (low * high) ** 0.5, high:
            assert change(low, end) == pytest.approx(power * np.log(end / low), rel=0.05)
    elif found := re.search(rf'(higher|lower) by {SIZE} where town is "(\w+)" .* "(\w+)"', text):
        assert_changes(model, found[1], found[2], change(found[4], found[3]))
        for level in found[3], found[4]:
            assert_supported(table, {"town": level})
    else:
        start = value(re.search(rf"goes from ({N})", text)[1])
        for leg in text.split(", then "):
            end = value(re.findall(rf" to ({N})", leg)[-1])
            if moved := re.search(rf"(rise|fall)s? by {SIZE}", leg):
                assert_changes(model, moved[1], moved[2], change(start, end))
            start = end
    if found := re.search(rf"(higher|lower) by {SIZE} than at ({N})", blank):
        assert_changes(model, found[1], found[2], change(value(found[3]), None))


@pytest.mark.parametrize("case", CASES, ids=str)
def test_each_term_s_sentence_gives_the_changes_in_its_contribution(case):
    model, table = made_up(*case)
    terms = drawn_terms(model._fitted)
    assert len(terms) >= 2
    for term in terms:
        if len(columns := term.term.columns) > 1:
            check_a_pair(model, table, columns, term.sentence)
        else:
            check_a_column(model, table, columns[0], term.sentence)


@pytest.mark.parametrize(
    "case", [case for case in CASES if case[1] == "linear" or not case[2]], ids=str
)
def test_a_prediction_can_be_worked_by_hand_from_the_page(case):
    model, _ = made_up(*case)
    terms, row = drawn_terms(model._fitted), {}
    total = value(re.search(rf"start from ({N})", values.by_hand(model._fitted, terms).text)[1])
    for term in (term for term in terms if len(term.term.columns) == 1):
        (name,), text = term.term.columns, values.listing(term)[0].blocks[0].text
        places, adds = re.findall(rf"([^;:]+): ({N})", text)[0]
        place = next(p for p in places.split(", ") if "(" not in p)
        row[name], total = cell(name, place.strip()), total + value(adds)
    rows = at(model, row)
    joint = [c for c in rows.columns if " × " in c or "limits" in c]
    truth = rows.select("^contribution_.*$").drop(joint).sum_horizontal().item()
    assert total == pytest.approx(truth, rel=1e-3, abs=1e-3)


def test_the_card_has_every_term_on_one_scale():
    model, _ = made_up("amount", "spline", 2)
    *_, tiles = card.blocks(drawn_terms(model._fitted))
    assert {chart.title for chart in tiles.charts} == {"a", "b", "flag", "town"}
    assert len({tuple(chart.y.range) for chart in tiles.charts}) == 1
    line = next(chart for chart in tiles.charts if chart.title == "a").marks[-1]
    assert_allclose(line.y, at(model, *({"a": x} for x in line.x))["contribution_a"], atol=1e-6)


def test_the_card_is_the_first_printed_page(open_page, program, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 42))
    table = {f"a_rather_long_name_{j}": x for j, x in enumerate(X.T)}
    model = glassfit.fit(table | {"y": X.sum(axis=1) + rng.normal(size=400)}, "y", models="linear")
    model.report(tmp_path / "report.html")
    reader = program(shutil.which("pdftotext"), "poppler-utils")
    open_page(tmp_path / "report.html").pdf(path=tmp_path / "report.pdf", format="Letter")
    printed = subprocess.check_output([reader, "-raw", tmp_path / "report.pdf", "-"], text=True)
    first, second, *_ = printed.split("\f")
    assert "How good is it?" in first
    assert len(re.findall(r"\d: [-+]\d", first)) == 2 * 42
    assert second.lstrip().startswith(("Also worth knowing", "What each column does"))


def test_one_model_has_one_account_and_one_colour_whatever_the_seed():
    _, table = made_up("yes", "linear", 1)
    fits = [glassfit.fit(table, "y", models="linear", seed=seed)._fitted for seed in range(4)]
    assert len({opening.verdict(one).tone for one in fits}) == 1
    _, table = made_up("amount", "linear", 1)
    models = [glassfit.regress(table, "y ~ a + flag + town")._fitted]
    for seed in range(4):
        one = glassfit.fit(table.drop("b"), "y", models="linear", transform="none", seed=seed)
        models.append(one._fitted)
    same = [one for one in models[1:] if one.report.chosen.params == models[1].report.chosen.params]
    assert len(same) > 1
    assert len({tuple(opening.matters(one)[1].items) for one in same}) == 1


def test_a_column_in_an_interaction_is_blamed_with_the_sign_of_its_whole_effect():
    rng = np.random.default_rng(0)
    age, smoke = rng.uniform(20, 40, 300), rng.integers(2, size=300)
    weight = 3000 + smoke * (600 - 30 * age) + 20 * rng.normal(size=300)
    model = glassfit.regress({"age": age, "smoke": smoke, "weight": weight}, "weight ~ age * smoke")
    row = predicted(model, {"age": 30, "smoke": 0}, reasons=3).row(0, named=True)
    assert row["contribution_smoke"] < 0
    assert row["reason_1"].startswith("age is 30 and smoke is 0: raises")
    assert row["reason_2"] is None


def test_the_typical_row_keeps_usual_blanks_and_is_no_real_row():
    rng = np.random.default_rng(0)
    size, pool = rng.uniform(50, 200, 600), np.where(rng.random(600) < 0.03, "heated", None)
    y = size + 80 * (pool == "heated") + rng.normal(size=600)
    table = pl.DataFrame({"size": size, "pool": pool.tolist(), "y": y})
    model = glassfit.fit(table, "y", models="linear")
    typical = model.scorer().typical
    assert typical == {"size": pytest.approx(np.median(size), abs=6), "pool": None}
    assert typical["size"] not in size
    older = replace(model._fitted, profile=replace(model._fitted.profile, typical=(), groups=()))
    assert glassfit.Model(older).scorer().typical["pool"] is None
    assert [name for name, _ in drivers.drivers(older, 1)] == ["size"]


def test_the_typical_row_is_not_in_the_middle_of_a_ring():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 1000)
    ring = pl.DataFrame({"east": np.cos(angle), "north": np.sin(angle)})
    assert np.hypot(*UsualValues(ring, {}, ())(np.arange(1000), ring.columns)) > 0.9


def test_the_worst_misses_are_given_by_line_and_size_and_a_weak_segment_is_named(tmp_path):
    rng = np.random.default_rng(0)
    x, shop = rng.uniform(0, 10, 900), rng.choice(["a", "b", "c"], 900)
    y = 3 * x + 5 * (shop == "b") + rng.normal(size=900) * np.where(shop == "c", 3, 0.5)
    y[[99, 499]] += [25, -20]
    lines = pl.DataFrame({"x": x, "shop": shop, "y": y}).write_csv()
    (tmp_path / "t.csv").write_text(f"Sales in May\n\n{lines}")
    model = glassfit.fit(tmp_path / "t.csv", "y", models="linear", transform="none", wild="keep")
    found = model.result["misses"]
    assert [(one["row"], np.sign(one["size"])) for one in found["worst"][:2]] == [
        (103, 1),
        (503, -1),
    ]
    assert set(found["worst"][0]) == {"row", "size"}
    (weak,) = found["segments"]
    assert (weak["column"], weak["value"], weak["rows"]) == ("shop", '"c"', sum(shop == "c"))
    assert weak["actual"] == pytest.approx(y[shop == "c"].mean())
    assert weak["miss"] == pytest.approx(3 * np.sqrt(2 / np.pi), rel=0.15)
    text = unescape(view.page(model._fitted).html())
    assert re.search(r"row 103 \(2\d too low\); row 503 \([12]\d too high\)", text)


def test_with_time_the_first_screen_says_that_the_test_was_later_and_links_its_chart():
    _, table = made_up("amount", "linear", 1)
    model = glassfit.fit(table.with_row_index("day"), "y", time="day", models="linear")
    page = unescape(view.page(model._fitted).html())
    assert 'On rows from later in "day" than it learned from' in page.split("<nav")[0]
    assert 'href="#how-it-does-on-later-rows"' in page
    assert "over time" in page.split('id="how-it-does-on-later-rows"')[1].split("<h2")[0]


def test_a_map_is_in_true_proportions_and_an_index_shows_its_formula():
    east, north = np.array([10.0, 12, 14]), np.array([59.0, 61])
    shares = np.zeros((4, 3))
    shares[:3, :2] = [[0.3, 0], [0.2, 0.2], [0, 0.3]]
    axes = KnotsAxis(Number("lon"), east), KnotsAxis(Number("lat"), north)
    place = Surface(axes, np.arange(12.0).reshape(4, 3, 1), shares, is_map=True)
    scale = EffectScale("amount", "price")
    chart = terms.chart(TermSummary(0, place, 1.0, None, "", scale, ()))
    assert chart.square
    assert_allclose(np.diff(chart.marks[0].x), [1, 1])  # half of 2°, at 60° north
    assert_allclose(chart.marks[0].z, [[0, 3, np.nan], [np.nan, 4, 7]])

    amounts = tuple(Amount(name * 40, 1.0, 0.0, 2.0) for name in "ab")
    index = WeightedSum(amounts[0].column, "index 1", amounts, np.array([1.0, -2.0]), False)
    curve = Curve(index, np.array([0.0, 1.0]), np.array([[0.0], [1.0]]), None, "flat")
    told = TermSummary(0, curve, 1.0, None, "", scale, ())
    formula = f"index 1 = {'a' * 40} - 2·{'b' * 40}."
    assert terms.chart(told).note.startswith(formula)
    assert formula in card.blocks([told])[-1].charts[0].note


@pytest.mark.parametrize(("low", "high"), [(None, 25.5), (3.5, None), (0, None), (None, None)])
def test_a_target_that_is_cut_off_is_a_finding_unless_at_0(low, high):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 10, 400)
    y = np.clip(3 * x + rng.normal(size=400), -np.inf if low is None else low, high)
    model = glassfit.fit({"x": x, "y": y}, "y", models="linear")
    told = [one.message for one in model.findings if one.code == "capped_target"]
    cap = low or high
    assert len(told) == bool(cap)
    for message in told:
        assert f"is exactly {cap}, " in message
        assert f"in {sum(y == cap)} of 400 rows" in message


def test_the_what_if_panel_knows_the_range_of_whole_numbers_taken_as_levels():
    rng = np.random.default_rng(0)
    rooms = rng.integers(1, 6, 400)
    y = np.array([0, 9, 2, 7, 1, 8])[rooms] + rng.normal(size=400)
    fitted = glassfit.fit({"rooms": rooms, "y": y}, "y", models="linear")._fitted
    assert isinstance(fitted.model.variables[0], WholeNumbers)
    (panel,) = whatif.panel(fitted)
    assert panel.model["inputs"][0]["range"] == [1, 5]

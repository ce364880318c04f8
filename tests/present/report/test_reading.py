"""Whole reports in a browser: on a phone, in the dark, without scripts and on paper."""

import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe

import glassfit

LONG = "A very long column name that someone typed into a spreadsheet"
AREA = 'שטח (מ"ר)'
CLASSES = [f"Class {k} with a name that goes on and on for sixty characters" for k in range(20)]
FAULTS = """() => {
    const faults = [], box = (element) => element.getBoundingClientRect();
    const overlap = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
    for (const plot of document.querySelectorAll(".plot")) {
        const seen = [], room = box(plot);
        for (const label of plot.querySelectorAll(".ticks text:not([transform])")) {
            const a = box(label), text = label.textContent;
            if (!a.width) continue;
            if (overlap(a, room, "left", "right") < a.width - 1) faults.push(`${text} is cut`);
            for (const [b, other] of seen)
                if (overlap(a, b, "left", "right") > 1 && overlap(a, b, "top", "bottom") > 3)
                    faults.push(`${text} lies on ${other}`);
            seen.push([a, text]);
        }
    }
    for (const part of document.querySelectorAll("html, .table"))
        if (part.scrollWidth > part.clientWidth + 1) faults.push(part.innerText.slice(0, 40));
    return faults;
}"""


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("reports")
    k, noise = np.arange(400) % 20, rng.normal(size=(3, 400))
    table = pl.DataFrame(
        {
            LONG: k + noise[0],
            AREA: k % 4 + noise[1] / 3,
            "עיר": rng.choice(["חיפה", "القاهرة"], 400),
        }
    )
    priced = table.with_columns(price=1e6 * (pl.col(LONG) + pl.col(AREA) ** 2 + noise[2]))
    found = {
        "classes": glassfit.fit(
            table.with_columns(kind=np.take(CLASSES, k)), "kind", models="linear", folds=2
        ),
        "additive": glassfit.fit(priced, "price", models="additive", folds=2),
        "regress": glassfit.regress(priced, "price ~ ."),
        "cluster": glassfit.cluster(table),
        "density": glassfit.density(table),
    }
    for name, result in found.items():
        result.report(folder / f"{name}.html")
    return folder


@pytest.mark.parametrize("name", ["classes", "additive", "regress", "cluster", "density"])
def test_nothing_is_cut_or_overlaps(reports, open_page, name):
    page = open_page(reports / f"{name}.html")
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    for width in 1280, 700, 390:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(FAULTS) == []


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 390)])
def test_axe_finds_nothing_against_wcag_aa(reports, open_page, theme, width):
    page = open_page(reports / "additive.html", width)
    page.emulate_media(color_scheme=theme)
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    rules = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
    found = Axe().run(page, options={"runOnly": rules, "resultTypes": ["violations"]})
    assert found.violations_count == 0, found.generate_report()


def test_the_first_screen_holds_the_verdict_the_score_and_the_drivers(reports, open_page):
    page = open_page(reports / "additive.html")
    for part in ".verdict", ".meters", "ol.points":
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < 720


def test_a_class_keeps_its_colour_and_what_is_left_out_is_said(reports, open_page):
    page = open_page(reports / "classes.html")
    keys = page.locator(".key:not(.ramp)").evaluate_all("""all => all.map(key => [
        key.textContent,
        key.querySelector("line")?.getAttribute("stroke")
            ?? key.querySelector(".points").getAttribute("fill"),
    ])""")
    drawn = {(name, colour) for name, colour in keys if name in CLASSES}
    assert len(drawn) == len(dict(drawn)) == len(set(dict(drawn).values())) > 8
    text = page.inner_text("body")
    assert "The 6 commonest are drawn, of 20 classes." in text
    assert "The 4 classes that it moves most are drawn, of 20." in text
    by_class = page.locator("table", has_text="most often taken for").locator("td:first-child")
    assert sorted(by_class.all_text_contents()) == sorted(CLASSES)


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_it_prints_whole_without_scripts(reports, browser, tmp_path, paper):
    if not shutil.which("pdftotext"):
        pytest.skip("this needs pdftotext: apt-get install poppler-utils")
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto((reports / "classes.html").as_uri())
        assert page.locator(".plot .boxes rect").first.is_visible()
        assert page.locator(".what-if").is_hidden()
        folded = page.locator("details td.number").all_text_contents()
        page.pdf(path=tmp_path / "report.pdf", format=paper)
    printed = subprocess.check_output(
        ["pdftotext", "-raw", tmp_path / "report.pdf", "-"], text=True
    )
    assert len(folded) > 100
    assert set(filter(None, folded)) <= set(printed.split())


def test_the_penguins_weigh_little(examples, tmp_path):
    model = glassfit.fit(examples / "penguins.csv", "body_mass_g", models="additive", folds=2)
    model.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 500_000

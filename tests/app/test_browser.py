import io
import re
import shlex
import sqlite3

import polars as pl
import pytest
import xlsxwriter
from playwright.sync_api import expect

import glassfit
from glassfit.app.site.examples import EXAMPLES

PATIENCE = 120_000  # ms; a first fit compiles
TRICKY = "<img src=x onerror=alert(1)>"
FLATS = pl.read_csv(EXAMPLES["rents"].text().encode()).head(120).rename({"district": TRICKY})

expect.set_options(timeout=PATIENCE)


@pytest.fixture
def page(browser, app):
    """A script's error, a broken policy, an alert or a request to elsewhere fails the test."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    page, here = context.new_page(), (f"http://127.0.0.1:{app.port}/", "data:", "blob:")
    page.set_default_timeout(PATIENCE)
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(here) or faults.append(sent.url))
    page.on(
        "dialog", lambda box: (box.type == "confirm" or faults.append(box.message), box.accept())
    )
    page.goto(app.address)
    yield page
    context.close()
    assert faults == []


def drop(page, name, content):
    page.set_input_files("[type=file]", {"name": name, "mimeType": "", "buffer": content})


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("link", name=label).click()
    return download.value.path()


def workbook():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        FLATS.write_excel(book, "flats")
        pl.DataFrame({"year": [2020, 2021], "total": [3, 4]}).write_excel(book, "totals")
    return file.getvalue()


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    fits = page.evaluate("document.documentElement.scrollWidth <= 360")
    page.set_viewport_size({"width": 1280, "height": 720})
    return fits


def test_from_a_file_to_a_model_that_goes_elsewhere(page, cli, tmp_path, folder):
    expect(page.locator("footer")).to_contain_text(str(folder))
    drop(page, "paper.pdf", b"%PDF-1.7")
    expect(page.get_by_role("alert")).to_have_text(re.compile(r"^paper\.pdf is a web page, a doc"))
    (tmp_path / "my flats.xlsx").write_bytes(workbook())
    drop(page, "my flats.xlsx", workbook())
    page.wait_for_url("**/tables/*")  # and for its script

    page.get_by_label("Sheet").select_option("totals")
    expect(page.locator(".lead")).to_contain_text("2 rows and 2 columns")
    page.get_by_label("Sheet").select_option("flats")
    expect(page.locator("#foreseen")).to_contain_text('"deposit" gives "rent" away')
    expect(page.locator("#foreseen")).to_contain_text('Set aside "flat_id"')
    page.get_by_role("button", name="Leave it out").click()
    expect(page.locator("#foreseen")).not_to_contain_text("deposit")

    page.get_by_label(f"Kind of {TRICKY}").select_option("number")
    expect(page.get_by_role("alert")).to_contain_text(f'"{TRICKY}" in my flats.xlsx should hold')
    page.reload()
    expect(page.get_by_label(f"Kind of {TRICKY}")).to_have_value("number")
    page.get_by_label(f"Kind of {TRICKY}").select_option("")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.get_by_label("deposit", exact=True)).not_to_be_checked()
    assert fits_a_phone(page)
    page.get_by_text("The model", exact=True).first.click()
    page.get_by_label("Kind of model").select_option("linear")
    page.get_by_role("button", name="Run").click()

    report = page.frame_locator("iframe")
    expect(report.get_by_role("heading", level=1)).to_have_text("Predicting rent")
    page.wait_for_load_state()
    assert fits_a_phone(page)
    model = glassfit.load(downloaded(page, "Model"))
    assert model.result["features"] == [TRICKY, "size_m2", "built", "balcony"]

    case = {TRICKY: "Lakeside", "size_m2": 120, "built": 1990, "balcony": "yes"}
    page.get_by_label(TRICKY).select_option("Lakeside")
    page.get_by_label("balcony").select_option("yes")
    page.get_by_label("built").fill("1990")
    page.get_by_label("size_m2").fill("large")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text('"large" for "size_m2"')
    page.get_by_label("size_m2").fill("120")
    page.keyboard.press("Enter")
    row = model.predict(case, 0.9, reasons=1).row(0, named=True)
    expect(page.locator(".prediction b")).to_have_text(f"{row['prediction']:,.0f}")
    expect(page.locator(".prediction")).to_contain_text(
        "{lower:,.0f} to {upper:,.0f}".format(**row)
    )
    expect(page.locator(".reasons li").first).to_have_text(row["reason_1"])

    new = FLATS.drop("rent").head(5)
    expected = pytest.approx(model.predict(new)["prediction"].to_list(), rel=5e-6)  # six digits
    drop(page, "new.csv", new.write_csv().encode())
    assert (
        pl.read_csv(downloaded(page, "predictions for new.csv"))["prediction"].to_list() == expected
    )
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE data ({', '.join(f'[{name}]' for name in new.columns)})")
    database.executemany("INSERT INTO data VALUES (?, ?, ?, ?, ?, ?)", new.rows())
    query = downloaded(page, "SQLite").read_text()
    assert [row[-1] for row in database.execute(query)] == expected
    assert b"xl/workbook.xml" in downloaded(page, "Workbook").read_bytes()
    assert "Predicting rent" in downloaded(page, "Report").read_text()

    page.get_by_text("The command that repeats").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    _, *command = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert cli(*command, "--no-report", "--json").json["test"] == model.result["test"]

    page.get_by_role("link", name="Back to the table").click()
    page.wait_for_url("**/tables/*")
    page.get_by_label("Test a formula").check()
    page.get_by_label("Formula", exact=True).fill("rent ~ size_m2")
    page.keyboard.press("Enter")
    expect(report.get_by_role("heading", level=1)).to_have_text("Modelling rent")

    page.get_by_role("link", name="Tables and runs").click()
    runs = page.locator("#runs tr", has_text="my flats.xlsx")
    for place in (0, 1):
        runs.nth(place).get_by_role("checkbox").check()
    assert fits_a_phone(page)
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("thead a")).to_have_text(["Run A", "Run B"])
    rmse = model.result["test"]["rmse"]["value"]
    expect(page.locator("tr", has_text="Test RMSE")).to_contain_text(f"{rmse:.4g}")
    page.get_by_role("link", name="Run A").click()
    page.wait_for_url("**/runs/*")
    run = folder / "runs" / page.url.rpartition("/")[2]
    page.get_by_role("button", name="Delete").click()
    expect(runs).to_have_count(1)
    assert not run.exists()


def test_a_late_answer_from_the_server_leaves_typing_alone(page):
    drop(page, "flats.csv", FLATS.write_csv().encode())
    page.wait_for_url("**/tables/*")
    expect(page.locator("#foreseen")).to_contain_text("deposit")
    page.evaluate(
        """() => {
          const [fetch, gate] = [window.fetch, new Promise((open) => (window.letThrough = open))];
          window.fetch = (...asked) => gate.then(() => fetch(...asked));
        }"""
    )
    page.get_by_label("Test a formula").check()
    formula = page.get_by_label("Formula", exact=True)
    formula.select_text()
    page.evaluate("letThrough()")
    expect(page.locator("#foreseen")).not_to_contain_text("deposit")
    page.keyboard.insert_text("rent ~ built")
    assert formula.input_value() == "rent ~ built"


def test_a_run_is_cancelled_from_its_page(page):
    page.get_by_role("button", name="Penguins").click()
    page.wait_for_url("**/tables/*")
    expect(page.get_by_label("Column to predict")).to_have_value("species")
    page.get_by_role("button", name="Run").click()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("alert")).to_contain_text("You cancelled")


def test_the_playground_by_mouse_and_by_keyboard(page):
    page.get_by_role("link", name="Playground").click()
    page.wait_for_url("**/playground")
    page.get_by_label("Learner").first.select_option("linear")
    page.get_by_role("button", name="Nothing").click()
    expect(page.get_by_role("alert")).to_contain_text("Paint more points")
    for x in range(40, 200, 30):
        page.locator("canvas").click(position={"x": x, "y": 50})
    expect(page.get_by_role("alert")).to_contain_text("second colour")
    page.get_by_label("Orange squares").check()
    page.locator("canvas").focus()
    for key in ["ArrowDown"] * 15 + ["Space", "ArrowLeft"] * 6:
        page.keyboard.press(key)
    page.get_by_role("slider").press("End")
    expect(page.locator("#setting label")).to_have_text("C: 100")
    expect(page.locator(".errors dd")).to_have_text(["0.0% wrong"] * 2)
    assert fits_a_phone(page)
    page.reload()
    expect(page.locator("#setting label")).to_have_text("C: 100")
    expect(page.locator(".errors dd")).to_have_text(["0.0% wrong"] * 2)


def test_the_first_picture_overfits_and_shares_a_phones_screen_with_the_slider(page):
    page.set_viewport_size({"width": 360, "height": 640})
    page.get_by_role("link", name="Playground").click()
    expect(page.locator("#test")).to_contain_text("wrong")
    for part in (page.locator("canvas"), page.get_by_role("slider")):
        expect(part).to_be_in_viewport(ratio=1)

    def errors():
        return [
            float(text.partition("%")[0]) for text in page.locator(".errors dd").all_inner_texts()
        ]

    train, test = errors()
    with page.expect_response("**/playground"):
        page.get_by_role("slider").press("End")
    expect(page.locator("#train")).not_to_have_text(f"{train}% wrong")
    assert errors()[0] < train / 2
    assert errors()[1] > 1.5 * test


def test_lessons_are_in_the_menu_lead_on_and_take_a_table(page):
    page.get_by_role("link", name="Lessons").click()
    page.get_by_role("link", name="Least squares").click()
    lesson = page.frame_locator("iframe")
    expect(lesson.get_by_role("heading", level=1)).to_have_text("Least squares")
    drop(page, "mine.csv", FLATS.write_csv().encode())
    expect(lesson.locator("body")).to_contain_text('"deposit" and "rent" from mine.csv')
    page.get_by_label("Draw").select_option("size_m2")
    expect(lesson.locator("body")).to_contain_text('"size_m2" and "rent" from mine.csv')
    page.get_by_label("Column to predict").select_option("balcony")
    expect(page.get_by_role("alert")).to_contain_text('Choose another "Column to predict"')
    assert fits_a_phone(page)
    page.get_by_role("link", name="Next: Nearest neighbours").click()
    expect(lesson.locator("body")).to_contain_text('"size_m2" and "balcony" from mine.csv')


def test_settings_outlast_another_sheet_an_unticked_target_and_a_reload(page):
    drop(page, "flats.xlsx", workbook())
    page.wait_for_url("**/tables/*")
    target, lead = page.get_by_label("Column to predict").first, page.locator(".lead")
    target.select_option("size_m2")
    page.get_by_label("Kind of built").select_option("category")
    for name in ("deposit", "size_m2"):
        page.get_by_label(name, exact=True).uncheck()
    page.get_by_label("Sheet").select_option("totals")
    expect(lead).to_contain_text("2 rows")
    expect(target).to_have_value("total")
    page.get_by_label("Sheet").select_option("flats")
    expect(lead).to_contain_text("120 rows")
    expect(target).to_have_value("size_m2")
    expect(page.get_by_label("Kind of built")).to_have_value("category")
    expect(page.get_by_label("deposit", exact=True)).not_to_be_checked()
    page.get_by_label("Test a formula").check()
    page.get_by_label("Formula", exact=True).fill("rent ~ half typed")
    page.reload()
    expect(page.get_by_label("Formula", exact=True)).to_have_value("rent ~ half typed")


def test_a_bad_file_and_a_failed_run_offer_buttons(page):
    rows = [
        f"{year},{shop},{year - 2000 + n}"
        for year in range(2001, 2021)
        for n, shop in enumerate("ōb")
    ]
    drop(
        page, "shops.csv", "\n".join(["year,shop,sales", *rows]).replace("ō", "Ź").encode("cp1250")
    )
    page.get_by_role("button", name='Go to "Encoding"').click()
    expect(page.get_by_label("Encoding")).to_be_focused()
    page.get_by_label("Encoding").select_option(label="Central European")
    page.wait_for_url("**/tables/*")
    page.get_by_label("Forecast").first.check()
    expect(page.locator("#foreseen button")).to_have_text('Set "A series for each" to "shop"')
    page.get_by_role("button", name="Run").click()
    page.get_by_role("button", name='Set "A series for each" to "shop", and run again').click()
    back = downloaded(page, "Rows").read_bytes()
    assert "Ź".encode("cp1250") in back


def test_a_case_and_a_files_predictions_stay_and_the_answer_is_in_view(page):
    wide = FLATS.with_columns((pl.col("size_m2") * n % 17).alias(f"x{n}") for n in range(2, 30))
    drop(page, "wide.csv", wide.write_csv().encode())
    page.get_by_label("Test a formula").check()
    page.get_by_label("Formula", exact=True).fill(
        "rent ~ size_m2 + " + " + ".join(f"x{n}" for n in range(2, 17))
    )
    page.keyboard.press("Enter")
    page.get_by_label("Name of this run").fill("Wide")
    page.get_by_label("size_m2").fill("77")
    page.get_by_role("button", name="Predict").click()
    expect(page.locator(".reasons")).to_contain_text("77")
    expect(page.locator(".prediction b")).to_be_in_viewport(ratio=1)
    page.frame_locator("iframe").locator("body").evaluate(
        """(body, text) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([text], "neu.csv"));
          body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        "\ufeff" + wide.head(2).write_csv(separator=";"),
    )
    expect(page.get_by_role("link", name="predictions for neu.csv")).to_be_visible()
    page.get_by_role("link", name="Tables and runs").click()
    expect(page.get_by_role("link", name="Wide", exact=True)).to_be_visible()
    page.go_back()
    expect(page.get_by_label("size_m2")).to_have_value("77")
    back = downloaded(page, "predictions for neu.csv").read_text()
    assert re.match(r"\ufeffflat_id;.*\nF-1000;.*;\d{3,4},\d{1,3};", back)


def test_an_open_tab_outlasts_a_restart(browser, started, tmp_path):
    context = browser.new_context()
    page = context.new_page()
    with started("app", "--no-browser", "--folder", tmp_path) as first:
        page.goto(first.address)
        page.get_by_role("button", name="Penguins").click()
        page.get_by_role("button", name="Run").click()
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    expect(page.locator("#trouble")).to_contain_text("has been stopped")
    with started("app", "--no-browser", "--folder", tmp_path) as second:
        expect(page.locator("#trouble")).to_contain_text("new key")
        other = context.new_page()
        other.goto(page.url)
        expect(other.get_by_role("heading")).to_have_text("Open the app's own address")
        other.goto(second.address)
        page.get_by_role("button", name="Run again").click()
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
    context.close()


def test_a_term_is_edited_on_its_chart_undone_and_saved_as_another_run(page, cli, tmp_path):
    FLATS.drop("deposit").write_csv(tmp_path / "let.csv")
    drop(page, "let.csv", (tmp_path / "let.csv").read_bytes())
    page.get_by_text("The model", exact=True).first.click()
    page.get_by_label("Kind of model").select_option("linear")
    page.get_by_role("button", name="Run").click()
    original, path = downloaded(page, "Model").read_bytes(), page.url
    page.get_by_role("link", name="Edit its terms").click()
    page.get_by_label("Term to edit").select_option("size_m2")
    expect(page.locator("figcaption")).to_have_text("size_m2")
    tick = (
        page.locator(".plot .ticks")
        .get_by_text("100", exact=True)
        .locator("visible=true")
        .bounding_box()
    )
    page.mouse.click(tick["x"] + tick["width"] / 2, tick["y"] - 100)
    place = float(page.get_by_label("Place on the curve").input_value())
    assert place == pytest.approx(100, abs=1)
    page.get_by_role("button", name="Flatten above").click()
    made = page.locator("#made li")
    expect(made).to_have_text([re.compile(r"flat above .* RMSE \d+ worse, more than chance")])
    expect(made).to_be_in_viewport()

    page.get_by_label("Term to edit").select_option(TRICKY)
    page.get_by_label("Hills").check()
    page.get_by_role("button", name="Merge").click()
    expect(page.get_by_role("alert")).to_contain_text("Tick two levels")
    page.get_by_label("Lakeside").check()
    page.get_by_role("button", name="Merge").click()
    expect(made).to_have_count(2)
    page.reload()
    page.get_by_role("button", name="Undo").click()
    expect(made).to_have_count(1)
    assert fits_a_phone(page)
    page.get_by_label("Why").fill("few large flats")
    page.get_by_role("button", name="Save as a new run").click()

    edited = glassfit.load(downloaded(page, "Model"))
    assert [edit["why"] for edit in edited.explanation["edits"]] == ["few large flats"]
    sizes = (
        FLATS.head(1)
        .drop("size_m2")
        .join(pl.DataFrame({"size_m2": [80.0, place, 130.0]}), how="cross")
    )
    low, bend, high = edited.predict(sizes)["prediction"]
    assert low < bend == pytest.approx(high)
    for line in page.locator("#command").text_content().splitlines():
        cli(*shlex.split(line)[1:], "--no-report")
    assert glassfit.load("let-edit-1.glassfit").result["test"] == edited.result["test"]
    page.goto(path)
    assert downloaded(page, "Model").read_bytes() == original

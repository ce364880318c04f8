"""The core journeys in Firefox. Debian's build takes Mozilla's own driver, and not Playwright."""

import shutil
import subprocess

import polars as pl
import pytest
from marionette_driver import Wait, errors
from marionette_driver.marionette import Marionette

from glassfit.app.site.examples import EXAMPLES

PATIENCE = 120  # seconds; a first fit compiles
FLATS = pl.read_csv(EXAMPLES["rents"].text().encode()).head(80).drop("deposit")


class Tab:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition):
        passing = (
            errors.NoSuchElementException,
            errors.StaleElementException,
            errors.JavascriptException,
        )
        return Wait(self.driver, PATIENCE, ignored_exceptions=passing).until(lambda _: condition())

    def find(self, selector):
        """Return the element, once its page has loaded its scripts."""
        ready = "return document.readyState == 'complete' && document.querySelector(arguments[0])"
        return self.until(lambda: self.driver.execute_script(ready, [selector]))

    def shows(self, selector, text):
        self.until(lambda: text in self.find(selector).text)

    def framed(self, selector, text):
        def has_it():
            self.driver.switch_to_frame()
            self.driver.switch_to_frame(self.find("iframe"))
            return text in self.driver.find_element("css selector", selector).text

        self.until(has_it)
        self.driver.switch_to_frame()


@pytest.fixture(scope="module")
def tab(app, tmp_path_factory):
    if not (firefox := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("this needs Firefox: apt-get install firefox-esr")
    profile = tmp_path_factory.mktemp("firefox")
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [firefox, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            told = profile / "MarionetteActivePort"
            port = Wait(None, PATIENCE).until(lambda _: told.exists() and told.read_text())
            driver = Marionette("127.0.0.1", port=int(port))
            driver.start_session()
            driver.set_window_rect(width=1280, height=800)
            driver.navigate(app.address)
            yield Tab(driver)
            driver.delete_session()
        finally:
            process.terminate()


def test_from_a_file_to_a_case_and_predictions_that_outlast_a_reload(tab, tmp_path):
    FLATS.write_csv(path := tmp_path / "in firefox.csv", separator=";")
    tab.find("[type=file]").send_keys(str(path))
    tab.find("#use-4").click()
    tab.find("[name=command][value=regress]").click()
    formula = tab.find("#regress-formula")
    formula.clear()
    formula.send_keys("rent ~ size_m2")
    tab.driver.refresh()
    tab.until(lambda: tab.find("#regress-formula").get_property("value") == "rent ~ size_m2")
    assert not tab.find("#use-4").is_selected()
    tab.find("#run").click()
    tab.framed("h1", "Modelling rent")

    size = tab.find("[name='cell:size_m2']")
    size.clear()
    size.send_keys("77\ue007")  # and Enter
    tab.shows(".reasons", "77")
    answer = tab.find(".prediction b").text
    tab.find("[data-upload] [type=file]").send_keys(str(path))
    tab.shows("[data-upload] [data-result]", "predictions for in firefox.csv")
    tab.find("nav a").click()
    tab.find("#runs")
    tab.driver.go_back()
    tab.shows(".prediction b", answer)
    tab.shows("[data-upload] [data-result]", "predictions for in firefox.csv")


def test_a_lesson_and_the_playground(tab):
    tab.find("nav [href='/lessons']").click()
    tab.find("[href='/lessons/least-squares']").click()
    tab.framed(".controls button", "Play")
    tab.find("nav [href='/playground']").click()
    tab.shows("#train", "wrong")
    before = tab.find("#train").text
    tab.find("#step").send_keys("\ue010")  # End
    tab.until(lambda: tab.find("#train").text != before)

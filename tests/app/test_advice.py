"""Messages in the app's words, and the fields that they lead to."""

import re
from pathlib import Path

import pytest

import glassfit
from glassfit.app.site.fields import Field
from glassfit.app.site.questions import MODELS, QUESTIONS, READING
from glassfit.app.site.settings import FormSettings
from glassfit.app.site.store import StoreEntry
from glassfit.app.site.worker import Reporter
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import Option, option
from glassfit.selection.families import FAMILIES

SOURCE = Path(glassfit.__file__).parent
FOLDERS = {
    "fit": "fit",
    "regress": "regress",
    "forecast": "forecast",
    "cluster": "explore/clusters",
}


@pytest.mark.parametrize("question", FOLDERS)
def test_every_option_that_a_workflow_or_the_reader_names_has_a_control(question):
    files = [
        *SOURCE.glob(f"workflows/{FOLDERS[question]}/**/*.py"),
        *SOURCE.glob("tables/*/**/*.py"),
    ]
    texts = (path.read_text() for path in files if "write" not in path.parts)
    named = {name for text in texts for name in re.findall(r"\boption\.([a-z_]+)", text)}
    controls = FormSettings(command=question).controls
    assert len(named) > 8
    assert {name for name in named if "not in the app" in controls.spell(Option(name))} == set()


@pytest.mark.parametrize(
    ("question", "named"),
    [
        ("fit", option.group("shop")),
        ("fit", option.drop(["a, b", "c"])),
        ("fit", option.kinds({"zip": "number"})),
        ("fit", option.missing(["-9", "9,9"])),
        ("fit", option.header_row(3)),
        ("regress", option.se("hc3")),
        ("cluster", option.keep_codes(True)),
    ],
)
def test_a_button_sets_what_the_message_advised(question, named):
    settings = FormSettings(
        command=question, answers={"fit.target": "y", "regress.formula": "y ~ x"}
    )
    (remedy,) = settings.controls.advice(GlassfitError(f"Add {named}.")).remedies
    changed = settings.changed(remedy.values)
    assert changed.options | changed.read_options == settings.options | {named.name: named.value}


def test_advice_to_run_another_command_names_its_place_and_fills_in_its_question():
    other = Option("forecast", {"target": "y", "time": "day", "horizon": None}, is_command=True)
    advice = FormSettings().controls.advice(
        GlassfitError(f"Use {other}. `glassfit inspect` tells.")
    )
    assert advice.message.startswith('Use the question "Forecast". The column "Read as"')
    wanted = {"command": "forecast", "forecast.target": "y", "forecast.time": "day"}
    assert [remedy.values for remedy in advice.remedies] == [wanted]


def test_every_family_has_words_and_no_two_controls_of_a_form_share_a_label():
    assert MODELS.keys() == FAMILIES.keys()
    for question in QUESTIONS.values():
        labels = [one.label for one in (*READING, *question.fields)]
        assert len(set(labels)) == len(labels)


@pytest.mark.parametrize(
    ("takes", "text", "value"),
    [
        ("number", "0,25", 0.25),
        ("numbers", "0.1,0.5, 0.9", [0.1, 0.5, 0.9]),
        ("numbers", "0,1; 0,9", [0.1, 0.9]),
        ("pairs", "town = Brig; a=b=c", {"town": "Brig", "a": "b=c"}),
        ("number", "1,500", None),
        ("pairs", "town", None),
    ],
)
def test_typed_text_is_read_in_one_way_or_refused(takes, text, value):
    field = Field("x", "X", takes=takes)
    if value is None:
        with pytest.raises(GlassfitError, match='"X" takes'):
            field.value(text)
    else:
        assert field.value(text) == field.value(field.text(value)) == value


def test_the_command_has_the_quotes_of_windows_there():
    settings = FormSettings(command="regress", answers={"regress.formula": "y~I(x^2)"})
    assert settings.command_line("it's mine.csv", for_windows=True) == (
        'glassfit regress "it\'s mine.csv" "y~I(x^2)"'
    )


def test_a_record_that_is_being_read_is_replaced_later_and_never_fails_a_run(tmp_path, monkeypatch):
    replace, refusals = Path.replace, [2]

    def as_on_windows(path, target):
        refusals[0] -= 1
        if refusals[0] >= 0:
            raise PermissionError(13, "Access is denied")
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr("glassfit.app.site.store._PAUSE", 0)
    reporter = Reporter(run := StoreEntry(tmp_path))
    reporter.tell(stage="first")
    refusals[0] = 10**6
    reporter.tell(stage="second")
    assert run.read("progress") == {"stage": "first"}


def test_advice_to_add_an_event_turns_to_that_question_with_the_same_target():
    settings = FormSettings(answers={"fit.target": "days", "fit.group": "ward"})
    (remedy,) = settings.controls.advice(GlassfitError(f"Add {option.event('died')}.")).remedies
    changed = settings.changed(remedy.values)
    assert changed.options == {"target": "days", "event": "died", "group": "ward"}

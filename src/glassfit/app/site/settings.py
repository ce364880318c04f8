"""What the form says: how to read a table and what to ask. From that, the call and the command."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from subprocess import list2cmdline
from typing import Any

from glassfit.app.site.advice import READING_CONTROLS, Controls
from glassfit.app.site.edits import EditCall
from glassfit.app.site.fields import TICKED
from glassfit.app.site.questions import QUESTIONS, READING, Question
from glassfit.core.diagnostics import GlassfitError, suggestion
from glassfit.core.remedies import flags


@dataclass(frozen=True)
class FormSettings:
    """`answers` has the text of every question's fields, as in "fit.target", so none is lost."""

    reading: dict[str, Any] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    drop: list[str] = field(default_factory=list)
    command: str = "fit"  # the question's name
    answers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_form(cls, form: Mapping[str, str]) -> "FormSettings":
        if (command := form.get("command", "fit")) not in QUESTIONS:
            raise GlassfitError(
                f'There is no question "{command}". {suggestion(command, QUESTIONS)}'
            )
        kinds = {key[5:]: kind for key, kind in form.items() if key.startswith("kind:")}
        return cls(
            reading_of(form),
            {name: kind for name, kind in kinds.items() if kind},
            [name for name in kinds if not form.get(f"use:{name}")],
            command,
            answers_of(form),
        )

    def changed(self, values: Mapping[str, str]) -> "FormSettings":
        """Return the settings as they would be if these controls were given these values."""
        named = [key.partition(":")[2] for key in values if key.startswith(("kind:", "use:"))]
        form = {name: READING_CONTROLS[name].text(value) for name, value in self.reading.items()}
        for name in [*self.kinds, *self.drop, *named]:
            form[f"kind:{name}"] = self.kinds.get(name, "")
            form[f"use:{name}"] = "" if name in self.drop else TICKED
        return self.of_form({**form, "command": self.command, **self.answers, **values})

    @property
    def question(self) -> Question:
        return QUESTIONS[self.command]

    @property
    def controls(self) -> Controls:
        fields = self.question.controls | READING_CONTROLS
        texts = {
            one.name: self.answers[key] for key, one in fields.items() if self.answers.get(key)
        }
        return Controls(fields, has_kinds=True, has_use=self.question.drops, texts=texts)

    @property
    def read_options(self) -> dict[str, Any]:
        return self.reading | given({"kinds": self.kinds or None})

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments for the question's command, less those for reading."""
        controls = self.question.controls
        own = {one.name: one.value(self.answers.get(key, "")) for key, one in controls.items()}
        # What is predicted is never an input, so it makes no odds whether its box is ticked.
        drop = [name for name in self.drop if name not in (own.get("target"), own.get("event"))]
        if own.get("features"):
            return given(own | {"features": [name for name in own["features"] if name not in drop]})
        return given(own | {"drop": drop if drop and self.question.drops else None})

    @property
    def files(self) -> list[str]:
        """The names of the other files that the question reads."""
        options, fields = self.options, self.question.fields
        return [options[one.name] for one in fields if one.is_file and one.name in options]

    def command_line(
        self, table: str, revisions: Sequence[EditCall] = (), for_windows: bool = os.name == "nt"
    ) -> str:
        options = self.options
        formula = [options.pop("formula")] if "formula" in options else []
        words = [*formula, *flags(options | self.read_options)]
        join = _for_windows if for_windows else shlex.join
        lines, model = (
            [["glassfit", self.question.command, table, *words]],
            f"{PurePath(table).stem}.glassfit",
        )
        for number, one in enumerate(revisions, 1):
            out = f"{PurePath(table).stem}-edit-{number}.glassfit"
            lines.append(one.words(model, table, out, options.get("test")))
            model = out
        return "\n".join(map(join, lines))

    def python(self, table: str, revisions: Sequence[EditCall] = ()) -> str:
        def call(function: str, options: dict[str, Any]) -> str:
            given = [repr(table), *(f"{name}={value!r}" for name, value in options.items())]
            arguments = "".join(f"    {argument},\n" for argument in given)
            return f"result = {function}(\n{arguments})\n"

        command, stem = self.question.command, PurePath(table).stem
        if command in ("fit", "regress"):
            keep = f"save({f'{stem}-model.glassfit'!r})"
        else:
            keep = f"write({f'{stem}-rows.csv'!r})"
        calls = call(f"glassfit.{command}", self.options | self.read_options)
        for one in revisions:
            calls += call("result.edit", one.options(self.options.get("test")))
        report = f"result.report({f'{stem}-report.html'!r})"
        return f"import glassfit\n\n{calls}print(result)\n{report}\nresult.{keep}"

    def described(self) -> dict[str, str]:
        """Return what was set, by the labels of the controls."""
        told = {"Question": self.question.title}
        for key, one in self.question.controls.items():
            text = self.answers.get(key, "")
            told[one.label] = "yes" if text and one.takes == "tick" else one.choices.get(text, text)
        told["Left out"] = ", ".join(self.options.get("drop", ()))
        told |= {f'Kind of "{name}"': kind for name, kind in self.kinds.items()}
        told |= {one.label: one.text(self.reading.get(one.name)) for one in READING}
        return {label: text for label, text in told.items() if text}


def reading_of(form: Mapping[str, str]) -> dict[str, Any]:
    return given({one.name: one.value(form.get(one.name, "")) for one in READING})


def answers_of(form: Mapping[str, str]) -> dict[str, str]:
    return {key: text for key, text in form.items() if key.partition(".")[0] in QUESTIONS}


def given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _for_windows(words: Sequence[str]) -> str:
    """Both of its shells take double quotes, and both act on more than spaces outside them."""
    quoted = (list2cmdline([word]) for word in words)
    return " ".join(w if re.fullmatch(r'[\w.=-]+|".*"', w) else f'"{w}"' for w in quoted)

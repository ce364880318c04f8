"""A message in the app's words: each option as its control on the screen, and as a button."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from glassfit.app.site.fields import Field
from glassfit.app.site.questions import QUESTIONS, READING
from glassfit.core.diagnostics import Finding, GlassfitError, quoted
from glassfit.core.remedies import Option, spelling

READING_CONTROLS = {one.name: one for one in READING}
# Where the app shows what these commands would.
_PLACES = {name: f'the question "{question.title}"' for name, question in QUESTIONS.items()} | {
    "inspect": 'the column "Read as" on the table\'s page',
    "predict": '"Predict a whole file"',
}
_COMMAND = re.compile(rf"(^|[.!?] )?`glassfit ({'|'.join(_PLACES)})`")


@dataclass(frozen=True)
class Remedy:
    """A button. It gives controls these `values`, or if there are none only leads to `control`."""

    label: str
    control: str
    values: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Advice:
    title: str
    message: str
    remedies: list[Remedy]


@dataclass(frozen=True)
class Controls:
    """What one form has: its fields by their names in it, and perhaps the list of columns."""

    fields: Mapping[str, Field] = field(default_factory=lambda: READING_CONTROLS)
    has_kinds: bool = False
    has_use: bool = False
    texts: Mapping[str, str] = field(default_factory=dict)  # what its fields say, by their options
    buttons: Mapping[str, str] = field(
        default_factory=dict
    )  # the labels of options that are buttons

    def spell(self, named: Option) -> str:
        """Spell an option as the control that sets it, or say that none does."""
        name, value = named.name, named.value
        if named.is_command:
            return _PLACES.get(name, name)
        if name in self.buttons:
            return f'"{self.buttons[name]}"'
        if name == "drop":
            boxes = f'"Use" unticked for {quoted(value)}' if value else 'the "Use" boxes'
            return boxes if self.has_use else f'{boxes} (under "{QUESTIONS["fit"].title}")'
        if name == "kinds":
            kinds = (f'the "Kind" of "{one}" set to {kind}' for one, kind in (value or {}).items())
            return " and ".join(kinds) or 'a column\'s "Kind"'
        if name == "dialect":
            return "the SQL of another database"
        if (key := self._key(name)) is not None:
            return f'"{self.fields[key].label}"{_set_to(self.fields[key], value)}'
        for question in QUESTIONS.values():  # as when a prediction advises another fit
            for one in question.fields:
                if one.name == name:
                    return f'"{one.label}"{_set_to(one, value)} (under "{question.title}")'
        return f'the option "{name.replace("_", " ")}" (not in the app)'

    def remedy(self, named: Option) -> Remedy | None:
        name, value = named.name, named.value
        if named.is_command:
            return _other_question(name, value)
        if name == "drop" and value and self.has_use:
            label = f"Leave {'it' if len(value) == 1 else 'them'} out"
            return Remedy(label, f"use:{value[0]}", {f"use:{one}": "" for one in value})
        if name == "kinds" and value and self.has_kinds:
            kinds = {f"kind:{one}": kind for one, kind in value.items()}
            label = " and ".join(f'"{one}" as {kind}' for one, kind in value.items())
            return Remedy(f"Read {label}", next(iter(kinds)), kinds)
        if (key := self._key(name)) is None:  # a question may be named for it, as for an event
            is_fit = self.has_kinds and name in QUESTIONS and QUESTIONS[name].command == "fit"
            return _other_question(name, {**self.texts, name: value}) if is_fit else None
        one = self.fields[key]
        if value is None:
            return Remedy(f'Go to "{one.label}"', key)
        label = (
            f'Tick "{one.label}"' if value is True else f'Set "{one.label}" to {_words(one, value)}'
        )
        return Remedy(label, key, {key: one.text(value)})

    def advice(self, told: Finding | GlassfitError) -> Advice:
        with spelling(self.spell):
            message = told.message if isinstance(told, Finding) else str(told)
        found = {remedy.label: remedy for remedy in map(self.remedy, told.options) if remedy}
        title = told.kind.title if isinstance(told, Finding) else ""
        return Advice(title, _COMMAND.sub(_place, message), list(found.values()))

    def _key(self, name: str) -> str | None:
        return next((key for key, one in self.fields.items() if one.name == name), None)


def _words(one: Field, value: Any) -> str:
    return f'"{one.choices.get(one.text(value), one.text(value))}"'


def _set_to(one: Field, value: Any) -> str:
    return "" if value is None or value is True else f" set to {_words(one, value)}"


def _other_question(name: str, given: Mapping[str, Any]) -> Remedy | None:
    if (question := QUESTIONS.get(name)) is None:
        return None
    values = {
        key: one.text(given[one.name])
        for key, one in question.controls.items()
        if given.get(one.name) is not None
    }
    return Remedy(f'Ask "{question.title}"', "command", {"command": name, **values})


def _place(command: re.Match[str]) -> str:
    start, place = command[1], _PLACES[command[2]]
    return place if start is None else f"{start}{place[0].upper()}{place[1:]}"

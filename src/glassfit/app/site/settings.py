"""What the form says: how to read a table and what to ask. From that, the call and the command."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from glassfit.app.site.questions import QUESTIONS, Field, Question
from glassfit.core.diagnostics import GlassfitError, quoted, suggestion
from glassfit.core.remedies import Option, flags
from glassfit.tables.options import ReadOptions

READING = (
    Field("sheet", "Sheet", blank="the likeliest"),
    Field("header_row", "Header row", whole=True, blank="detect"),
    Field("separator", "Separator", blank="detect"),
    Field("decimal", "Decimal mark", choices=(".", ","), blank="detect"),
    Field("encoding", "Encoding", blank="detect"),
    Field("date_format", "Date format", blank="as %d/%m/%Y"),
    Field("missing", "Code for missing", blank="as -999"),
)


@dataclass(frozen=True)
class FormSettings:
    """`answers` has the text of every question's fields, as in "fit.target", so none is lost."""

    reading: dict[str, Any] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    drop: list[str] = field(default_factory=list)
    command: str = "fit"
    answers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of_form(cls, form: Mapping[str, str]) -> "FormSettings":
        if (command := form.get("command", "fit")) not in QUESTIONS:
            raise GlassfitError(
                f'There is no question "{command}". {suggestion(command, QUESTIONS)}'
            )
        reading = {one.name: one.value(form.get(one.name, "")) for one in READING}
        kinds = {key[5:]: kind for key, kind in form.items() if key.startswith("kind:")}
        return cls(
            _given(reading),
            {name: kind for name, kind in kinds.items() if kind},
            [name for name in kinds if f"use:{name}" not in form],
            command,
            {key: text for key, text in form.items() if key.partition(".")[0] in QUESTIONS},
        )

    @property
    def question(self) -> Question:
        return QUESTIONS[self.command]

    @property
    def read_options(self) -> dict[str, Any]:
        return self.reading | _given({"kinds": self.kinds or None})

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments for the question's command, less those for reading."""
        fields = self.question.fields
        own = {f.name: f.value(self.answers.get(f"{self.command}.{f.name}", "")) for f in fields}
        return _given(own | {"drop": self.drop if self.drop and self.question.drops else None})

    def command_line(self, table: str) -> str:
        options = self.options
        formula = [options.pop("formula")] if "formula" in options else []
        words = [*formula, *flags(options), *ReadOptions(**self.read_options).flags()]
        return shlex.join(["glassfit", self.command, table, *words])

    def control(self, named: Option) -> str:
        """Spell an option as the control on the screen that sets it, or say that none does."""
        name, value = named.name, named.value
        if named.is_command:
            return f'the question "{QUESTIONS[name].title}"'
        if name == "drop" and self.question.drops:
            return f'"Use" unticked for {quoted(value)}' if value else 'the "Use" boxes'
        if name == "kinds":
            kinds = (f'the "Kind" of "{one}" set to {kind}' for one, kind in (value or {}).items())
            return " and ".join(kinds) or 'a column\'s "Kind"'
        values = value if isinstance(value, list) else [value]
        set_to = "" if value is None or value is True else f" set to {quoted(values)}"
        labels = {one.name: one.label for one in (*READING, *self.question.fields)}
        if name in labels:
            return f'"{labels[name]}"{set_to}'
        return f'the option "{name.replace("_", " ")}"{set_to} (not in the app)'

    def python(self, table: str) -> str:
        keywords = (
            f"{name}={value!r}" for name, value in (self.options | self.read_options).items()
        )
        arguments = "".join(f"    {argument},\n" for argument in (repr(table), *keywords))
        call = f"result = glassfit.{self.command}(\n{arguments})"
        return f"import glassfit\n\n{call}\nprint(result)\nresult.report('report.html')"


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}

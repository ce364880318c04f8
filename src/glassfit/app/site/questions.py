"""What the app can ask of a table. Each question is a command, and each field one of its flags."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from glassfit.core.diagnostics import GlassfitError
from glassfit.selection.families import FAMILIES
from glassfit.stats.likelihoods import LIKELIHOODS
from glassfit.workflows.regress.options import ERRORS

Kinds = dict[str, str]  # of the columns that are in use
LABELS = ("category", "id", "number")


@dataclass(frozen=True)
class Field:
    """It offers the columns of some `kinds`, or `choices`, or else takes typed text."""

    name: str
    label: str
    kinds: Sequence[str] = ()
    choices: Sequence[str] = ()
    default: Callable[[Kinds], str] | None = None  # only a required field has one
    blank: str = "none"  # what it means to leave an optional one out
    whole: bool = False
    hint: str = ""

    def options(self, columns: Kinds) -> list[str]:
        return [*self.choices, *(name for name, kind in columns.items() if kind in self.kinds)]

    def shown(self, given: str | None, columns: Kinds) -> str:
        """Return the value to show: the given one, if the table still allows it."""
        if given and (given in self.options(columns) or not (self.kinds or self.choices)):
            return given
        return self.default(columns) if self.default else ""

    def value(self, text: str) -> Any:
        if not text.strip() and self.default:
            raise GlassfitError(f'Fill in "{self.label}".')
        if text and self.whole and not re.fullmatch(r"\s*[0-9]{1,9}\s*", text):
            raise GlassfitError(f'"{self.label}" takes a whole number, not "{text}".')
        return int(text) if text and self.whole else text or None


@dataclass(frozen=True)
class Question:
    command: str
    title: str
    summary: str
    fields: Sequence[Field] = ()
    drops: bool = True  # whether it reads every column that is not left out


def _last(*kinds: str) -> Callable[[Kinds], str]:
    """Suggest the last column of these kinds, since tables tend to end with the outcome."""
    return lambda columns: next((n for n in reversed(columns) if columns[n] in kinds), "")


def _time(columns: Kinds) -> str:
    firsts = (
        name for kind in ("date", "number", "id") for name in columns if columns[name] == kind
    )
    return next(firsts, "")


def _formula(columns: Kinds) -> str:
    target = _last("number")(columns)
    others = [n for n, kind in columns.items() if n != target and kind in ("number", "category")]
    left, *right = (n if n.isidentifier() else f"`{n}`" for n in (target, *others[:3]))
    return f"{left} ~ {' + '.join(right) or 1}" if target else ""


_FIT = (
    Field(
        "target", "Column to predict", ("number", "category"), default=_last("number", "category")
    ),
    Field("models", "Kind of model", choices=list(FAMILIES), blank="compare them"),
    Field("task", "Predict it as", choices=("regression", "classification"), blank="as it looks"),
    Field("time", "Test on the latest rows, by", ("date", "number")),
    Field("group", "Keep rows together that share", LABELS),
    Field("budget", "Seconds to search", whole=True, blank="no limit"),
)
_FORECAST = (
    Field("target", "Column to forecast", ("number",), default=_last("number")),
    Field("time", "Column of dates", ("date", "number", "id"), default=_time),
    Field("horizon", "Steps ahead", whole=True, default=lambda columns: "12"),
    Field("by", "A series for each", LABELS),
)
_REGRESS = (
    Field(
        "formula",
        "Formula",
        default=_formula,
        hint="outcome ~ a + b, with log(a) for a log and a * b for an interaction. "
        "Put `back-quotes` around a name with spaces.",
    ),
    Field("family", "Family", choices=list(LIKELIHOODS), blank="gaussian, by default"),
    Field("se", "Standard errors", choices=ERRORS, blank="the default"),
    Field("cluster", "Cluster the errors by", LABELS),
)
_CLUSTER = (Field("clusters", "How many groups", whole=True, blank="as the rows show"),)

QUESTIONS = {
    question.command: question
    for question in (
        Question("fit", "Predict a column", "from the others, and see what matters", _FIT),
        Question("forecast", "Forecast", "what comes next in a series", _FORECAST, drops=False),
        Question("regress", "Test a formula", "with errors and p-values", _REGRESS, drops=False),
        Question("cluster", "Find groups", "and what marks each", _CLUSTER),
        Question("density", "Find unusual rows", "and the cell that makes each so"),
    )
}

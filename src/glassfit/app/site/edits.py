"""The edits that a user has made on the charts: from a form to `edit`'s arguments, and to code."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from glassfit.app.site.fields import Field
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import flags

BUTTONS = {
    "flat_above": "Flatten above it",
    "flat_below": "Flatten below it",
    "cuts": "Cut into bands there",
    "increasing": "May only rise",
    "decreasing": "May only fall",
    "merge": "Merge them",
    "effect": "Pin the effect",
    "drop": "Drop this term",
}
PLACE = Field("place", "Place on the curve", takes="numbers", blank="click the chart, or type")
EFFECT = Field("value", "Effect to pin", takes="number", blank="")
WHY = Field("why", "Why", blank="the reason, which is kept with the model")

THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(,\d{3})+(?!,?\d)")

Step = tuple[str, str]  # an argument of `edit`, and one text for it


def step_of(form: Mapping[str, str], column: str, is_date: bool, is_factor: bool) -> Step:
    """Return the edit of the pressed button. An effect is typed as its chart has it."""
    action, typed = form.get("action", ""), form.get("place", "").strip()
    levels = [key.removeprefix("level:") for key in form if key.startswith("level:")]
    if action not in BUTTONS:
        raise GlassfitError("Press the button of an edit.")
    if action in ("drop", "increasing", "decreasing"):
        return action, form["term"] if action == "drop" else column
    if action == "merge":
        if len(levels) < 2:
            raise GlassfitError(f'Tick two levels or more, and press "{BUTTONS[action]}".')
        csv.writer(line := io.StringIO(), lineterminator="").writerow(levels)
        return action, f"{column}={line.getvalue()}"
    places = typed.replace(";", " ").split() if is_date else _places(typed)
    if action == "effect":
        if len(where := levels or places) != 1:
            raise GlassfitError("To pin an effect, choose one level or one place.")
        return action, f"{column}={where[0]}:{_effect(form.get('value', ''), is_factor):.12g}"
    if not places or (len(places) > 1 and action != "cuts"):
        many = "one place or more" if action == "cuts" else "one place"
        raise GlassfitError(f'Click {many} on the chart, or type in "{PLACE.label}".')
    return action, f"{column}={','.join(map(str, places))}"


def _places(text: str) -> list[float]:
    """A number may be typed as the chart writes it: 50,000 is one place."""
    plain = THOUSANDS.sub(
        lambda found: found[0].replace(",", ""), text.replace("\N{MINUS SIGN}", "-")
    )
    return PLACE.value(plain) or []


def _effect(text: str, is_factor: bool) -> float:
    if (value := EFFECT.value(text.strip().lstrip("×x"))) is None:
        raise GlassfitError(f'Fill in "{EFFECT.label}".')
    if is_factor and value <= 0:
        raise GlassfitError(f'"{EFFECT.label}" is a factor here, such as 1.2, and so is above 0.')
    return round(math.log(value), 5) if is_factor else float(value)


def arguments(steps: Sequence[Sequence[str]]) -> dict[str, list[str]]:
    return {action: [text for own, text in steps if own == action] for action, _ in steps}


@dataclass(frozen=True)
class EditCall:
    """One call of `edit`, on the model of the run `parent`."""

    parent: str
    why: str
    steps: list[list[str]]

    def options(self, test: str | None) -> dict[str, Any]:
        return {"why": self.why, **arguments(self.steps), **({"test": test} if test else {})}

    def words(self, model: str, table: str, out: str, test: str | None) -> list[str]:
        edits = [word for action, text in self.steps for word in flags({action: text})]
        rest = flags({"why": self.why, "test": test, "out": out})
        return ["glassfit", "edit", model, table, *edits, *rest]

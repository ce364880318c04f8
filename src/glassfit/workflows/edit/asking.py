"""What a user may ask of `edit`, and the constraints that this comes to."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from glassfit.core.diagnostics import GlassfitError, quoted, suggestion
from glassfit.core.remedies import Option, option
from glassfit.model.edits import ACTIONS, Action, Constraint, listed_cell
from glassfit.model.features.codes import spelled
from glassfit.model.features.missing_codes import MEASURED, WhichCode
from glassfit.model.terms.levels import Levels
from glassfit.model.terms.steps import Steps
from glassfit.model.terms.surface import LevelsAxis, Surface
from glassfit.model.terms.term import Term
from glassfit.selection.families.additive.constraints import (
    BLANK,
    codes_of,
    measures,
    names_of,
    variables_in,
)

EXAMPLES = {
    "cuts": "age=25,40,60",
    "flat_above": "age=70",
    "flat_below": "age=20",
    "merge": "region=north,east",
    "effect": "region=north:0.2",
}


def as_texts(given: Any) -> list[str]:
    """Return an argument as the command line has it: a text for each use of its flag."""
    if not isinstance(given, Mapping):
        return [] if given is None else [given] if isinstance(given, str) else [*map(str, given)]
    texts = []
    for column, value in given.items():
        if isinstance(value, Mapping):
            texts += [f"{column}={level}:{effect}" for level, effect in value.items()]
        elif isinstance(value, str) or not isinstance(value, Iterable):
            texts.append(f"{column}={value}")
        else:
            items = list(value)
            groups = items if items and isinstance(items[0], list | tuple) else [items]
            texts += [f"{column}={','.join(map(listed_cell, group))}" for group in groups]
    return texts


@dataclass(frozen=True)
class Asked:
    """Reads edits, in the light of the terms that they are to change."""

    terms: Sequence[Term]
    dates: Sequence[str]  # the columns that are

    def constraints(self, edits: Mapping[str, Any]) -> list[Constraint]:
        found = [
            constraint
            for action in ACTIONS
            for text in as_texts(edits.get(action))
            for constraint in self._read(action, text)
        ]
        if not found:
            raise GlassfitError(
                f"Name an edit, such as {option.drop}, {option.flat_above} or {option.merge}."
            )
        return list(dict.fromkeys(found))

    @property
    def _columns(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.terms for name in term.columns))

    def _read(self, action: Action, text: str) -> Iterator[Constraint]:
        if action not in EXAMPLES:
            whole = text in [*self._columns, *(term.title for term in self.terms)]
            for name in [text] if whole else map(str.strip, text.split(",")):
                own = self._dropped(name) if action == "drop" else self._number(action, name)
                yield Constraint(action, own)
            return
        known = [name for name in self._columns if text.startswith(f"{name}=")]
        name = max(known, key=len, default=text.partition("=")[0])
        if not (rest := text[len(name) + 1 :].strip()):
            raise _misspelled(action, text)
        if action == "merge":
            yield self._merge(name.strip(), rest)
        elif action == "effect":
            yield self._effect(name.strip(), rest, text)
        else:
            column, cells = self._number(action, name.strip()), rest.split(",")
            if any(re.fullmatch(r"0\d\d", cell) for cell in cells[1:]):
                raise GlassfitError(
                    f'{Option(action)} takes numbers without commas within them, not "{rest}".'
                )
            if action != "cuts" and len(cells) > 1:
                raise _misspelled(action, text)
            values = {self._value(action, column, cell) for cell in cells}
            yield Constraint(action, column, tuple(sorted(values)))

    def _dropped(self, name: str) -> str:
        """A pair may be written a:b, in either order."""
        for term in self.terms:
            labels = [axis.label for axis in term.axes] if isinstance(term, Surface) else []
            if labels and name in [
                s.join(labels[::w]) for s in (":", " × ", " x ") for w in (1, -1)
            ]:
                return term.title
        return _one_of(
            name, [*self._columns, *(t.title for t in self.terms)], "The model has no term"
        )

    def _number(self, action: Action, name: str) -> str:
        """Return the column, if the model reads it as a number or a date."""
        column = _one_of(name, self._columns, "The model has no term for")
        if not self._is_measured(column):
            raise GlassfitError(f'{Option(action)} needs a curve, and "{column}" has none.')
        return column

    def _is_measured(self, column: str) -> bool:
        return any(measures(variable, column) for variable in variables_in(self.terms))

    def _coded(self, title: str) -> str:
        """Return the column of a term of codes, or else the title itself."""
        own = (t for t in self.terms if isinstance(t, Levels) and isinstance(t.source, WhichCode))
        return next((term.columns[0] for term in own if term.title == title), title)

    def _value(self, action: Action, column: str, text: str) -> float:
        if column not in self.dates:
            return _finite(action, text)
        try:
            return datetime.fromisoformat(text.strip()).replace(tzinfo=UTC).timestamp() / 86_400
        except ValueError:
            raise GlassfitError(
                f'{Option(action)} takes a date for "{column}", such as 2024-12-31, not "{text}".'
            ) from None

    def _levelled(self, action: Action, name: str, pairs: bool) -> tuple[str, list[str]]:
        """Return the title of a column's term of levels, and their names."""
        axes = [a for t in self.terms if isinstance(t, Surface) and pairs for a in t.axes]
        own: list[Levels | LevelsAxis] = [a for a in axes if isinstance(a, LevelsAxis)]
        own += [term for term in self.terms if isinstance(term, Levels)]
        labels = [one.source.label for one in own]
        name = _one_of(name, [*self._columns, *labels], "The model has no term for")
        for one in reversed(own):
            if name in (one.source.label, one.source.column):
                return one.source.label, names_of(one)
        raise GlassfitError(
            f'{Option(action)} needs a term of levels, and "{name}" has none. A number gets bands '
            f"from {option.cuts}."
        )

    def _merge(self, name: str, rest: str) -> Constraint:
        title, names = self._levelled("merge", name, pairs=True)
        cells = next(csv.reader([rest], skipinitialspace=True))
        levels = [_one_of(cell.strip(), names, f'"{title}" has no level') for cell in cells]
        if MEASURED in levels and self._is_measured(column := self._coded(title)):
            raise _not_one_effect("merge", column)
        if len(set(levels)) < 2:
            raise GlassfitError(f"{option.merge} needs two levels or more, not {quoted(levels)}.")
        return Constraint("merge", title, levels=tuple(dict.fromkeys(levels)))

    def _effect(self, name: str, rest: str, text: str) -> Constraint:
        level, colon, value = rest.rpartition(":")
        if not colon:
            raise _misspelled("effect", text)
        level, effect = level.strip(), _finite("effect", value)
        known = [*self._columns, *(term.title for term in self.terms)]
        column = self._coded(_one_of(name, known, "The model has no term for"))
        own = [t for t in self.terms if t.columns == (column,)]
        seasonal = column in self.dates and any(
            isinstance(t, Levels) and level in t.levels for t in own
        )
        if self._is_measured(column) and not seasonal:
            if level == MEASURED:
                raise _not_one_effect("effect", column)
            if level == BLANK:
                return Constraint("effect", column, (effect,), (BLANK,))
            if (place := self._value("effect", column, level)) in codes_of(column, self.terms):
                return Constraint("effect", column, (effect,), (spelled(place),))
            if not any(isinstance(t, Steps) and t.title == column for t in own):
                raise GlassfitError(
                    f'{option.effect} pins a level, a band, a code or a blank, and "{column}" has '
                    f"no band at {level}. A number gets bands from {option.cuts}."
                )
            return Constraint("effect", column, (effect, place))
        title, names = self._levelled("effect", name, pairs=False)
        return Constraint(
            "effect", title, (effect,), (_one_of(level, names, f'"{title}" has no level'),)
        )


def _one_of(given: str, names: Sequence[str], lack: str) -> str:
    if given in names:
        return given
    if len(alike := {name for name in names if name.casefold() == given.casefold()}) == 1:
        return alike.pop()
    raise GlassfitError(f'{lack} "{given}". {suggestion(given, names)}')


def _finite(action: str, text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise GlassfitError(f'{Option(action)} takes a number, not "{text.strip()}".')


def _not_one_effect(action: str, column: str) -> GlassfitError:
    return GlassfitError(
        f'{Option(action)} cannot take "{MEASURED}", as each value of "{column}" has its own '
        "effect. Name a code or a blank."
    )


def _misspelled(action: str, text: str) -> GlassfitError:
    return GlassfitError(f'{Option(action)} is written as in {EXAMPLES[action]}, not as "{text}".')

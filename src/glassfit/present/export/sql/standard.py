"""Formulas in the SQL that the dialects share. reading.py adds the cells' numbers and dates."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from glassfit.core.arrays import Array, Floats
from glassfit.core.diagnostics import GlassfitError
from glassfit.present.export.inputs import TablePrinter
from glassfit.present.export.printer import Row, Snippet
from glassfit.present.export.spellings import NARROWED, PADDING
from glassfit.tables.table import Column

SOURCE = "the row"  # what the statement calls the user's table
BREAK = "\n    "
BRANCHES = 12  # of one CASE


class Text(Snippet):
    """A result that is no number."""


def wrapped(items: Iterable[str], comma: str = "") -> str:
    """Write them on as many lines as they need."""
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) > 90:
            lines.append("")
        lines[-1] += f"{item}{comma} "
    return BREAK.join(line[:-1] for line in lines).removesuffix(comma)


def without_nul(text: str) -> str:
    if "\0" in text:
        raise GlassfitError(f"SQL cannot hold the NUL in {text!r}. Remove it, and fit again.")
    return text


class Standard(TablePrinter):
    title: ClassVar[str]
    deepest = 40
    most_columns: ClassVar[int]
    most_whens: ClassVar[int] = 48  # spellings in one CASE; past that `found` looks them up
    quote = '"'  # around a name
    templates: ClassVar[dict[str, str]] = {
        **{
            name: f"{name.upper()}({{}})"
            for name in ("exp", "sin", "cos", "tanh", "floor", "lower")
        },
        **{"log": "LN({})", "maximum": "GREATEST({})", "minimum": "LEAST({})"},
        "logical_or": "({})",
        "case": "CASE WHEN {} THEN {} ELSE {} END",
        "nothing": "NULL",
        "infinity": "CAST('Infinity' AS DOUBLE PRECISION)",
        "double": "CAST({} AS DOUBLE PRECISION)",
        "text": "COALESCE(CAST({} AS TEXT), '')",
        "sorted": "{}",  # a text, in the order of its code points
        "trim": "TRIM({}, {})",
        "translate": "TRANSLATE({}, {}, {})",
        "character": "CHR({})",
        "replace": "REPLACE({}, {}, {})",
        "joined": "({} || {})",
        "between": "({0} || {1} || {0})",
        "holds": "STRPOS({}, {}) > 0",
    }

    def __init__(self, columns: Sequence[Column], table: Sequence[str]) -> None:
        self._taken = {"spelling", "place", "weight", *map(str.lower, table)}
        self.tables: list[str] = []  # of constants, for the WITH clause
        self.source = self.identifier(SOURCE)
        super().__init__(columns)

    def identifier(self, name: str) -> str:
        return self.quote + without_nul(name).replace(self.quote, 2 * self.quote) + self.quote

    def reference(self, label: str) -> tuple[str, str]:
        stem = "_".join(re.findall(r"[^\W_]+", label.lower())).encode()[:56].decode(errors="ignore")
        name, count = stem or "step", 1
        while name in self._taken:
            count += 1
            name = f"{stem}_{count}"
        self._taken.add(name)
        return self.identifier(name), self.identifier(name)

    def literal(self, value: float | str) -> str:
        if isinstance(value, str):
            runs = re.split(r"([^\S ]|[\u200b-\u200f\ufeff])", without_nul(value))
            character = self.templates["character"].format
            codes = [
                character(ord(x)) if i % 2 else self.quoted(x) for i, x in enumerate(runs) if x
            ]
            return f"({' || '.join(codes)})" if codes[1:] else "".join(codes) or "''"
        if np.isinf(value):
            return "-" * (value < 0) + self.templates["infinity"]
        return self.real(float(value))

    def quoted(self, text: str) -> str:
        return "'" + without_nul(text).replace("'", "''") + "'"

    def real(self, value: float) -> str:
        """Write a number with an exponent, or it would be a DECIMAL, whose arithmetic rounds."""
        return repr(value) if "e" in repr(value) else f"{value!r}e0".replace(".0e", "e")

    def item(self, value: float | str) -> str:
        """A whole number stays one, as a class's label should."""
        return str(value) if isinstance(value, int) else self.literal(value)

    def listed(self, op: str, operands: Sequence[str]) -> str:
        return wrapped(operands, " OR" if op == "logical_or" else ",")

    def spaced(self, sign: str, slots: Sequence[str]) -> str:
        return f"{BREAK if len(slots) > 3 else ' '}{sign} ".join(slots)

    def case(self, condition: Snippet, then: Snippet, otherwise: Snippet) -> Snippet:
        written = super().case(condition, then, otherwise)
        if condition.code == f"{otherwise.code} IS NULL":
            return replace(self.write("COALESCE({}, {})", otherwise, then), blanks=written.blanks)
        if otherwise.code in self._cases and written.code.endswith(f"ELSE {otherwise.code} END"):
            first = written.code.removesuffix(f"ELSE {otherwise.code} END")
            written = replace(written, code=first + otherwise.code.removeprefix("CASE "))
        if condition.value is None and written.code.startswith(f"CASE WHEN {condition.code} THEN"):
            self._cases.add(written.code)
        return written

    @cached_property
    def _cases(self) -> set[str]:
        """The CASEs so far. One that is the ELSE of another joins it, as further WHENs."""
        return set()

    def trimmed(self, text: Snippet) -> Snippet:
        return self.write(self.templates["trim"], text, Snippet(self.padding()))

    def padding(self) -> str:
        return self.literal(PADDING)

    def narrowed(self, text: Snippet, letters: str) -> Snippet:
        wide = {old: new for old, new in NARROWED.items() if new in letters}
        lists = (self.constant("".join(side)) for side in (wide, wide.values()))
        return self.write(self.templates["translate"], text, *lists) if wide else text

    def piece(self, x: Snippet, knots: Floats) -> Snippet:
        def leaf(places: range) -> str:
            whens = (f"WHEN {x.code} < {self.literal(knots[i + 1])} THEN {i}" for i in places[:-1])
            return f"CASE {wrapped(whens)} ELSE {places[-1]} END"

        if len(knots) == 2:
            return self.constant(0)
        return self._tree(x, range(len(knots) - 1), lambda i: self.literal(knots[i]), str, leaf)

    def lookup(self, place: Snippet, values: Array) -> Snippet:
        items = [self.item(value) for value in values.tolist()]

        def leaf(places: range) -> str:
            whens = (f"WHEN {i} THEN {items[i]}" for i in places)
            return f"CASE {place.code}{BREAK}{wrapped(whens)} END"

        return self._tree(place, range(len(items)), str, items.__getitem__, leaf)

    def _tree(
        self,
        x: Snippet,
        places: range,
        start: Callable[[int], str],
        single: Callable[[int], str],
        leaf: Callable[[range], str],
    ) -> Snippet:
        """Nested CASEs, so that a row passes few tests however many places there are."""

        def branch(some: range) -> str:
            if len(some) <= BRANCHES:
                return leaf(some) if len(some) > 1 else single(some[0])
            size = max(BRANCHES, -(-len(some) // BRANCHES))
            *first, last = (some[i : i + size] for i in range(0, len(some), size))
            whens = (f"{BREAK}WHEN {x.code} < {start(g.stop)} THEN {branch(g)}" for g in first)
            return f"CASE{''.join(whens)}{BREAK}ELSE {branch(last)} END"

        code = branch(places)
        return self.composed(lambda _: code, [x], int(np.log(len(places)) / np.log(BRANCHES)) + 1)

    def find(self, text: Snippet, places: dict[str, int], otherwise: Snippet) -> Snippet:
        if len(places) > self.most_whens:
            return self.write(f"COALESCE({{}},{BREAK}{{}})", self.found(text, places), otherwise)
        whens = wrapped(f"WHEN {self.literal(x)} THEN {place}" for x, place in places.items())
        return self.composed(
            lambda a, b: f"CASE {a}{BREAK}{whens}{BREAK}ELSE {b} END", [text, otherwise]
        )

    def found(self, text: Snippet, places: dict[str, int]) -> Snippet:
        """NULL if it is none of them. They are searched as a dictionary is, by their order."""
        text, keys = self.kept(text, f"{self.topic} key"), sorted(places)

        def leaf(some: Iterable[int]) -> str:
            whens = (f"WHEN {self.literal(keys[i])} THEN {places[keys[i]]}" for i in some)
            return f"CASE {text.code}{BREAK}{wrapped(whens)} END"

        ordered = self.write(self.templates["sorted"], text)
        return self._tree(
            ordered, range(len(keys)), lambda i: self.literal(keys[i]), lambda i: leaf([i]), leaf
        )

    def phrases(self, text: Snippet, edge: str, sought: Sequence[str], weights: Floats) -> Row:
        held = [self.write(self.templates["holds"], text, self.constant(x)) for x in sought]

        def total(column: list[float]) -> Snippet:
            pairs = zip(held, column, strict=True)
            return self.apply("add", *(self.apply("case", *pair, 0) for pair in pairs))

        return [total(column) for column in weights.T.tolist()]

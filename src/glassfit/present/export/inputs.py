"""The ops that read a table's cells, made of the few functions of text that every engine has."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from glassfit.core.arrays import Floats
from glassfit.model.expressions.tree import Expr
from glassfit.present.export import spellings
from glassfit.present.export.columns import missing_values
from glassfit.present.export.printer import Printer, Row, Snippet
from glassfit.tables.table import Column

Place = str | bool | None  # a level; None for a blank, and False for anything else
# Where no capital is left, one can mark each space, and those that another follows.
_SQUEEZES = {" ": " X", "X ": "", "X": ""}
_ONE_SPACE = dict.fromkeys(spellings.SPACES[1:], " ") | _SQUEEZES
_NO_SPACES = dict.fromkeys(spellings.SPACES, "")


class TablePrinter(Printer):
    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__()
        self.columns = {column.name: column for column in columns}
        self.cells: dict[str, Snippet] = {}  # by column
        self.unreadable: dict[str, Snippet] = {}  # whether a cell is of the wrong type, by column
        for column in columns:
            name, code = self.reference(f"cell {column.name}")
            self.cells[column.name] = Snippet(code, frozenset([name]))
        self._places: dict[str, tuple[Snippet, list[Place]]] = {}

    @abstractmethod
    def number(self, column: Column, codes: Sequence[float]) -> Snippet:
        """Read a number. The result's `blanks` take in the codes for missing."""

    @abstractmethod
    def days(self, column: Column, codes: Sequence[float]) -> Snippet:
        """Read a date as days since 1970. Its codes for missing are in seconds since then."""

    @abstractmethod
    def parsed(self, text: Snippet, label: str) -> Snippet:
        """The number that a text spells with a decimal point. Its `blanks` are for any other."""

    @abstractmethod
    def trimmed(self, text: Snippet) -> Snippet:
        """Remove `PADDING` from both ends of a text."""

    @abstractmethod
    def find(self, text: Snippet, places: dict[str, int], otherwise: Snippet) -> Snippet: ...

    @abstractmethod
    def phrases(self, text: Snippet, edge: str, sought: Sequence[str], weights: Floats) -> Row:
        """`edge` stands before and after each word of the text."""

    def replaced(self, text: Snippet, replacements: spellings.Replacements) -> Snippet:
        for old, new in replacements.items():
            text = self.write(self.templates["replace"], text, *map(self.constant, (old, new)))
        return text

    def lowered(self, text: Snippet, folds: spellings.Replacements, letters: str) -> Snippet:
        """Fold a text's case and width, as far as it takes to compare it with these letters."""
        text = self.write(self.templates["lower"], self.replaced(text, folds))
        return self.narrowed(text, letters)

    def narrowed(self, text: Snippet, letters: str) -> Snippet:
        """Replace full-width characters by ASCII. This engine's LOWER has left no capitals."""
        wide = {chr(ord(x) + spellings.WIDTH): x for x in sorted(set(letters)) if "!" <= x <= "~"}
        return self.replaced(text, wide)

    def text(self, column: Column) -> Snippet:
        """Read a cell as text, which is empty for a blank."""
        return self.write(self.templates["text"], self.cells[column.name])

    def gaps(self, column: Column) -> list[str]:
        """The words that a column of numbers or dates may hold for a blank, in lower case."""
        return list(dict.fromkeys(["", *spellings.GAPS, *map(str.lower, column.missing)]))

    def _number(self, node: Expr) -> Row:
        columns = [self.columns[name] for name in node.data[0]]
        return [self.number(column, missing_values(column)) for column in columns]

    def _date(self, node: Expr) -> Row:
        column = self.columns[node.data[0][0]]
        return [self.days(column, missing_values(column))]

    def _category(self, node: Expr) -> Row:
        """A column is read once, in the order of the first term to ask."""
        (name,), levels = node.data
        own: list[Place] = [*levels, None, False]
        if name not in self._places:
            order = list(dict.fromkeys([*own, *self.columns[name].levels]))
            self._places[name] = self._place(self.columns[name], order), order
        place, order = self._places[name]
        if order == own:
            return [place]
        places = {level: i for i, level in enumerate(own)}
        return [self.lookup(place, np.array([places.get(x, len(own) - 1) for x in order], float))]

    def _place(self, column: Column, order: Sequence[Place]) -> Snippet:
        """The level as it is spelled, or else the first that `spellings.Dictionaries` gives."""
        places = {level: i for i, level in enumerate(order)}
        levels = tuple(level for level in order if isinstance(level, str))
        known = spellings.dictionaries(replace(column, levels=column.levels or levels))
        text = self.kept(self.text(column), f"{column.name} text")
        exact = {level: places[level] for level in levels} | {"": places[None]}
        place = self.kept(self.find(text, exact, self.constant(-1)), f"{column.name} as spelled")
        # Most cells are found by now, and no engine is to work out a key for them.
        odd, trimmed = self.apply("less", place, 0), self.trimmed(text)
        letters = [*known.spaced, *known.loose, *map(str, known.numbers)]
        key = self.case(odd, self.lowered(trimmed, known.folds, "".join(letters)), text)
        key = self.kept(key, f"{column.name} key")
        found = self.constant(places[False])
        if known.numbers:
            numbered = {number: places[level] for number, level in known.numbers.items()}
            digits = self.replaced(key, _NO_SPACES | {",": "."})
            found = self._by_number(self.case(odd, digits, self.constant("")), numbered, found)
        searches: list[tuple[Snippet, spellings.Meanings]] = [  # from the last to the first
            (self.replaced(key, _NO_SPACES), known.loose),
            (self._spaced(key, known.spaced), known.spaced),
            (trimmed, known.trimmed),
        ]
        for spelled, among in searches:
            if among:
                found = self.find(spelled, {x: places[level] for x, level in among.items()}, found)
        return self.kept(self.case(odd, found, place), f"{column.name} level")

    def _spaced(self, key: Snippet, sought: Mapping[str, object]) -> Snippet:
        return self.replaced(key, _ONE_SPACE) if " " in "".join(sought) else key

    def _by_number(self, text: Snippet, places: dict[float, int], otherwise: Snippet) -> Snippet:
        values = np.array(list(places))
        parsed = self.parsed(text, f"{self.topic} as number")
        number = self.case(self.isnan(parsed), self.constant(values[0] - 1), parsed)
        number = self.kept(number, f"{self.topic} code")
        within = self.kept(self.apply("maximum", number, values[0]), f"{self.topic} code")
        below = self.kept(self.piece(within, np.append(values, np.inf)), f"{self.topic} code below")
        same = self.apply("equal", number, self.lookup(below, values))
        return self.case(same, self.lookup(below, np.array([*places.values()], float)), otherwise)

    def _phrases(self, node: Expr) -> Row:
        (name,), separator, sought, weights = node.data
        edge, text = separator or " ", self._free_text(self.columns[name])
        text = self.replaced(text, spellings.phrase_replacements(separator, sought))
        text = self.write(self.templates["lower"], text)
        text = self.write(self.templates["between"], self.constant(edge), text)
        beside = dict.fromkeys([f" {edge}", f"{edge} "] if separator else [], edge)
        text = self.kept(self.replaced(text, _SQUEEZES | beside), f"{name} words")
        return self.phrases(text, edge, sought, weights)

    def _free_text(self, column: Column) -> Snippet:
        text = self.trimmed(self.text(column))
        if not column.missing:
            return text
        text = self.kept(text, f"{column.name} text")
        folds = spellings.folding(column.missing)
        blanks = dict.fromkeys(spellings.blank_keys(column, folds), 0)
        key = self._spaced(self.lowered(text, folds, ""), blanks)
        given = self.apply("less", 0, self.find(key, blanks, self.constant(1)))
        return self.case(given, text, self.constant(""))

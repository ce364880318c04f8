"""The ops that read a table's cells, made of the few functions of text that every engine has."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from glassfit.export import spellings
from glassfit.export.printer import Formula, Printer, Row
from glassfit.expressions.tree import Expr
from glassfit.numerics.arrays import Floats
from glassfit.tables.spellings.numbers import loosely
from glassfit.tables.table import Column

Place = str | bool | None  # a level; None for a blank, and False for anything else


class TablePrinter(Printer):
    def __init__(self, columns: Sequence[Column]) -> None:
        super().__init__()
        self.columns = {column.name: column for column in columns}
        self.cells: dict[str, Formula] = {}  # by column
        self.unreadable: dict[str, Formula] = {}  # whether a cell is of the wrong type, by column
        for column in columns:
            name, code = self.reference(f"cell {column.name}")
            self.cells[column.name] = Formula(code, frozenset([name]))
        self._places: dict[str, tuple[Formula, list[Place]]] = {}

    @abstractmethod
    def number(self, column: Column, codes: Sequence[float]) -> Formula:
        """With its `blanks`, which take in the codes for missing."""

    @abstractmethod
    def days(self, column: Column) -> Formula: ...

    @abstractmethod
    def trimmed(self, text: Formula) -> Formula:
        """Without `PADDING` at its ends."""

    @abstractmethod
    def find(self, text: Formula, places: dict[str, int], otherwise: Formula) -> Formula: ...

    @abstractmethod
    def phrases(self, text: Formula, edge: str, sought: Sequence[str], weights: Floats) -> Row:
        """`edge` stands before and after each word of the text."""

    def replaced(self, text: Formula, replacements: spellings.Replacements) -> Formula:
        for old, new in replacements.items():
            text = self.write(self.templates["replace"], text, *map(self.constant, (old, new)))
        return text

    def text(self, column: Column) -> Formula:
        """Empty for a blank."""
        return self.write(self.templates["text"], self.cells[column.name])

    def gaps(self, column: Column) -> list[str]:
        """The words that a column of numbers or dates may hold for a blank, in lower case."""
        return list(dict.fromkeys(["", *spellings.GAPS, *map(str.lower, column.missing)]))

    def _number(self, node: Expr) -> Row:
        columns = [self.columns[name] for name in node.data[0]]
        codes = (loosely(pl.Series(c.missing, dtype=pl.String)).drop_nulls() for c in columns)
        return [self.number(c, own.to_list()) for c, own in zip(columns, codes, strict=True)]

    def _date(self, node: Expr) -> Row:
        return [self.days(self.columns[node.data[0][0]])]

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

    def _place(self, column: Column, order: Sequence[Place]) -> Formula:
        """The level as it is spelled, or else the only one with the same key."""
        places = {level: i for i, level in enumerate(order)}
        levels = tuple(level for level in order if isinstance(level, str))
        meant = spellings.meanings(replace(column, levels=column.levels or levels))
        replacements = spellings.key_replacements([*levels, *column.missing])
        keys = spellings.by_key(meant, replacements)
        shared = [level for level in levels if spellings.key(level, replacements) not in keys]
        text = self.kept(self.text(column), f"{column.name} text")
        trimmed = self.trimmed(text)
        key = self.write(self.templates["lower"], self.replaced(trimmed, replacements))
        found = self.find(
            key, {k: places[v] for k, v in keys.items()}, self.constant(places[False])
        )
        for spelled, among in (trimmed, shared), (text, levels):
            found = self.find(spelled, {x: places[x] for x in among}, found) if among else found
        return self.kept(found, f"{column.name} level")

    def _phrases(self, node: Expr) -> Row:
        (name,), separator, sought, weights = node.data
        edge, text = separator or " ", self._free_text(self.columns[name])
        text = self.replaced(text, spellings.phrase_replacements(separator, sought))
        text = self.write(self.templates["lower"], text)
        text = self.write(self.templates["between"], self.constant(edge), text)
        # No capital is left, so one can mark each space, and those that another follows.
        squeezes = {" ": " X", "X ": "", "X": ""}
        beside = dict.fromkeys([f" {edge}", f"{edge} "] if separator else [], edge)
        text = self.kept(self.replaced(text, squeezes | beside), f"{name} words")
        return self.phrases(text, edge, sought, weights)

    def _free_text(self, column: Column) -> Formula:
        text = self.trimmed(self.text(column))
        if not column.missing:
            return text
        text, codes = self.kept(text, f"{column.name} text"), spellings.meanings(column)
        replacements = spellings.key_replacements(codes)
        replacements = {old: new for old, new in replacements.items() if new.isalpha()}
        key = self.write(self.templates["lower"], self.replaced(text, replacements))
        blanks = {spellings.key(code, replacements): 0 for code in codes if codes[code] is None}
        given = self.apply("less", 0, self.find(key, blanks, self.constant(1)))
        return self.case(given, text, self.constant(""))

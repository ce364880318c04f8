"""The design matrix of a formula, with R's treatment contrasts and R's order of columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate, compress, product
from math import prod
from typing import Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats, Ints, Mask
from glassfit.model.features.variable import Variable
from glassfit.numerics.doubles import Doubles
from glassfit.workflows.regress.formula.arithmetic import values_of, within
from glassfit.workflows.regress.formula.atoms import Atom, Atoms, Factor, Numeric
from glassfit.workflows.regress.formula.terms import Formula

INTERCEPT = "Intercept"

MOST_LISTED = 50  # of a term's coefficients, as for a country's states. More bury the other terms


@dataclass(frozen=True, eq=False)
class TermColumns:
    """One term's columns: each is the product of one choice from every atom."""

    atoms: tuple[Atom, ...]
    contrasted: tuple[bool, ...]  # for each atom, whether it is a factor that omits its reference

    @property
    def label(self) -> str:
        return ":".join(atom.label for atom in self.atoms)

    @cached_property
    def columns(self) -> set[str]:
        return {name for atom in self.atoms for name in atom.columns}

    @cached_property
    def _options(self) -> list[list[int]]:
        return [
            [k for k in range(len(a.names)) if not (omits and k == getattr(a, "reference", None))]
            for a, omits in zip(self.atoms, self.contrasted, strict=True)
        ]

    @property
    def width(self) -> int:
        return prod(map(len, self._options))

    @cached_property
    def choices(self) -> list[tuple[int, ...]]:
        """The atoms' choices for each column, with the first atom's varying fastest."""
        return [choice[::-1] for choice in product(*self._options[::-1])]

    @property
    def names(self) -> list[str]:
        own = [atom.names for atom in self.atoms]
        return [":".join(map(list.__getitem__, own, choice)) for choice in self.choices]

    @property
    def is_dummies(self) -> bool:
        return all(isinstance(atom, Factor) for atom in self.atoms)

    @cached_property
    def hot(self) -> Ints:
        """Which of a term's dummies is 1 in each row that is used, or its width where none is."""
        columns = np.full([len(atom.names) for atom in self.atoms], self.width)
        columns[np.ix_(*self._options)] = np.arange(self.width).reshape(
            [len(options) for options in self._options], order="F"
        )
        return np.asarray(columns[tuple(a.observed for a in self.atoms if isinstance(a, Factor))])

    def is_within(self, other: "TermColumns") -> bool:
        return set(self.atoms) < set(other.atoms)

    @np.errstate(all="ignore")  # the solver reports what overflows
    def values(self, frame: pl.DataFrame, wanted: Mask | None = None) -> Iterable[Doubles]:
        codes = {a: a.codes(frame) for a in self.atoms if isinstance(a, Factor)}
        amounts = {
            a: [values_of(variable, frame) for variable in a.variables]
            for a in self.atoms
            if isinstance(a, Numeric)
        }
        for choice in self.choices if wanted is None else compress(self.choices, wanted):
            chosen = dict(zip(self.atoms, choice, strict=True))
            inside = reduce(np.logical_and, [codes[a] == chosen[a] for a in codes] or [True])
            if not amounts:
                yield Doubles.of(inside)
                continue
            value = reduce(Doubles.__mul__, [amounts[a][chosen[a]] for a in amounts])
            yield Doubles(value.hi * inside, value.lo * inside) if codes else value


@dataclass(frozen=True, eq=False)
class FormulaDesign:
    """Coefficient 0 is the intercept's, whether or not there is one. The blocks' follow."""

    intercept: bool
    blocks: tuple[TermColumns, ...]
    offsets: tuple[Variable, ...]

    @classmethod
    def of(cls, formula: Formula, atoms: Atoms) -> Self:
        built = {label: atoms.of(node) for label, node in formula.atoms.items()}
        terms = [tuple(built[node.label] for node in term) for term in formula.terms]
        for node in formula.offsets:
            if len(node.args) != 1:
                raise node.mistake("offset() takes one argument.")
        offsets = tuple(atoms.arithmetic.variable(node.args[0]) for node in formula.offsets)
        return cls(formula.intercept, tuple(_coded(terms, formula.intercept)), offsets)

    @cached_property
    def atoms(self) -> list[Atom]:
        return list(dict.fromkeys(atom for block in self.blocks for atom in block.atoms))

    @property
    def factors(self) -> list[Factor]:
        return [atom for atom in self.atoms if isinstance(atom, Factor)]

    @property
    def variables(self) -> list[Variable]:
        """All that is calculated, with what it is calculated from."""
        own = [v for atom in self.atoms if isinstance(atom, Numeric) for v in atom.variables]
        return list(dict.fromkeys(inner for v in (*own, *self.offsets) for inner in within(v)))

    @cached_property
    def names(self) -> list[str]:
        return [INTERCEPT, *(name for block in self.blocks for name in block.names)]

    @cached_property
    def places(self) -> Mapping[TermColumns, Ints]:
        """The positions of each term's coefficients."""
        ends = list(accumulate((block.width for block in self.blocks), initial=1))
        return dict(zip(self.blocks, map(np.arange, ends, ends[1:]), strict=False))

    @cached_property
    def readers(self) -> dict[str, list[TermColumns]]:
        """For each of the table's columns, the terms that read it."""
        found: dict[str, list[TermColumns]] = {}
        for block in self.blocks:
            for name in dict.fromkeys(name for atom in block.atoms for name in atom.columns):
                found.setdefault(name, []).append(block)
        return found

    def columns_of(self, places: Iterable[int]) -> tuple[str, ...]:
        """The table's columns that these coefficients belong to."""
        wanted = set(places)
        blocks = [
            block for block, own in self.places.items() if not wanted.isdisjoint(own.tolist())
        ]
        return tuple(dict.fromkeys(c for block in blocks for a in block.atoms for c in a.columns))

    def values_at(self, places: Ints, frame: pl.DataFrame) -> Iterator[Floats]:
        """Yield the columns at these places, which must be in order."""
        for owner in np.unique(self._owners[places]).tolist():
            block = self.blocks[owner]
            wanted = np.isin(self.places[block], places)
            yield from (column.hi for column in block.values(frame, wanted))

    @cached_property
    def _owners(self) -> Ints:
        """For each place, the position of its term; −1 for the intercept's."""
        return np.repeat(np.arange(-1, len(self.blocks)), [1, *(b.width for b in self.blocks)])

    def offset(self, frame: pl.DataFrame) -> Floats:
        return sum((values_of(v, frame).hi for v in self.offsets), np.zeros(frame.height))


def matrix(blocks: Sequence[TermColumns], frame: pl.DataFrame) -> Doubles:
    shape = sum(block.width for block in blocks), frame.height
    columns = Doubles(np.empty(shape), np.zeros(shape))
    for j, values in enumerate(column for block in blocks for column in block.values(frame)):
        columns.hi[j] = values.hi
        if values.lo.any():  # untouched zeros take no memory
            columns.lo[j] = values.lo
    return Doubles(columns.hi.T, columns.lo.T)


def _coded(terms: list[tuple[Atom, ...]], intercept: bool) -> Iterable[TermColumns]:
    """A factor omits its reference level if the rest of its term is already in the model.

    Without an intercept, the first factor keeps every level in its place.
    """
    covered = intercept
    for place, term in enumerate(terms):
        contrasted = []
        for atom in term:
            rest, is_factor = set(term) - {atom}, isinstance(atom, Factor)
            margin = not rest or any(rest <= set(earlier) for earlier in terms[:place])
            contrasted.append(is_factor and covered and margin)
            covered |= is_factor
        yield TermColumns(term, tuple(contrasted))

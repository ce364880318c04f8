"""Text and multi-select columns: which phrases, or options, are worth a weight."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.core.disclosure import FEWEST_ROWS
from glassfit.core.storage import stored
from glassfit.model.expressions.text import UNSPACED, normalized
from glassfit.model.expressions.tree import Expr, beside, phrases
from glassfit.model.features.variable import Caution, Variable
from glassfit.tables.spellings.lists import separator_of

MOST_PHRASES = 4000  # of each sort
STEM = 4  # letters


@dataclass(frozen=True)
class Vocabulary:
    """Phrases of one sort, as expressions/text.py looks for them."""

    column: str
    separator: str
    phrases: tuple[str, ...]
    shares: Floats  # of the rows, that hold each

    @property
    def scales(self) -> Floats:
        """How large each one's weight is thought to be: a rare word says more than a common one."""
        idf = np.sqrt(1 - np.log(self.shares))
        return np.asarray(idf / np.average(idf, weights=self.shares))


@stored("option")
@dataclass(frozen=True, eq=False)
class ChosenOption(Variable):
    """1 where a multi-select cell holds it. A blank holds none."""

    separator: str
    phrase: str

    @property
    def labels(self) -> list[str]:
        return [f"{self.column} has {self.phrase.strip(self.separator)}"]

    def formula(self) -> Expr:
        return self.together([self])

    @classmethod
    def together(cls, variables: Sequence[Self]) -> Expr:
        runs = groupby(variables, lambda option: (option.column, option.separator))
        sought = [(cell, [option.phrase for option in run]) for cell, run in runs]
        return beside(phrases(*cell, own, np.eye(len(own))) for cell, own in sought)

    @classmethod
    def cautions_together(cls, variables: Sequence[Self]) -> list[Caution]:
        name, mark = variables[0].column, variables[0].separator
        known = ["", *(option.phrase.strip(mark) for option in variables)]
        held = normalized(pl.col(name), mark).str.split(mark)
        unknown = held.list.set_difference(pl.lit(known))
        text = pl.lit(f'{name} has "') + unknown.list.first() + pl.lit('", which has no weight')
        return [Caution("unseen_option", name, unknown.list.len() > 0, text)]


def learn_options(
    cells: pl.Series, most: int, allowed: Collection[str] | None = None
) -> list[ChosenOption]:
    """The commonest, if the cells are choices from a list that they share."""
    found = vocabularies(cells, separator, allowed) if (separator := separator_of(cells)) else []
    return [ChosenOption(cells.name, separator, one) for own in found for one in own.phrases[:most]]


def is_prose(cells: pl.Series) -> bool:
    """Whether the cells are sentences that hardly repeat."""
    distinct = cells.drop_nulls().unique()
    wordy = distinct.str.contains(rf"\S+ \S+ \S|{UNSPACED}{{6}}").sum() > len(distinct) / 2
    return wordy and len(distinct) > max(20, cells.count() / 10)


def vocabularies(
    cells: pl.Series, separator: str, allowed: Collection[str] | None = None
) -> list[Vocabulary]:
    """Return the commonest phrases of each sort, among any that are `allowed`."""
    sorts = phrases_by_row(cells, separator)
    if allowed is not None:
        sorts = [tokens.filter(pl.col("token").is_in(list(allowed))) for tokens in sorts]
    return [
        Vocabulary(cells.name, separator, tuple(found), counts.to_numpy() / len(cells))
        for found, counts in map(_commonest, sorts)
        if len(found)
    ]


def phrases_by_row(cells: pl.Series, separator: str) -> list[pl.DataFrame]:
    """Return each `row` beside each `token` that it holds, in one frame for each sort.

    The sorts are options; or words, the starts of words, and pairs of words or of unspaced
    characters.
    """
    text, mark = normalized(cells, separator), separator or " "
    tokens = (
        text.to_frame("token").with_row_index("row").with_columns(pl.col("token").str.split(mark))
    )
    tokens, token = tokens.explode("token").filter(pl.col("token") != ""), pl.col("token")
    sorts = [tokens.with_columns(token=mark + token + mark)]
    if not separator:
        unspaced = token.str.contains(UNSPACED)
        characters = (
            tokens.filter(unspaced)
            .with_columns(token + " ")
            .with_columns(token.str.split(""))
            .explode("token")
        )
        spaced = tokens.with_columns(token=pl.when(~unspaced).then(token))
        sorts = [
            pl.concat(
                [spaced.with_columns(token=" " + token + " "), characters.filter(token != " ")]
            ),
            spaced.filter(token.str.len_chars() > STEM).with_columns(
                token=" " + token.str.head(STEM)
            ),
            pl.concat(
                [_pairs(spaced, " "), _pairs(characters, "").filter(~token.str.contains(" "))]
            ),
        ]
    return sorts


def _pairs(tokens: pl.DataFrame, space: str) -> pl.DataFrame:
    joined = space + pl.col("token") + space + pl.col("token").shift(-1) + space
    return tokens.with_columns(token=pl.when(pl.col("row") == pl.col("row").shift(-1)).then(joined))


def _commonest(tokens: pl.DataFrame) -> pl.DataFrame:
    counts = (
        tokens.drop_nulls().unique()["token"].value_counts().filter(pl.col("count") >= FEWEST_ROWS)
    )
    return counts.sort("count", "token", descending=[True, False]).head(MOST_PHRASES)

"""Columns that name people, told by their headings, their cells and how their values repeat.

An animal, a household, an account or a loan counts as a person: its rows are alike in the same way.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import polars as pl

from glassfit.model.features.phrases import is_prose
from glassfit.tables.spellings.lists import separator_of
from glassfit.tables.table import Table
from glassfit.workflows.checks import headings
from glassfit.workflows.checks import personal_cells as cells
from glassfit.workflows.checks.headings import heading_words, names_things
from glassfit.workflows.checks.personal_cells import Glance
from glassfit.workflows.checks.repeats import (
    LARGEST_GROUPS,
    MOST_FEATURES,
    along,
    has_many_small_levels,
)

FEWEST_KEYS = 5  # under a heading such as "patient id"
FEWEST_PEOPLE = 8  # under one such as "customer", where a few values are kinds of customer
FEWEST_REPEATS = 0.02  # of the rows. Fewer cannot flatter a score by much
AMPLE_GROUPS = 30  # enough that a fifth of them make a fair test
SEVERAL_ROWS = 1.5  # to a value on average, without which any column seems to describe it
NEARLY = 0.9  # leaves room for a few misspelt or reissued identifiers
VARIED = 0.8  # of the rows: a column with a commoner value is constant in most groups by chance
SPARSE_DAYS = 0.25  # of the days in their range. So few birth dates seldom repeat by chance


def people(table: Table, among: Iterable[str], target: str | None = None) -> list[str]:
    """Return those of these columns that name people.

    A `target` helps to tell numbers that name from numbers that count.
    """
    among = list(among)
    found = [name for name in among if _names_people(table, name, target)]
    if person := to_split_by(table, found):
        found += twins(table, person, (name for name in among if name not in found))
    return sorted(found, key=among.index)


def twins(table: Table, group: str, among: Iterable[str]) -> list[str]:
    """Return those of these columns whose labels are one to one with the group's, or nearly.

    Sentences and lists of options are no labels, since different cells share their words.
    """

    def is_twin(column: pl.Series) -> bool:
        both = pl.DataFrame([column, table.frame[group]]).drop_nulls()
        pairs, fewer = both.n_unique(), min(one.n_unique() for one in both)
        repeats = pairs <= (1 - FEWEST_REPEATS) * both.height
        return repeats and fewer >= max(FEWEST_KEYS, NEARLY * pairs)

    labels = (table.frame[name] for name in among if name != group)
    return [
        column.name
        for column in labels
        if column.dtype == pl.String
        and is_twin(column)
        and not (is_prose(column) or separator_of(column))
    ]


def _names_people(table: Table, name: str, target: str | None) -> bool:
    column, kind, words = table.frame[name], table.columns[name].kind, heading_words(name)
    if kind == "number":
        return _numbers_people(column, words, table.frame[target] if target else None)
    if column.dtype.is_temporal():
        return bool(headings.BIRTH_DATE.fullmatch(words)) and _are_birthdays_of_few(column)
    if column.dtype != pl.String:
        return False
    glance = Glance.at(column)
    if _is_said(glance, words, kind):
        return True
    few = 0 < 2 * LARGEST_GROUPS * len(table.columns[name].levels) <= column.count()
    small = not few and has_many_small_levels(column)
    if not names_things(name) and _is_shown(glance, words, kind, small):
        return True
    return small and kind != "text" and _is_described(table, name, glance, target)


def _is_said(glance: Glance, words: str, kind: str) -> bool:
    """Tell whether the heading speaks of people, and the cells agree."""
    mostly, count = glance.mostly, len(glance.cells)
    if headings.MAIL.fullmatch(words) and kind != "text" and not mostly(r"\s"):
        return count >= FEWEST_PEOPLE or mostly(cells.EMAIL)
    if headings.PERSONS_KEY.fullmatch(words) or headings.PART_OF_A_NAME.fullmatch(words):
        return count >= FEWEST_KEYS
    if count >= FEWEST_KEYS and mostly(cells.EMAIL, cells.PHONE):
        return True
    if headings.PHONE.fullmatch(words):
        return mostly(cells.DIALLED)
    if re.fullmatch(headings.WHO, words):
        labels = kind != "text" or mostly(cells.NAME)
    elif re.fullmatch(headings.PERHAPS_WHO, words):
        labels = mostly(cells.NUMBERED) or (mostly(cells.NAME) and mostly(" "))
    elif headings.CASES_KEY.fullmatch(words):
        labels = mostly(r"\d")
    else:
        labels = bool(headings.NAME.fullmatch(words)) and mostly(cells.NAME, cells.NUMBERED)
    return labels and count >= FEWEST_PEOPLE


def _is_shown(glance: Glance, words: str, kind: str, small: bool) -> bool:
    """Tell whether the cells are people's, under a heading that names no other thing.

    The weaker signs count only in a column of many `small` levels.
    """
    if len(glance.cells) < FEWEST_PEOPLE:
        return False
    if glance.mostly(cells.OFFICIAL, cells.STREET) or glance.full_names:
        return True
    if not small:
        return False
    if headings.ADDRESS.fullmatch(words) or headings.BIRTH_DATE.fullmatch(words):
        return glance.mostly(r"\d")
    if headings.ANY_ID.fullmatch(words) or headings.ANY_NUMBER.fullmatch(words):
        return kind != "text" or glance.mostly(r"^\S{0,4}[\d -]+$")
    if headings.ANY_NAME.fullmatch(words) and glance.mostly(cells.NAME) and glance.mostly(" "):
        return True
    if glance.serial_numbers or (headings.JOINED_ID.fullmatch(words) and glance.mostly(r"^\S*\d")):
        return True
    if glance.mostly(cells.SURNAME_FIRST):
        return _are_surnames(glance.cells.str.extract("^([^,]*),[^,]*$"))
    named = kind != "text" and glance.mostly(cells.TWO_NAMES)
    return named and _are_surnames(glance.cells.str.extract(r"(\S+)$"))


def _are_surnames(words: pl.Series) -> bool:
    """Surnames mostly differ, unlike the words of "Red, Blue" or the last of "Acme Ltd"."""
    return 2 * words.n_unique() > len(words)


def _is_described(table: Table, name: str, glance: Glance, target: str | None) -> bool:
    """Tell whether other columns hold what is true of each level, as age and sex are of a person.

    Two such traits outweigh any heading. Other columns count only beside codes or names, since a
    plain word, such as a species, is described by its genus too.
    """
    column = table.frame[name]
    if column.count() < SEVERAL_ROWS * column.drop_nulls().n_unique():
        return False
    traits = [one for one in table.columns if headings.TRAIT.fullmatch(heading_words(one))]

    def describing(names: Iterable[str]) -> int:
        others = (table.frame[one] for one in names if one not in (name, target))
        found = (one for one in islice(others, MOST_FEATURES) if _is_constant_within(one, column))
        return len([*islice(found, 2)])

    personal = describing(traits)
    if personal == 2 or names_things(name):
        return personal == 2
    opaque = glance.mostly(r"^\S*\d\S*$") or (glance.mostly(cells.NAME) and glance.mostly(" "))
    return opaque and (personal > 0 or describing(table.columns) == 2)


def _is_constant_within(values: pl.Series, groups: pl.Series) -> bool:
    both = pl.DataFrame([values, groups]).drop_nulls()
    both = both.filter(both[groups.name].is_duplicated())
    count = both[groups.name].n_unique()
    varied = (both[values.name].unique_counts() <= VARIED * both.height).all()
    return count >= FEWEST_PEOPLE and varied and count >= NEARLY * both.n_unique()


def _are_birthdays_of_few(column: pl.Series) -> bool:
    """Birth dates that hardly repeat, or only by chance, just give an age."""
    days = column.drop_nulls().dt.date().unique()
    if len(days) < FEWEST_PEOPLE or days.dt.day().n_unique() < FEWEST_KEYS:  # months or years
        return False
    span = int(np.ptp(days.cast(pl.Int64).to_numpy()))
    return column.count() >= SEVERAL_ROWS * len(days) and len(days) < SPARSE_DAYS * span


def _numbers_people(column: pl.Series, words: str, target: pl.Series | None) -> bool:
    keyed, phone = headings.PERSONS_KEY.fullmatch(words), headings.PHONE.fullmatch(words)
    bare, case = re.fullmatch(headings.ANYONE, words), headings.CASES_KEY.fullmatch(words)
    an_id = headings.ANY_ID.fullmatch(words) or headings.JOINED_ID.fullmatch(words)
    a_number = headings.ANY_NUMBER.fullmatch(words)
    if not (keyed or phone or bare or case or an_id or a_number):
        return False
    values = column.drop_nulls()
    if values.n_unique() < FEWEST_PEOPLE or (values != values.round()).any():
        return False
    if phone:  # it has seven digits or more
        return bool((values >= 1e6).all())
    # A count, such as a family's size, is small and has a few values in most of the rows.
    if (values < 100).all() and 2 * values.unique_counts().top_k(3).sum() > len(values):
        return False
    if keyed:
        return True
    if not (bare or case) and (names_things(column.name) or not has_many_small_levels(column)):
        return False
    if " " not in words and not (bare or case):  # "ref" alone doesn't say that it is a case's
        return _are_issued_in_turn(values) or _are_long_codes(values)
    if an_id:
        return True
    # "employee" and "Reynolds number" may be amounts, along which a target moves smoothly.
    course = None if target is None else along(column, target)
    if course == "smooth":
        return bool(bare or case) and _are_issued_in_turn(values)
    return course == "jumps" or _are_issued_in_turn(values) or _are_long_codes(values)


def _are_issued_in_turn(values: pl.Series) -> bool:
    """Tell whether they run from a first number with few gaps, in blocks or equally often."""
    x, counts = values.to_numpy(), values.unique_counts().to_numpy()
    unbroken = len(counts) >= NEARLY * (x.max() - x.min() + 1) and not 1 < x.min() < 100
    in_blocks = NEARLY * (1 + (x[1:] != x[:-1]).sum()) <= len(counts)
    # The counts of values that are drawn at random have a variance as large as their mean.
    return bool(unbroken and (in_blocks or counts.var() < counts.mean() / 4))


def _are_long_codes(values: pl.Series) -> bool:
    """Tell whether they all have the same four digits or more, and are not round as amounts are."""
    x = values.to_numpy()
    digits = len(f"{x.min():.0f}")
    return bool(x.min() >= 1000 and x.max() < 10**digits and (x % 10 == 0).mean() < 0.5)


def to_split_by(table: Table, names: Sequence[str]) -> str | None:
    """Return the one of these columns of people whose rows must stay together, if any repeats.

    That is the one with the most values, or a wider one that holds those whole, as households do
    their members. One whose heading says that it names people comes before any other. Strangers
    share a surname, so it serves only if nothing else names them.
    """
    words = {name: heading_words(name) for name in names}
    whole = [name for name in names if not headings.PART_OF_A_NAME.fullmatch(words[name])] or names
    sizes = {name: table.frame[name].drop_nulls().n_unique() for name in whole}
    repeated = [
        name
        for name, size in sizes.items()
        if FEWEST_KEYS <= size <= (1 - FEWEST_REPEATS) * table.frame[name].count()
    ]
    said = [name for name in repeated if re.search(rf"\b({headings.WHO})\b", words[name])]
    if (finest := max(said or repeated, key=sizes.__getitem__, default=None)) is None:
        return None
    wider = [
        name
        for name in repeated
        if AMPLE_GROUPS <= sizes[name] < sizes[finest]
        and table.frame[[finest, name]].n_unique() == table.frame[finest].n_unique()
    ]
    return min(wider, key=sizes.__getitem__, default=finest)

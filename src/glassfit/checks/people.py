"""Columns that name people, told by their headings and by what their cells look like.

An animal, a household or an account counts as a person: its rows are alike in the same way.
"""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from glassfit.tables.columns.entries import words_of
from glassfit.tables.table import Table

FEWEST_KEYS = 5  # under a heading such as "patient id"
FEWEST_PEOPLE = 8  # under one such as "customer", where a few values are kinds of customer
MOSTLY = 0.8  # of the distinct cells that are looked at
GLANCED_CELLS = 200
FEWEST_REPEATS = 0.02  # of the rows. Fewer cannot flatter a score by much
AMPLE_GROUPS = 30  # enough that a fifth of them make a fair test

_WHO = (
    "patient|participant|person|respondent|individual|user|customer|cust|client|student|pupil|"
    "employee|emp|member|donor|player|athlete|speaker|borrower|applicant|policy ?holder|insured|"
    "passenger|guest|voter|tenant|subscriber|kunden?|patienten|cliente|paciente|usuario"
)
# These words also head counts and kinds, as in "subject", "family" or "driver".
_PERHAPS_WHO = (
    "subject|subj|household|hh|family|child|mother|animal|mouse|rat|cow|account|device|driver|"
    "doctor|physician|surgeon|nurse|teacher|agent|operator|rater|reviewer|interviewer|author|owner|"
    "seller|buyer|worker|staff|manager|contact|candidate|visitor|sales ?(person|man|rep)"
)
_KEY = "id|uuid|guid|key|identifier|ref|no|nr|num|number|nummer|code|name|hash"
_ANYONE = f"({_WHO}|{_PERHAPS_WHO})"
_KEYED = re.compile(
    rf"(.* )?{_ANYONE} ?({_KEY})|(id|name) (of )?{_ANYONE}|id|uuid|[psu]id|mrn|usubjid|ssn|"
    r"(social security|passport|national (id|insurance)|nhs|medical record)( number| no)?|"
    r"(user|login|screen) ?name|login|iban"
)
_PART_OF_A_NAME = re.compile(
    r"(.* )?((first|last|given|family|middle|maiden|sur|fore|nick) ?name|vorname|nachname|prénom)"
)
_NAME = re.compile(r"(full ?)?name|nom|nombre|nome|naam|.* by")
_PHONE = re.compile(r"(.* )?((tele|cell ?)?phone|mobile|cell|tel|telefon|fax) ?(no|nr|number)?")
_MAIL = re.compile(r"(.* )?e ?mail( address)?")

_EMAIL_CELL = r"^[^@\s]+@[^@\s]+\.[^@\s]+$"
_PHONE_CELL = r"^(\+\d{1,3}[ -]?\(?\d[\d ()-]{6,}\d|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4})$"
_DIALLED_CELL = r"^[+(]?(\d[ ()./-]*){7,}"
_NUMBERED_CELL = rf"^(\pL{{0,4}}|(?i:{_ANYONE}|name))[ _#-]*\d[\w-]*$"
_CAPITALISED = r"""["(]?[\p{Lu}\p{Lo}][\pL\pM'’.-]*[")]*"""
_NAME_CELL = rf"^{_CAPITALISED}(,? ({_CAPITALISED}|van|von|de[rnl]?|d[aiu]|la|bin|al)){{0,7}}$"


def people(table: Table, among: Iterable[str]) -> list[str]:
    """Return those of these columns that name people."""
    return [name for name in among if _names_people(table.frame[name], table.columns[name].kind)]


def _names_people(column: pl.Series, kind: str) -> bool:
    words = words_of(column.name.replace("#", " no"))
    if kind == "number":
        return _numbers_people(column, words)
    if column.dtype != pl.String:
        return False
    cells = column.drop_nulls().head(50 * GLANCED_CELLS).unique(maintain_order=True)

    def mostly(*patterns: str) -> bool:
        matches = cells.head(GLANCED_CELLS).str.contains("|".join(patterns))
        return matches.sum() >= MOSTLY * len(matches) > 0

    if _MAIL.fullmatch(words) and kind != "text" and not mostly(r"\s"):
        return column.n_unique() >= FEWEST_PEOPLE or mostly(_EMAIL_CELL)
    if _KEYED.fullmatch(words) or _PART_OF_A_NAME.fullmatch(words):
        return column.n_unique() >= FEWEST_KEYS
    if len(cells) >= FEWEST_KEYS and mostly(_EMAIL_CELL, _PHONE_CELL):
        return True
    if _PHONE.fullmatch(words):
        return mostly(_DIALLED_CELL)
    if re.fullmatch(_WHO, words):
        labels = kind != "text" or mostly(_NAME_CELL)
    elif re.fullmatch(_PERHAPS_WHO, words):
        labels = mostly(_NUMBERED_CELL) or (mostly(_NAME_CELL) and mostly(" "))
    else:
        labels = bool(_NAME.fullmatch(words)) and mostly(_NAME_CELL, _NUMBERED_CELL)
    return labels and column.n_unique() >= FEWEST_PEOPLE


def _numbers_people(column: pl.Series, words: str) -> bool:
    keyed, phone = _KEYED.fullmatch(words), _PHONE.fullmatch(words)
    if not (keyed or phone or re.fullmatch(_ANYONE, words)):
        return False
    values = column.drop_nulls()
    if values.n_unique() < FEWEST_PEOPLE or (values != values.round()).any():
        return False
    if phone:  # it has seven digits or more
        return bool((values >= 1e6).all())
    # A count, such as a family's size, is small and has a few values in most of the rows.
    counted = (values < 100).all() and 2 * values.unique_counts().top_k(3).sum() > len(values)
    return not counted


def to_split_by(table: Table, names: Sequence[str]) -> str | None:
    """Return the one of these columns of people whose rows must stay together, if any repeats.

    That is the one with the most values, or a wider one that holds those whole, as households do
    their members. Strangers share a surname, so it serves only if nothing else names them.
    """
    whole = [name for name in names if not _PART_OF_A_NAME.fullmatch(words_of(name))] or names
    sizes = {name: table.frame[name].drop_nulls().n_unique() for name in whole}
    repeated = [
        name
        for name, size in sizes.items()
        if FEWEST_KEYS <= size <= (1 - FEWEST_REPEATS) * table.frame[name].count()
    ]
    if (finest := max(repeated, key=sizes.__getitem__, default=None)) is None:
        return None
    wider = [
        name
        for name in repeated
        if AMPLE_GROUPS <= sizes[name] < sizes[finest]
        and table.frame[[finest, name]].n_unique() == table.frame[finest].n_unique()
    ]
    return min(wider, key=sizes.__getitem__, default=finest)

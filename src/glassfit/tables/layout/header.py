"""What stands directly above a table's body: its names, in one row or several, and its units."""

import re
from collections.abc import Collection
from itertools import groupby, pairwise

from glassfit.tables.layout.head import Head, is_value
from glassfit.tables.table import folded

_RULE = re.compile(r"[-=:+ ]+")
_UNIT = re.compile(r"[$€£%]|°[CF]|[kcm]?m[23²³]?|[km]?g|m?[ls]|USD|EUR|years|days")
_MOST_ROWS = 3  # of groups over the names, and of units and the like under them


def naming(head: Head, wanted: Collection[str]) -> tuple[int, int] | None:
    """The header with most of these names, if any has one: its last row, and how many it has."""
    if not (keys := set(map(folded, wanted))):
        return None
    if keys.issubset(map(folded, head.rows[0])):
        return 0, 1
    counts = {
        (top, rows): len(keys.intersection(map(folded, names(head, top, rows))))
        for top in range(len(head.rows))
        for rows in sorted({1, 1 if head.is_data(top) else depth(head, top)})
    }
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] else None


def depth(head: Head, top: int) -> int:
    """How many rows the header has that ends in `top`."""
    rows = 1
    while rows <= min(top, _MOST_ROWS) and _groups(head, top - rows, names(head, top, rows)):
        rows += 1
    return rows


def _groups(head: Head, index: int, below: list[str]) -> bool:
    """Whether the row's cells each stand over several names: by merging, or to tell twins apart."""
    row, given = head.rows[index], list(filter(None, below))
    if head.is_comment(index) or not any(row[1:]) or len(set(row)) == 1:
        return False
    over_several = (
        a
        for (a, b), (x, y) in zip(pairwise(row), pairwise(below), strict=True)
        if a == b and x != y
    )
    if any(re.search(r"[^\W\d]|^\d{4}$", cell) for cell in over_several):  # a word, or a year
        return True
    joined = [(group, name) for group, name in zip(_spread(row), below, strict=True) if name]
    return len(set(joined)) > len(set(given)) and head.filled[index] < len(given)


def _spread(row: list[str]) -> list[str]:
    """A text file has a merged cell's value in the first of its columns, and then blanks."""
    left = ""
    return [(left := cell or left) for cell in row]


def names(head: Head, top: int, rows: int) -> list[str]:
    if rows == 1:
        named_above = top and head.filled[top - 1] > 1 and 2 * head.filled[top] >= head.width
        upper = head.rows[top - 1 if named_above else top]
        return [low or high for low, high in zip(head.rows[top], upper, strict=True)]
    groups = [_spread_over(head.rows[i], head.rows[top]) for i in range(top - rows + 1, top)]
    columns = zip(*groups, head.rows[top], strict=True)
    return [" ".join(word for word, _ in groupby(filter(None, words))) for words in columns]


def _spread_over(row: list[str], lowest: list[str]) -> list[str]:
    """A row whose merged cells are filled in already says where each group ends."""
    if any(a and a == b for a, b in pairwise(row)):
        return row
    return [
        group if name else own for group, own, name in zip(_spread(row), row, lowest, strict=True)
    ]


def annotations(head: Head, top: int) -> int:
    """How many rows under the names give units, questions or codes, or are ruled lines."""
    count = 0
    for index in range(top + 1, min(top + 1 + _MOST_ROWS, len(head.rows))):
        if not head.filled[index] or any(map(is_value, head.over_values(index))):
            break
        if _annotates(head, index, follows=count > 0 and count == index - top - 1):
            count = index - top
    return count if count and _are_all_words(head, top, count) else 0


def _are_all_words(head: Head, top: int, count: int) -> bool:
    """A first row with gaps stays a row, even if the next one looks like units."""
    return all(head.is_labels(i) or not head.valued for i in range(top + 1, top + count))


def _annotates(head: Head, index: int, *, follows: bool) -> bool:
    cells = list(filter(None, head.rows[index]))
    if all(cell.startswith('{"ImportId"') for cell in cells):
        return True
    if sum(map(bool, head.filled[index + 1 :])) < (1 if head.headings(index) > 2 else 2):
        return False
    if all(map(_RULE.fullmatch, cells)):
        return not follows
    if not head.is_labels(index) or head.recurs(index):
        return False
    units = head.over_values(index)
    others = [cell for cell in cells if cell not in units and cell not in head.gaps]
    if all(cell[0] in "([" for cell in cells) or (follows and not others):
        return True
    if len(units) == 1 and not _UNIT.fullmatch(units[0]):
        return len(units[0].split()) > 2 and units[0].endswith("?")  # else likelier a bad cell
    describes_each = len(set(units)) == len(head.valued) > 1 and " " in "".join(units)
    return describes_each or (len(others) < len(units) and max(map(len, units)) <= 12)


def has_units(head: Head, index: int) -> bool:
    cells = head.over_values(index)
    return len(cells) < 2 or any(_UNIT.fullmatch(c) or re.search(r"[(\[/?]", c) for c in cells)

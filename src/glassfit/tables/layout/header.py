"""What stands directly above a table's body: its names, in one row or several, and its units."""

import re
from collections import Counter
from collections.abc import Collection
from difflib import get_close_matches
from itertools import pairwise

from glassfit.tables.layout.head import Head, is_value
from glassfit.tables.table import folded

_RULE = re.compile(r"[-=:+ ]+")
_UNIT = re.compile(r"[$€£%]|°[CF]|[kcm]?m[23²³]?|[km]?g|m?[ls]|USD|EUR|years|days")
_MOST_ROWS = 3  # of groups over the names, and of units and the like under them
_MOST_HEADINGS = 12  # rows under the names that give them again, as in other languages
_NOTE_MARK = re.compile(r"(?:[a-zA-Z*†‡§#+](?:, ?)?){0,3}")


def naming(head: Head, wanted: Collection[str]) -> tuple[int, int] | None:
    """The header with most of these folded names, if any has one: its last row, and its depth."""
    if not (keys := set(wanted)):
        return None
    if keys.issubset(map(folded, head.rows[0])):
        return 0, 1
    counts = {
        (top, rows): len(keys.intersection(map(folded, names(head, top, rows, keys))))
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


def names(head: Head, top: int, rows: int, wanted: Collection[str] = ()) -> list[str]:
    """Where it is open how far a group reaches, the folded names that a model `wanted` decide."""
    lowest = head.rows[top]
    if rows == 1:
        named_above = top and head.filled[top - 1] > 1 and 2 * head.filled[top] >= head.width
        upper = head.rows[top - 1 if named_above else top]
        return [low or high for low, high in zip(lowest, upper, strict=True)]
    near, far = lowest, lowest
    for row in reversed(head.rows[top - rows + 1 : top]):
        near, far = _joined(_over_twins(row, near), near), _joined(_spread_over(row, far), far)
    return [
        other if folded(other) in wanted and folded(name) not in wanted else name
        for name, other in zip(near, far, strict=True)
    ]


def _joined(groups: list[str], below: list[str]) -> list[str]:
    """A cell that is merged downwards is named once."""
    return [
        name if f"{name} ".startswith(f"{group} ") else f"{group} {name}".strip()
        for group, name in zip(groups, below, strict=True)
    ]


def _is_filled_in(row: list[str]) -> bool:
    """A row whose merged cells are filled in already says where each group ends."""
    return any(a and a == b for a, b in pairwise(row))


def _spread_over(row: list[str], below: list[str]) -> list[str]:
    if _is_filled_in(row):
        return row
    return [
        group if name else own for group, own, name in zip(_spread(row), row, below, strict=True)
    ]


def _over_twins(row: list[str], below: list[str]) -> list[str]:
    """A label that is there to tell twins apart ends with the last of them."""
    groups, counts = _spread_over(row, below), Counter(filter(None, below))
    if _is_filled_in(row):
        return groups
    for start, stop in pairwise([*(place for place, cell in enumerate(row) if cell), len(row)]):
        if twins := [place for place in range(start, stop) if counts[below[place]] > 1]:
            groups[twins[-1] + 1 : stop] = [""] * (stop - twins[-1] - 1)
    return groups


def with_note_columns(
    head: Head, given: list[str], start: int, wanted: Collection[str]
) -> list[str]:
    """A column of footnote marks has no heading of its own, so it is named after its numbers."""
    found, valued, number = list(given), set(head.valued), 0
    for place, own in enumerate(given):
        number += bool(own or any(row[place] for row in head.rows[start:]))
        left = given[place - 1] if place else ""
        if not left or own not in ("", left) or (not own and f"column{number}" in wanted):
            continue
        if folded(f"{left} note") in wanted:
            found[place] = f"{left} note"
        elif place - 1 in valued and place not in valued:
            beside = [row[place] for row in head.rows[start:] if is_value(row[place - 1])]
            if not all(beside) and all(map(_NOTE_MARK.fullmatch, beside)):
                found[place] = f"{left} note" if any(beside) else ""
    return found


def annotations(head: Head, top: int) -> int:
    """How many rows under the names give units, questions or codes, or are ruled lines."""
    if count := _other_headings(head, top):
        return count
    for index in range(top + 1, min(top + 1 + _MOST_ROWS, len(head.rows))):
        if not head.filled[index] or any(map(is_value, head.over_values(index))):
            break
        if _annotates(head, index, follows=count > 0 and count == index - top - 1):
            count = index - top
    return count if count and _are_all_words(head, top, count) else 0


def _other_headings(head: Head, top: int) -> int:
    """How many rows there are down to the first values, if they are the header over again.

    They are if one has a word for each that the names have, and none looks like a row of remarks.
    """
    own = head.over_values(top)
    below = range(top + 1, min(top + 2 + _MOST_HEADINGS, len(head.rows)))
    cells = {index: head.over_values(index) for index in below}
    start = next((i for i in below if cells[i] != own and any(map(is_value, cells[i]))), 0)
    worded = [index for index in range(top + 1, start) if cells[index]]
    whole = [tuple(cells[i]) for i in worded if head.headings(i) >= head.headings(top)]
    changed = [words for words in whole if list(words) != own]
    if not whole or len(set(changed)) < len(changed) or head.is_data(top):
        return 0
    if head.headings(top) < 2 and not (len(whole) > 1 and _resembles(own, whole)):
        return 0
    if any(re.match(r"\W*\d", word) and word not in own for words in whole for word in words):
        return 0  # such as 70 kg
    if any(head.recurs(index, start) or head.has_a_level(index, start) for index in worded):
        return 0
    return worded[-1] - top


def _resembles(names: list[str], others: list[tuple[str, ...]]) -> bool:
    """Whether some row is spelled much like the names, as Población is like Population."""
    return bool(get_close_matches("".join(names).lower(), ["".join(o).lower() for o in others]))


def _are_all_words(head: Head, top: int, count: int) -> bool:
    """A first row with gaps stays a row, even if the next one looks like units."""
    above = range(top + 1, top + count)
    return not head.valued or all(head.is_labels(i) and not head.recurs(i) for i in above)


def _annotates(head: Head, index: int, *, follows: bool) -> bool:
    cells = list(filter(None, head.rows[index]))
    if all(cell.startswith('{"ImportId"') for cell in cells):
        return True
    if sum(map(bool, head.filled[index + 1 :])) < (1 if head.headings(index) > 2 else 2):
        return False
    if all(map(_RULE.fullmatch, cells)):
        return not follows
    if not head.is_labels(index) or head.recurs(index) or head.has_a_level(index, index + 1):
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

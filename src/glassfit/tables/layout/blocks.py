"""The table is the largest block of rows whose cells agree in type. Headings part the blocks."""

from itertools import pairwise
from typing import NamedTuple

from glassfit.tables.layout.head import Head
from glassfit.tables.layout.header import has_units


class GridBlock(NamedTuple):
    top: int  # its header or, if it has none, its first row
    cells: int


def largest(head: Head) -> GridBlock:
    wide = [index for index in range(len(head.rows)) if head.is_wide(index)]
    if not wide:
        return GridBlock(0, 0)
    tops = [_with_sparse_header(head, wide[0])]
    for index in wide[1:]:
        if _opens_a_block(head, index, tops[-1]):
            tops.append(index)
    ends = pairwise([*tops, head.height])
    blocks = [GridBlock(top, _cells(head, top, stop)) for top, stop in ends]
    return max(reversed(blocks), key=lambda block: block.cells)


def _cells(head: Head, top: int, stop: int) -> int:
    """The rows past the head are taken to go on like the last block."""
    rows = range(top + 1, min(stop, len(head.rows)))
    seen = sum(head.filled[i] for i in rows if head.is_wide(i) and not head.is_labels(i))
    return seen + max(0, stop - len(head.rows)) * (head.width if any(head.filled[-5:]) else 0)


def _with_sparse_header(head: Head, index: int) -> int:
    """A header that names only a few columns still beats none. A title starts at the left."""
    if index == 0 or not head.is_data(index) or not head.is_labels(index - 1):
        return index
    return index - 1 if head.filled[index - 1] > 1 or not head.rows[index - 1][0] else index


def _opens_a_block(head: Head, index: int, top: int) -> bool:
    """Whether the row is a header in its own right, and no part of the block that `top` opens."""
    if not (head.is_labels(index) or head.is_series(index)) or head.rows[index] == head.rows[top]:
        return False
    if 2 * max(head.filled[index + 1 :], default=0) <= head.filled[index] or head.is_comment(index):
        return False
    above = range(top, index)
    set_off = not all(map(head.is_wide, above[-1:])) and head.filled[index] >= head.width
    if sum(head.is_data(i) and head.filled[i] >= head.width for i in above) > 2:
        return set_off and head.headings(index) > 1 and not head.recurs(index)
    if head.width == 2 and head.is_labels(index - 1) and not has_units(head, index):
        return True  # under pairs such as "source, ONS", which are as wide as the table
    return (set_off and not head.filled[index - 1]) or all(
        head.filled[i] < head.filled[index]
        or head.is_comment(i)
        or head.headings(i) < head.headings(index) > 1
        for i in above
    )

"""What the letters after a column's numbers are: magnitudes, status flags, or neither.

The b of `2200 b` may be billions or a break in the series. Taking it for a flag leaves the number
as it stands, so a magnitude needs the stronger evidence. Each function gets the distinct cells.
"""

import numpy as np
import polars as pl

from glassfit.core.arrays import Floats
from glassfit.tables.spellings import numbers
from glassfit.tables.spellings.marks import HIGH, LAB_FLAG, LOW, MARKS, Mark

_LETTERED = r"\d\s*\pL[\pL.]*$"
_CURRENCY = r"\p{Sc}"
_STRAY_SHARE = 0.1  # of the cells with letters, which may be slips
# These are in powers of ten. Even a short column with K and M has no wider gap than the first.
_WIDEST_GAP = 4
_NEAR = 1.5  # 1.2K may follow 40
_FAR_BELOW = 1  # a low result lies nearer to the normal ones than 1.5 L does to 330 and 500


def are_magnitudes(text: pl.Series) -> bool:
    """Whether the letters scale their numbers. K is also Kelvin, m metres, and 7B a class."""
    mark = MARKS["magnitudes"]
    is_marked = mark.found(text).is_not_null()
    marked, rest = text.filter(is_marked), text.filter(~is_marked)
    if len(marked) < 2 or not marked.str.contains(r"\d.*\d").any():
        return False
    sizes, powers = _sizes(mark.removed(marked)), np.log10(mark.factor(marked).to_numpy())
    sizes, powers = sizes[np.isfinite(sizes)], powers[np.isfinite(sizes)]
    bare = _finite_sizes(rest.filter(~rest.str.contains(_LETTERED)))
    like_flags = marked.str.contains(r"\d [bmt]$").all()
    if not len(sizes) or (like_flags and _is_among(sizes, bare)):
        return False
    if marked.str.contains(_CURRENCY).any():
        return True
    if _has_other_letters(rest, len(marked)):
        return False
    in_words = marked.str.contains(r"\pL\pL").any()
    if len(set(powers)) > 1:  # k is no flag, but 6M and 2T are sizes of clothes
        gaps = np.diff(np.sort([*bare, *(sizes + powers)]))
        return bool(in_words or powers.min() == 3 or gaps.max() <= _WIDEST_GAP)
    if like_flags or marked.str.contains(" K$").any():
        return False
    if not len(bare):  # a letter that every number has is their unit, but a zero needs none
        return not rest.is_empty() and not marked.str.contains("m$").any()
    return _continue(sizes, powers[0], bare) or (in_words and not _is_among(sizes, bare))


def _continue(sizes: Floats, power: float, bare: Floats) -> bool:
    """Whether, once scaled, they join the bare numbers: 55k among 62000, or 1.2K after 950."""
    if sizes.min() + power > bare.max() + _NEAR:
        return False
    distance = np.median(sizes) - np.median(bare)
    takes_over = bare.max() < power + 1 and sizes.max() < 3
    return bool(takes_over or abs(distance + power) + 1 < abs(distance))


def are_flags(text: pl.Series) -> bool:
    """Whether the letters after a space are a status. One that every number has is a unit."""
    found = MARKS["flags"].found(text)
    rest = text.filter(found.is_null())
    if _has_other_letters(rest, found.count()):
        return False
    if text.str.contains(rf"[\d%]\s+{LAB_FLAG}$").any():
        return _are_lab_flags(text, MARKS["flags"])
    if len(_finite_sizes(rest)):
        return True
    # Without a bare number, 12 A and 14 C are seats, and 5 s and 2 d are times.
    flags = found.drop_nulls()
    if set(flags) == {"c", "d"} and text.str.contains(r"\d[.,]\d\d? [CD]$").any():
        return True  # a seat has no decimals
    is_status = text.str.contains(r" [bcdefinprsu]+$").sum() == len(flags)
    return flags.n_unique() > 1 and is_status and flags.str.contains("^[bd]?[ep]+$").any()


def _are_lab_flags(text: pl.Series, mark: Mark) -> bool:
    """Whether H and L say high and low, and not hours, litres, left or long."""
    found = mark.found(text)
    high, low = (
        _finite_sizes(mark.removed(text.filter(text.str.contains(rf"[\d%]\s*{flag}$"))))
        for flag in (HIGH, LOW)
    )
    bare = _finite_sizes(text.filter(found.is_null()))
    if len(high) and len(low):
        are_all = found.is_in(["n"]).sum() + len(high) + len(low) > (1 - _STRAY_SHARE) * len(text)
        return bool(len(bare) or (are_all and low.max() < high.min()))
    own = high if len(high) else low
    if not len(own) or not len(bare) or 2 * len(own) <= found.count():
        return False  # 12 N beside 14 S, or 42 L beside 40 R and 38 S
    if len(high):
        return _is_among(high, bare) or bool(high.min() > np.median(bare))
    return _is_among(low, bare) or bool(0 < bare.min() - low.max() <= _FAR_BELOW)


def are_footnote_letters(text: pl.Series) -> bool:
    """Whether letters that touch their numbers are notes, as in 12.5p. 12a is a house."""
    mark = MARKS["letters"]
    found = mark.found(text)
    marked, rest = text.filter(found.is_not_null()), text.filter(found.is_null())
    if _has_other_letters(rest, len(marked)) or len(marked) < 2:
        return False
    if rest.str.contains(_CURRENCY).any() != marked.str.contains(_CURRENCY).any():
        return False  # 50p beside £1.20
    are_measures = marked.str.contains(r"\d[.,]\d").any()
    if (is_lab := marked.str.contains(f"[\\d%]{LAB_FLAG}$")).any():
        are_results = are_measures or (is_lab.all() and len(rest) > len(marked))
        return are_results and _are_lab_flags(text, mark)
    if not (are_measures or found.drop_nulls().is_in(["e", "p", "r"]).all()):
        return False
    return _is_among(_finite_sizes(mark.removed(marked)), _finite_sizes(rest))


def _has_other_letters(rest: pl.Series, marked: int) -> bool:
    return bool(rest.str.contains(_LETTERED).sum() > _STRAY_SHARE * marked)


def _is_among(sizes: Floats, bare: Floats) -> bool:
    """Whether, as they stand, the numbers are of the bare ones' size, within a factor of two."""
    if not len(sizes) or not len(bare):
        return False
    return bool(bare.min() - np.log10(2) <= np.median(sizes) <= bare.max() + np.log10(2))


def _sizes(text: pl.Series) -> Floats:
    """Each number's power of ten. That of a zero, or of a word, is not finite."""
    return numbers.loosely(text).abs().log10().to_numpy()


def _finite_sizes(text: pl.Series) -> Floats:
    sizes = _sizes(text)
    return sizes[np.isfinite(sizes)]

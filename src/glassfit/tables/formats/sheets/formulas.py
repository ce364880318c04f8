"""Formulas that were never calculated, as a program leaves them when it writes a workbook."""

import re
from collections import Counter
from collections.abc import Sequence

from glassfit.core.diagnostics import GlassfitError, quoted

_FORMULA_CELL = re.compile(
    rb'<(?:\w+:)?c (?P<attributes>[^>]*?\br="(?P<place>[A-Z]+\d+)"[^>]*)>\s*'
    rb"<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</(?:\w+:)?f>)\s*"
    rb"(?:<(?:\w+:)?v>(?P<value>[^<]*)</(?:\w+:)?v>|<(?:\w+:)?v ?/>)?\s*</(?:\w+:)?c>"
)
_ANY_FORMULA = re.compile(rb"</(?:\w+:)?f>")
_TO_BE_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_COLUMN_SHARE = 0.25  # of a sheet's rows; fewer formulas are its totals, or single cells
_REMEDY = "Open it in Excel or LibreOffice, have it recalculate all formulas, and save it."


def without_uncalculated(xml: bytes, workbook: bytes) -> tuple[bytes, list[str]]:
    """A sheet without such cells, and their places.

    openpyxl gives them no value. XlsxWriter gives them all 0, and asks for a calculation.
    """
    if b"f>" not in xml or not _ANY_FORMULA.search(xml):
        return xml, []
    cells = list(_FORMULA_CELL.finditer(xml))
    if not (_TO_BE_CALCULATED.search(workbook) and all(c["value"] == b"0" for c in cells)):
        # A formula may well have the empty text as its result.
        cells = [c for c in cells if not c["value"] and b't="str"' not in c["attributes"]]
    if not (places := dict.fromkeys(cell["place"] for cell in cells)):
        return xml, []
    kept = _FORMULA_CELL.sub(lambda cell: b"" if cell["place"] in places else cell[0], xml)
    return kept, [place.decode() for place in places]


def message_for(name: str, places: Sequence[str], rows: int) -> str:
    """What a finding says of a few such cells. A sheet with a column of them is refused."""
    cause = f"{name} has formulas that were never calculated, in {quoted(places, 3)}."
    most = max(Counter(place.rstrip("0123456789") for place in places).values())
    if most > max(1, _COLUMN_SHARE * rows) or rows <= 2:
        raise GlassfitError(f"{cause} {_REMEDY}")
    return f"{cause} They are read as blank. {_REMEDY}"

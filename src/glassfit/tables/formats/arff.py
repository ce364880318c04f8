"""Weka's ARFF, dense or sparse, parted into words as Weka parts it."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import polars as pl

from glassfit.core.diagnostics import GlassfitError, shortened
from glassfit.core.remedies import option
from glassfit.tables import limits
from glassfit.tables.cells import Cells, row_list, with_names
from glassfit.tables.formats.declared import with_dates

START = re.compile(rb"(?i)(?:[ \t\r]*(?:%[^\n]*)?\n)*+\s*@relation\s")
# Commas and white space both part words, and % starts a comment anywhere outside quotes.
_WORD = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[{}]|%.*|[^\0- ,{}%'"]+|['"]""")
_SPECIAL = re.compile(r"""['"%{}]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_KINDS = {"numeric": "number", "integer": "number", "real": "number", "string": "text"}
_ISO = "yyyy-MM-dd'T'HH:mm:ss"
# Java's SimpleDateFormat in strptime's codes. A letter that stands alone here may be repeated.
_DATE_CODES = {"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"}
_DATE_CODES |= {"EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S"}
_DATE_CODES |= {"S": "%f", "Z": "%z", "z": "%z", "X": "%z"}
_ZONE_NAME = re.compile(r"(?<= )[A-Z]{3,4}(?= \d{4}$|$)")
_YEARS_AHEAD = 20  # the latest that Java takes a year of two digits to mean

Line = tuple[int, list[str]]  # its number, and its words with their quotes


class _Attribute(NamedTuple):
    name: str
    kind: str
    omitted: str  # what a sparse row means by leaving it out
    levels: frozenset[str] = frozenset()
    date_pattern: str = _ISO


def cells_of(name: str, text: str) -> Cells:
    lines = _lines(name, text)
    attributes = list(_attributes(name, lines))
    body = list(lines)
    limits.check_shape(name, len(body), len(attributes), len(text))
    weighted = [number for number, words in body if _has_weight(words)]
    rows = [_row(name, line, attributes) for line in body]
    schema = {f"{place}": pl.String() for place in range(len(attributes))}
    frame = pl.DataFrame(rows, schema, orient="row")
    cells = Cells(name, frame, pl.Series("line", [number for number, _ in body], pl.Int64))
    cells = with_names(cells, [attribute.name for attribute in attributes])
    for words, attribute in zip(cells.frame, attributes, strict=True):
        cells = _typed(cells, words, attribute)
    if weighted:
        message = f"Left out the weights that follow {row_list(weighted)} of {name}."
        cells = cells.noting(
            "stray_cells", f"{message} For {option.weight}, make them an attribute."
        )
    return cells


def _invalid(name: str, line: int, fault: str) -> GlassfitError:
    return GlassfitError(f"{name} is not valid ARFF: line {line} {fault}.")


def _lines(name: str, text: str) -> Iterator[Line]:
    for number, line in enumerate(text.split("\n"), start=1):
        if line.isascii() and not _SPECIAL.search(line):
            words = line.replace(",", " ").split()
        elif {"'", '"'}.intersection(words := [w for w in _WORD.findall(line) if w[0] != "%"]):
            raise _invalid(name, number, "opens a quote that it does not close")
        if words:
            yield number, words


def _unquoted(word: str) -> str:
    if word[0] not in "'\"":
        return word
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), word[1:-1])


def _attributes(name: str, lines: Iterator[Line]) -> Iterator[_Attribute]:
    """Read the header, up to @data. Other keywords, such as @relation, say nothing of the cells."""
    for number, (keyword, *rest) in lines:
        if keyword.lower() == "@data":
            return
        if keyword.lower() == "@attribute" and len(rest) > 1:
            yield _attribute(name, number, _unquoted(rest[0]), rest[1], rest[2:])
        elif keyword.lower() == "@attribute" or keyword[0] != "@":
            raise _invalid(name, number, "is neither a whole @attribute nor @data")


def _attribute(name: str, line: int, label: str, kind: str, rest: list[str]) -> _Attribute:
    if kind == "{":
        levels = [_unquoted(word) for word in rest if word != "}"]
        first = next((word for word in rest if word != "}"), "?")
        return _Attribute(label, "nominal", first, frozenset(levels))
    if (kind := kind.lower().partition("[")[0]) == "date":
        return _Attribute(label, "date", "?", date_pattern=_unquoted(rest[0]) if rest else _ISO)
    if kind == "relational":
        raise GlassfitError(
            f'"{label}" in {name} holds a table in each cell. Give a file with a row for each '
            "instance, such as Weka's filter MultiInstanceToPropositional writes."
        )
    if kind not in _KINDS:
        raise _invalid(name, line, f'has the unknown type "{shortened(kind)}"')
    return _Attribute(label, _KINDS[kind], "0" if _KINDS[kind] == "number" else "?")


def _has_weight(words: list[str]) -> bool:
    return len(words) > 3 and words[-3] == "{" and words[-1] == "}"


def _row(name: str, line: Line, attributes: list[_Attribute]) -> list[str]:
    number, words = line
    words = words[:-3] if _has_weight(words) else words
    if words[0] != "{":
        if len(words) != len(attributes):
            fault = f"has {len(words)} values for {len(attributes)} attributes"
            raise _invalid(name, number, fault)
        return words
    row, places, values = [one.omitted for one in attributes], words[1:-1:2], words[2:-1:2]
    is_whole = words[-1] == "}" and len(places) == len(values)
    if not is_whole or not all(p.isdecimal() and int(p) < len(row) for p in places):
        raise _invalid(name, number, "should pair attributes' numbers, from 0, with values")
    for place, value in zip(places, values, strict=True):
        row[int(place)] = value
    return row


def _typed(cells: Cells, words: pl.Series, attribute: _Attribute) -> Cells:
    """An integer attribute is numeric like any other, and may hold 2.9."""
    text = words.replace("?", None)
    if attribute.kind == "number":
        values = (text := text.str.strip_chars("'\"")).cast(pl.Float64, strict=False)
        return cells.having(values if values.count() == text.count() else text)
    distinct = text.drop_nulls().unique()
    text = text.replace(distinct, pl.Series(map(_unquoted, distinct), dtype=pl.String))
    if attribute.kind == "date":
        return _with_parsed_dates(cells, text, attribute.date_pattern)
    if attribute.kind == "text":
        return cells.having(text)
    if len(rows := (~text.is_in(list(attribute.levels))).arg_true()):
        fault = f'has "{shortened(text[rows[0]])}", which "{attribute.name}" does not declare'
        raise _invalid(cells.name, cells.lines[rows[0]], fault)
    return cells.having(text.cast(pl.Categorical))


def _with_parsed_dates(cells: Cells, text: pl.Series, pattern: str) -> Cells:
    """A time of day, or a pattern that has no equal here, is left to be read like other text."""
    form = _strptime_format(pattern)
    if form is None or "%y" not in form.lower():
        return cells.having(text)
    parsed = {cell: _parsed(cell, form) for cell in text.drop_nulls().unique()}
    iso = text.replace_strict(parsed, default=None, return_dtype=pl.String)
    return with_dates(cells, text, iso)


def _strptime_format(pattern: str) -> str | None:
    parts = []
    for part in (found[0] for found in re.finditer(r"'[^']*'|([a-zA-Z])\1*|.", pattern)):
        if not (part.isascii() and part.isalpha()):
            parts.append((part.strip("'") or "'").replace("%", "%%"))
        elif code := _DATE_CODES.get(part, _DATE_CODES.get(part[0])):
            parts.append(code)
        else:
            return None
    form = "".join(parts)
    return form if "%p" in form else form.replace("%I", "%H")  # Java lets hh run past 12


def _parsed(cell: str, form: str) -> str | None:
    if "%z" in form:
        cell = re.sub(r"(GMT|UTC)(?=[-+])", "", cell)
        if _ZONE_NAME.search(cell):  # a time keeps its hour as written, whatever its zone
            cell, form = _ZONE_NAME.sub("", cell), form.replace("%z", "")
    try:
        moment = datetime.strptime(cell, form)
        if "%y" in form:
            last = datetime.now().year + _YEARS_AHEAD
            moment = moment.replace(year=last - (last - moment.year) % 100)
    except (ValueError, re.error):
        return None
    return moment.isoformat()

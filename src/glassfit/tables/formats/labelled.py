"""Stata, SPSS, SAS and ARFF files, whose columns declare their types and their values' labels."""

import io
import re
from pathlib import Path
from typing import Any

import polars as pl

from glassfit.diagnostics import GlassfitError, quoted, require
from glassfit.tables.cells import Cells, as_text, nulled
from glassfit.tables.formats import frames

ARFF = re.compile(rb"(?i)(?:[ \t\r]*(?:%[^\n]*)?\n)*+\s*@relation\s")
# The first bytes of each format, by pyreadstat's function for it.
_SIGNATURES = {
    "read_dta": re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\0\x01]"),
    "read_sav": re.compile(rb"\$FL[23]@"),
    "read_sas7bdat": re.compile(rb"\0{12}\xc2\xea\x81\x60"),
    "read_xport": re.compile(rb"HEADER RECORD\*{7}LIB"),
}
_NO_ANSWER = re.compile(
    r"(?i)\b(missing|refus\w*|unknown|don.?t know|do not know|dk|n/?a|no (answer|response)|"
    r"not (applicable|asked|stated|answered)|inapplicable)\b"
)


def reader_for(head: bytes) -> str | None:
    return next((name for name, start in _SIGNATURES.items() if start.match(head)), None)


def from_statistics(name: str, data: bytes, encoding: str | None) -> Cells:
    library = require("pyreadstat", "stats")
    read, more = str(reader_for(data)), {"encoding": encoding}
    try:
        columns, about = getattr(library, read)(io.BytesIO(data), output_format="dict", **more)
        labels = about.variable_value_labels or _from_catalog(library, Path(name), about)
    except (library.ReadstatError, library.PyreadstatError) as error:
        raise GlassfitError(
            f"Cannot read {name}: {error}. If its text is not UTF-8, give --encoding."
        ) from error
    cells = frames.from_object(columns, name)
    for column, known in labels.items():
        if column in cells.frame.columns:
            cells = _with_labels(cells, cells.frame[column], known)
    return cells


def _from_catalog(library: Any, path: Path, about: Any) -> dict[str, dict[Any, str]]:
    """SAS keeps its labels in a file beside the data."""
    if about.file_format != "sas7bdat":
        return {}
    paths = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    if (catalog := next(filter(Path.is_file, paths), None)) is None:
        return {}
    formats = library.read_sas7bcat(catalog, output_format="dict")[1].value_labels
    return {name: formats[key] for name, key in about.variable_to_label.items() if key in formats}


def _with_labels(cells: Cells, values: pl.Series, labels: dict[Any, str]) -> Cells:
    """Ages with 99 for "refused", or a scale with only its ends labelled, stay numbers."""
    text = as_text(values)
    known = {str(code).removesuffix(".0"): label for code, label in labels.items()}
    present = set(text.drop_nulls().unique())
    gaps = {code for code in present & known.keys() if _NO_ANSWER.search(known[code])}
    answers = present - gaps
    if not values.dtype.is_numeric() or 3 * len(answers & known.keys()) > 2 * len(answers):
        return cells.having(text.replace(known).cast(pl.Categorical))
    if not gaps:
        return cells
    shown = quoted(f"{code} ({known[code]})" for code in sorted(gaps))
    message = f'In "{values.name}", read {shown} as missing.'
    cells = cells.having(nulled(values, text.is_in(list(gaps))))
    return cells.noting("labelled_missing", message, [values.name])


def from_arff(name: str, text: str) -> Cells:
    import arff

    # The library knows no dates, but the reader finds them in text.
    text = re.sub(r"""(?im)^(\s*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)date\b.*""", r"\1string", text)
    try:
        found = arff.loads(text)
    except (arff.ArffException, ValueError) as error:
        raise GlassfitError(f"{name} is not valid ARFF. {error}") from error
    kinds = dict(found["attributes"])
    columns = {label: [row[place] for row in found["data"]] for place, label in enumerate(kinds)}
    cells = frames.from_object(columns, name)
    for values, kind in zip(cells.frame, kinds.values(), strict=True):
        if isinstance(kind, list):
            cells = cells.having(values.cast(pl.String).cast(pl.Categorical))
    return cells

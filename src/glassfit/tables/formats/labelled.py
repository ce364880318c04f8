"""Stata, SPSS and SAS files, whose columns declare their types and their values' labels."""

import io
import re
from pathlib import Path
from typing import Any

import polars as pl

from glassfit.core.diagnostics import GlassfitError, quoted, require
from glassfit.core.remedies import option
from glassfit.tables.cells import Cells, as_text, nulled
from glassfit.tables.formats import epochs, frames

# The first bytes of each format, by pyreadstat's function for it.
_SIGNATURES = {
    "read_dta": re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01[\0\x01]"),
    "read_sav": re.compile(rb"\$FL[23]@"),
    "read_sas7bdat": re.compile(rb"\0{12}\xc2\xea\x81\x60"),
    "read_xport": re.compile(rb"HEADER RECORD\*{7}LIB"),
}
_NO_ANSWER = (
    r"\b(?:missing|refus\w*|declined|unknown|(?:don.?t|do not|does not|doesn.?t) know|dk|n/?a|"
    r"no (?:answer|response|data)|not (?:applicable|asked|stated|answered|ascertained|known|"
    r"available|recorded|reported|in universe)|inapplicable|niu|iap)\b"
)
_FILLER = r"\b(?:or|and|to|answer|say|data|value|system|user|item|not sure|unsure|blank|\d+)\b"
_SURVEY_CODE = re.compile(r"-\d+|9*[6-9]|9+\d|(\d)\1+")  # such as -1, 8, 97, 995 and 777


def reader_for(head: bytes) -> str | None:
    return next((name for name, start in _SIGNATURES.items() if start.match(head)), None)


def from_statistics(name: str, data: bytes, encoding: str | None) -> Cells:
    library = require("pyreadstat", "stats")
    read, more = str(reader_for(data)), {"encoding": encoding, "disable_datetime_conversion": True}
    try:
        columns, about = getattr(library, read)(io.BytesIO(data), output_format="dict", **more)
        labels = about.variable_value_labels or _from_catalog(library, Path(name), about)
    except (library.ReadstatError, library.PyreadstatError) as error:
        raise GlassfitError(
            f"Cannot read {name}: {error}. If its text is not UTF-8, give {option.encoding}."
        ) from error
    cells = frames.from_object(columns, name)
    for column, known in labels.items():
        if column in cells.frame.columns:
            cells = _with_labels(cells, cells.frame[column], known)
    for column, display in about.original_variable_types.items():
        if column in cells.frame.columns:
            cells = epochs.with_times(cells, cells.frame[column], read, display or "")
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
    gaps = _gaps({code: known[code] for code in present & known.keys()}, values, text)
    answers = present - gaps
    if not values.dtype.is_numeric() or 3 * len(answers & known.keys()) > 2 * len(answers):
        return cells.having(text.replace(known).cast(pl.Categorical))
    if not gaps:
        return cells
    shown = quoted(f"{code} ({known[code]})" for code in sorted(gaps))
    message = f'In "{values.name}", read {shown} as missing.'
    cells = cells.having(nulled(values, text.is_in(list(gaps))))
    return cells.noting("labelled_missing", message, [values.name])


def _gaps(labels: dict[str, str], values: pl.Series, text: pl.Series) -> set[str]:
    """The codes that stand for no answer, which "No missing teeth" and "Refused care" do not.

    A label that says more, such as "Not asked: under 16", counts if its code stands apart.
    """
    doubtful = {code: label for code, label in labels.items() if re.search(_NO_ANSWER, label, re.I)}
    if not doubtful or not values.dtype.is_numeric():
        return set()
    answers = values.filter(~text.is_in(list(doubtful))).to_numpy()
    low, high = (answers.min(), answers.max()) if len(answers) else (0, 0)
    gaps = set()
    for code, label in doubtful.items():
        says_more = re.search(r"\w", re.sub(f"{_NO_ANSWER}|{_FILLER}", "", label, flags=re.I))
        stands_apart = _SURVEY_CODE.fullmatch(code) and not min(0, low) <= int(code) <= high + 1
        if stands_apart or not says_more:
            gaps.add(code)
    return gaps

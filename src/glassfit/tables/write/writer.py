"""Write a table's cells, followed by added columns, as CSV, TSV, Parquet or xlsx."""

import codecs
import io
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Any

import polars as pl

from glassfit.core.diagnostics import GlassfitError, quoted
from glassfit.core.files import PathLike, replacing
from glassfit.core.remedies import option
from glassfit.tables.cells import as_text
from glassfit.tables.distinct import TextColumn, each_column
from glassfit.tables.table import Table
from glassfit.tables.write.form import FileForm, FormedPath, rounded

Parts = Iterable[tuple[Table, pl.DataFrame]]

_ROW_GROUP_CELLS = 1_000_000  # Polars holds several row groups at a time
_FORMULA = r"^[\s\x00-\x1f]*[-+=@＝＋－＠]|^[\t\r]"
_HARMLESS = r"^ *[-+](\p{Sc}? ?[.,]?[0-9][0-9.,'\p{Zs}]*([eE][-+]?[0-9]+)?[%\p{Sc}]?)? *$"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def write(parts: Parts, path: PathLike | None) -> None:
    """Write each table's cells beside its added columns, a part at a time. None is stdout."""
    if path is None:
        sys.stdout.flush()
        _write_delimited(",", parts, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        return
    if isinstance(path, FormedPath):
        fill = partial(_write_in_form, path.form)
    else:
        check_suffix(path)
        fill = partial(_WRITERS[Path(path).suffix.lower()])
    with replacing(path) as scratch, scratch.open("wb") as file:
        fill(parts, file)


def check_suffix(path: PathLike | None) -> None:
    """Fail, before any work, if `write` could not tell the format from this name."""
    if path is not None and Path(path).suffix.lower() not in _WRITERS:
        raise GlassfitError(f"Cannot write {path}: end its name in .csv, .tsv, .parquet or .xlsx.")


def with_prefix(table: Table, added: pl.DataFrame, prefix: str = "") -> pl.DataFrame:
    """`added`, with the prefix before each name. No name may be one of the table's."""
    added = added.rename({name: prefix + name for name in added.columns})
    if clashes := [name for name in added.columns if name in table.cells.columns]:
        raise GlassfitError(
            f"{table.name} already has {quoted(clashes)}, which glassfit would add. "
            f"Give the new columns other names, as with {option.prefix('model_')}."
        )
    return added


def _frames(parts: Parts) -> Iterator[pl.DataFrame]:
    return (table.cells.hstack(added) for table, added in parts)


def _write_in_form(form: FileForm, parts: Parts, file: IO[bytes]) -> None:
    if form.suffix == ".parquet":  # a program reads it, and wants every digit
        return _write_parquet(parts, file)
    parts = ((table, rounded(added)) for table, added in parts)
    if form.suffix == ".xlsx":
        return _write_xlsx(parts, file)
    first = next(parts)
    comma = form.has_decimal_comma(first[0])
    with TemporaryFile(dir=Path(file.name).parent) as utf8:
        if form.declares_separator:
            utf8.write(f"sep={form.separator}{form.line_end}".encode())
        parts = chain([first], parts)
        _write_delimited(
            form.separator, parts, utf8, decimal_comma=comma, line_terminator=form.line_end
        )
        try:
            return _recode(utf8, file, form.encoding, form.has_mark)
        except UnicodeEncodeError:  # only with the mark does a spreadsheet know UTF-8
            return _recode(utf8, file, "utf_8", has_mark=True)


def _recode(utf8: IO[bytes], file: IO[bytes], encoding: str, has_mark: bool) -> None:
    utf8.seek(0)
    file.seek(0)
    file.truncate()
    texts = codecs.iterdecode(iter(partial(utf8.read, 1 << 20), b""), "utf_8")
    file.writelines(codecs.iterencode(chain(["\ufeff"] if has_mark else [], texts), encoding))


def _write_delimited(separator: str, parts: Parts, file: IO[bytes], **style: Any) -> None:
    style["separator"] = separator
    for index, frame in enumerate(_frames(parts)):
        if index == 0:
            names = _inert(pl.Series(frame.columns), file.isatty())
            _append(pl.DataFrame([list(names)], orient="row"), file, **style)
        columns = each_column(partial(_as_written, file.isatty()), [*frame], frame.height)
        for rows in pl.DataFrame(columns).iter_slices(100_000):
            _append(rows, file, **style)


def _as_written(for_terminal: bool, values: pl.Series) -> pl.Series:
    return values if values.dtype.is_numeric() else _inert(as_text(values), for_terminal)


def _append(frame: pl.DataFrame, file: IO[bytes], **style: Any) -> None:
    """Through Python's own write, so that a closed pipe or a full disk raises the usual error."""
    text = io.BytesIO()
    frame.write_csv(text, include_header=False, **style)
    file.write(text.getbuffer())


def _inert(text: pl.Series, for_terminal: bool) -> pl.Series:
    """An apostrophe before whatever a spreadsheet would run, and no controls for a terminal."""
    if (
        numbers := TextColumn(text).numbers
    ) is not None and numbers.is_finite().sum() == text.count():
        return text  # most columns, and quicker to see than with the patterns
    if (suspect := text.str.contains(_FORMULA)).any():
        runs = (suspect & ~text.str.contains(_HARMLESS)).fill_null(False)
        text = ("'" + text).zip_with(runs, text).rename(text.name)
    return text.str.replace_all(_CONTROL, "\ufffd") if for_terminal else text


def _write_parquet(parts: Parts, file: IO[bytes]) -> None:
    """Polars cannot append to a file, so the parts wait in a folder beside it, and are joined."""
    with TemporaryDirectory(prefix=".parts-", dir=Path(file.name).parent) as folder:
        paths: list[Path] = []
        try:
            for frame in _in_one_schema(_frames(parts)):
                paths.append(Path(folder, f"{len(paths)}.parquet"))
                rows = max(1, _ROW_GROUP_CELLS // frame.width)
                frame.write_parquet(paths[-1], compression="snappy", row_group_size=rows)
            joined = pl.scan_parquet(paths, glob=False, hive_partitioning=False)
            joined.sink_parquet(file, compression="snappy", row_group_size=rows)
        except pl.exceptions.ComputeError as error:
            if cause := re.search(r"IO error: (.*)", str(error)):  # such as a full disk
                raise OSError(cause[1]) from error
            raise


def _in_one_schema(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    schema = None
    for frame in frames:
        frame = frame.with_columns(as_text(c) for c in frame if c.dtype in (pl.Object, pl.Null))
        schema = schema or frame.schema
        yield _with_schema(frame, schema)


def _with_schema(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Later parts take the first one's types, but only if no value changes."""
    for values in frame:
        if values.dtype != (wanted := schema[values.name]):
            cast = as_text(values) if wanted == pl.String else values.cast(wanted, strict=False)
            if wanted != pl.String and not cast.cast(values.dtype, strict=False).equals(values):
                raise GlassfitError(
                    f'"{values.name}" is {wanted} in one part of the table and {values.dtype} in '
                    "another, and a Parquet column has one type. Write the table as .csv."
                )
            frame = frame.with_columns(cast)
    return frame


def _write_xlsx(parts: Parts, file: IO[bytes]) -> None:
    from glassfit.tables.write.xlsx_writer import write_xlsx

    write_xlsx(parts, file)


_WRITERS: dict[str, Callable[[Parts, IO[bytes]], None]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}

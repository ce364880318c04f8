"""Read a table: decide each column's kind, or apply the kinds that a fit settled."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import polars as pl

from glassfit.core.diagnostics import GlassfitError, quoted, suggestion
from glassfit.tables import limits
from glassfit.tables.cells import Cells
from glassfit.tables.columns import kinds
from glassfit.tables.columns.entries import Context, Entries, Typed
from glassfit.tables.distinct import each_column
from glassfit.tables.formats.sources import Source, load
from glassfit.tables.options import DEFAULTS, Kind, ReadOptions
from glassfit.tables.table import Column, Table, match, resolve, resolve_all

_INDEX = re.compile(r"__index_level_\d+__")  # as pandas writes an index without a name


def read(source: Source, options: ReadOptions = DEFAULTS, *, keep: Iterable[str] = ()) -> Table:
    """The columns in `keep` are never taken for ids or free text."""
    from glassfit.tables.one_pass import in_one_pass  # which `predict` can do without

    keep = list(keep)
    table = in_one_pass(source, options, partial(with_kinds, options=options, keep=keep))
    return table or with_kinds(load(source, options), options, keep)


def read_as(
    source: Source,
    columns: Sequence[Column],
    options: ReadOptions = DEFAULTS,
    *,
    optional: Iterable[str] = (),
) -> Table:
    """Read these columns as they were settled. Those in `optional` may be absent."""
    return with_columns(load(source, options, columns), columns, options, set(optional))


def with_kinds(
    cells: Cells, options: ReadOptions, keep: Iterable[str], only: Sequence[str] | None = None
) -> Table:
    """Decide the kinds of all the columns, or of `only` some in the light of the others."""
    _check(cells)
    names, context = cells.frame.columns, Context(cells, options)
    kept = set(resolve_all(keep, names, cells.name))
    kept.update(c.name for c in cells.frame if c.dtype in (pl.Categorical, pl.Enum))
    asked = {resolve(name, names, cells.name): cast(Kind, k) for name, k in options.kinds.items()}
    asked.update((n, "id") for n in names if _INDEX.fullmatch(n) and n not in {*kept, *asked})
    wanted = names if only is None else only
    typed = kinds.decided(
        [Entries(n, cells.frame[n], context, asked=asked.get(n), kept=n in kept) for n in wanted]
    )
    places = {name: place for place, name in enumerate(names)}
    for name in wanted if cells.headerless else ():
        column = replace(typed[name].column, place=(places[name], len(names)))
        typed[name] = typed[name]._replace(column=column)
    for name in cells.headers.keys() & typed.keys():
        column = replace(typed[name].column, header=cells.headers[name])
        typed[name] = typed[name]._replace(column=column)
    return _table(cells, [typed[name] for name in wanted])


def with_columns(
    cells: Cells, columns: Sequence[Column], options: ReadOptions, optional: Collection[str]
) -> Table:
    _check(cells)
    is_numbered = cells.frame.columns == [str(place) for place in range(cells.frame.width)]
    if (cells.headerless or is_numbered) and columns and all(column.place for column in columns):
        cells = _named_by_place(cells, columns, optional)
    present = dict.fromkeys(cells.frame.columns)
    found = {column.name: match(column.name, present) for column in columns}
    if absent := [name for name in found if not found[name] and name not in optional]:
        raise _absence(cells, absent, [name for name in present if name not in found.values()])
    needed = [cells.frame[name] for name in dict.fromkeys(found.values()) if name]
    context = Context(replace(cells, frame=pl.DataFrame(needed)), options)

    def typed(column: Column) -> Typed:
        entries = Entries(
            column.name, cells.frame[found[column.name] or ""], context, column.missing
        )
        return kinds.owner(column).read(entries, column)

    given = [column for column in columns if found[column.name]]
    return _table(cells, each_column(typed, given, cells.frame.height))


def _named_by_place(cells: Cells, columns: Sequence[Column], optional: Collection[str]) -> Cells:
    """Without a header, match columns by position: all of them, or all but the optional ones."""
    places = {column.name: column.place or (0, 0) for column in columns}
    width = max(width for _, width in places.values())
    if cells.frame.width == width:
        known = {place: name for name, (place, _) in places.items()}
        return cells.named([known.get(place, own) for place, own in enumerate(cells.frame.columns)])
    needed = sorted((name for name in places if name not in optional), key=places.__getitem__)
    for given in (needed, sorted(places, key=places.__getitem__)):
        if cells.frame.width == len(given):
            return cells.named(given)
    raise GlassfitError(
        f"{cells.name} has no header and {cells.frame.width} columns, where the model's table had "
        f"{width}. Give the same columns, or add a header that names {quoted(needed)}."
    )


def _absence(cells: Cells, absent: list[str], spare: list[str]) -> GlassfitError:
    noun = "columns" if len(absent) > 1 else "column"
    lacking = f"{cells.name} has no {noun} {quoted(absent, most=30)}, which the model needs."
    if (hint := suggestion(absent[0], spare)).startswith("Did you mean"):
        return GlassfitError(f"{lacking} {hint} If so, rename it.")
    return GlassfitError(f"{lacking} It has {quoted(cells.frame.columns)}.")


def _check(cells: Cells) -> None:
    if cells.frame.is_empty():
        raise GlassfitError(f"{cells.name} has no rows of data.")
    limits.check_cell_lengths(cells.name, cells.frame, cells.lines)


def _table(cells: Cells, typed: Sequence[Typed]) -> Table:
    values = [one.values.alias(one.column.name) for one in typed]
    return Table(
        cells.name,
        pl.DataFrame(values) if values else pl.DataFrame(height=cells.frame.height),
        cells.frame,
        {one.column.name: one.column for one in typed},
        (*cells.findings, *(finding for one in typed for finding in one.findings)),
        cells.lines,
        tuple(caution for one in typed for caution in one.cautions),
        tuple(one.coded for one in typed if one.coded is not None),
    )

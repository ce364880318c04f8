"""Look at a sample, parse once, and let the converters judge all the rows as ever."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from glassfit.core.diagnostics import GlassfitError
from glassfit.tables.columns.entries import Context, words_of
from glassfit.tables.columns.numeric.dotted_codes import may_be_named_so
from glassfit.tables.formats.sources import Source
from glassfit.tables.formats.typed_text import LongText
from glassfit.tables.options import ReadOptions
from glassfit.tables.table import Column, Table


def in_one_pass(source: Source, options: ReadOptions, typed: Callable[..., Table]) -> Table | None:
    """None, unless the source is a long text file that goes on as it starts."""
    if (text := LongText.of(source, options)) is None:
        return None
    try:
        context = Context(text.sample, options)
        bare = [name for name in context.floats if _is_bare(name, context)]
        sample = typed(replace(text.sample, decimal=context.decimal), only=bare)
    except GlassfitError:  # later rows may settle what these leave open
        return None
    plain = [column for column in sample.columns.values() if _is_plain(column)]
    fractions = [column.name for column in plain if column.decimal]
    if not plain or (fractions and context.decimal != "." and text.dialect.separator != ","):
        return None
    cells = text.parsed(fractions, [column.name for column in plain if not column.decimal])
    if cells is None:
        return None
    table = typed(replace(cells, decimal=context.decimal))
    shown = {name: replace(table.columns[name], decimal=".") for name in fractions}
    return replace(
        table, as_typed=partial(text.as_typed, cells.lines), columns=table.columns | shown
    )


def _is_bare(name: str, context: Context) -> bool:
    return bool(context.floats[name].is_finite().sum() == context.cells.frame[name].count() > 0)


def _is_plain(column: Column) -> bool:
    """Whether a column of bare numbers has no spelling that could say more."""
    if column.kind != "number" or column.thousands or may_be_named_so(words_of(column.name)):
        return False
    return (column.largest or 0) < 2**53

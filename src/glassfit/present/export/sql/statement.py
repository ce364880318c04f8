"""The SELECT: a comment, the steps in layers that each read the one before, and the result."""

from collections.abc import Iterator, Sequence

from glassfit import __version__
from glassfit.core.diagnostics import GlassfitError
from glassfit.core.parameters import count
from glassfit.core.remedies import option
from glassfit.model.adverse import adverse_for
from glassfit.model.table_model import TableModel
from glassfit.predict.prediction import MOST_REASONS
from glassfit.present.export.columns import measured
from glassfit.present.export.printer import Snippet
from glassfit.present.export.program import check_readable, printed
from glassfit.present.export.sql.dialects import dialect_named
from glassfit.present.export.sql.reading import SqlDialect
from glassfit.present.export.sql.reasons import reason_columns
from glassfit.present.export.sql.standard import Text, wrapped
from glassfit.tables.table import Column

Results = dict[str, Snippet]  # by their quoted names

BATCH = 400  # steps, after which the columns that have served are dropped
_JSON = "JSON_QUOTE({})"
_DIGITS = "LOWER(QUOTE({}))"  # all of a number's digits, or null
_TYPES = {
    "number": "a number",
    "date": "a date or a timestamp, or text like 2024-01-31 18:30:00",
    "category": "a category, as text, a number or a boolean",
    "text": "text",
}


def to_sql(
    fitted: TableModel, dialect: str, table: str, reasons: int | None = None, worse: object = None
) -> str:
    check_readable(fitted, "SQL")
    if not all(path := table.split(".")):
        raise GlassfitError(f'A table is named like "data" or "schema.data", not "{table}".')
    printer = dialect_named(dialect)(fitted.needed, path)
    _check_headers(printer)
    program = printed(fitted, printer)
    results, notes = program.results, []
    if reasons is not None:
        count(0, MOST_REASONS).check(option.reasons, reasons)
    if reasons:
        adverse = adverse_for(fitted.task, worse)
        results = results | reason_columns(fitted, printer, program, reasons, adverse)
        notes = [f"A reason names columns whose effect {adverse.move}, the largest first."]
    for name in results:
        printer.check_result(name)
    select = _select(printer, results, ".".join(map(printer.identifier, path)))
    return f"{_comment(fitted, printer, table, list(results), notes)}\n{select}\n"


def _check_headers(printer: SqlDialect) -> None:
    """An engine that ignores the case of names would read one column for both."""
    seen: dict[bytes, str] = {}
    for header in () if printer.minds_case else map(printer.header, printer.columns.values()):
        if (twin := seen.setdefault(header.encode().lower(), header)) != header:
            raise GlassfitError(
                f'"{twin}" and "{header}" are the same name to {printer.title}. '
                "Rename one of the columns, and fit again."
            )


def _expected(printer: SqlDialect, column: Column) -> str:
    """What a column must hold. Its range helps a reader to tell that it is in the right units."""
    parts = ["a code, as text" if column.meaning == "codes" else _TYPES[column.kind]]
    parts.append(measured(column))
    if column.kind == "number" and column.span:
        parts.append(f"from {column.span[0]:g} to {column.span[1]:g} in training")
    if column.clock == "local" and "is instant" in printer.templates:
        zoned = f"taken in the zone {column.zone}" if column.zone else "refused"
        parts.append(f"and a timestamp with a time zone is {zoned}")
    return ", ".join(filter(None, parts))


def _comment(
    fitted: TableModel, printer: SqlDialect, table: str, added: Sequence[str], notes: Sequence[str]
) -> str:
    first, *others = fitted.scale.outputs
    scored = f' of "{first}"' if fitted.task.classes and not others else ""
    lines = [
        f'Predicts "{fitted.task.target}" by {fitted.report.title}.',
        f"Written by glassfit {__version__} for {printer.title}.",
        *(f"Beware: {doubt.message}" for doubt in fitted.doubts),
        *(f"Edit: {edit.logged}" for edit in fitted.edits),
        "",
        f'It reads these columns of "{table}", with NULL for a blank:',
        *(f'  "{printer.header(c)}": {_expected(printer, c)}' for c in fitted.needed),
        f"It returns all the table's columns, and then {', '.join(added)}.",
        *(f"  {name}: {meaning}" for name, meaning in fitted.task.legend.items()),
        *notes,
        "A row gets NULL if a number or a date in it is written in some other way.",
        f'The steps named "term_…" add up to the score{scored}.',
        *printer.advice,
    ]
    # A line break in a name would end the comment.
    safe = ("".join(x if x.isprintable() else repr(x)[1:-1] for x in line) for line in lines)
    return "\n".join(f"-- {line}".rstrip() for line in safe)


def _select(printer: SqlDialect, results: dict[str, Snippet], table: str) -> str:
    """`*` can't leave out the steps, so each engine gives the table's own row in another way."""
    cells = {cell.code: printer.cell(printer.columns[name]) for name, cell in printer.cells.items()}
    shape = {"packed": _packed, "correlated": _correlated, "joined": _joined}[printer.shape]
    named = {printer.identifier(name): result for name, result in results.items()}
    return shape(printer, named, cells, f"{table} AS {printer.source}")


def _packed(printer: SqlDialect, results: Results, cells: dict[str, str], source: str) -> str:
    """The whole row goes through the steps as one value."""
    packed, unpacked = (printer.templates[n].format(printer.source) for n in ("packed", "unpacked"))
    first = f"SELECT {packed},\n{_aliased(cells)}\n  FROM {source}"
    steps, last = _with(printer, first, results, [printer.source])
    added = {name: result.code for name, result in results.items()}
    return f"{steps}\nSELECT {unpacked},\n{_aliased(added)}\nFROM {last}"


def _correlated(printer: SqlDialect, results: Results, cells: dict[str, str], source: str) -> str:
    """A subquery for each row. SQLite's planner would give a join no index."""
    steps, last = _with(printer, f"SELECT\n{_aliased(cells)}", results, [])
    (name, first), *others = results.items()
    select = f"SELECT {printer.source}.*,"
    if not others:
        return f"{select} (\n{steps}\nSELECT {first.code} FROM {last}\n) AS {name}\nFROM {source}"
    # A subquery has one value, so the results leave it as JSON, which would round a bare number.
    forms = [_JSON, *(_JSON if isinstance(x, Text) else _DIGITS for _, x in others)]
    items = [form.format(x.code) for form, x in zip(forms, results.values(), strict=True)]
    commas = "\n  || ', ' || "
    runs = (f"({commas.join(items[i : i + 100])})" for i in range(0, len(items), 100))
    array = f"'[[' || {commas.join(runs)} || ']]'"
    added = {name: f"JSON_EXTRACT(scored.value, '$[{i}]')" for i, name in enumerate(results)}
    scored = f"JSON_EACH((\n{steps}\nSELECT {array}\n  FROM {last}\n))"
    return f"{select}\n{_aliased(added)}\nFROM {source} CROSS JOIN {scored} AS scored"


def _joined(printer: SqlDialect, results: Results, cells: dict[str, str], source: str) -> str:
    """Each distinct set of inputs is scored, and joined to its rows by an indexed hash."""
    key, _ = printer.reference("key")
    parts = ",\n    ".join(map(printer.templates["part"].format, cells.values()))
    hashed = printer.templates["key"].format(parts)
    first = f"SELECT DISTINCT\n{_aliased({key: hashed, **cells})}\n  FROM {source}"
    steps, last = _with(printer, first, results, [key])
    scored, _ = printer.reference("scored")
    own = {name: printer.reference("result")[0] for name in results}
    items = _aliased({label: results[name].code for name, label in own.items()})
    added = _aliased({name: f"{scored}.{label}" for name, label in own.items()})
    return (
        f"{steps},\n{scored} AS (SELECT {key},\n{items}\n  FROM {last} {printer.barrier}\n)\n"
        f"SELECT {printer.source}.*,\n{added}\nFROM {source}\n"
        f"LEFT JOIN {scored} ON {scored}.{key} = {hashed}"
    )


def _with(printer: SqlDialect, first: str, results: Results, carried: list[str]) -> tuple[str, str]:
    """The WITH clause, which starts from the cells that `first` selects; and its last name."""
    last, _ = printer.reference("cells")
    clauses = [*printer.tables, f"{last} AS ({first}\n)"]
    for number, (kept, steps) in enumerate(_layers(printer, list(results.values()), carried), 1):
        items = _aliased({name: step.code for name, step in steps.items()})
        before = f" {wrapped(kept, ',')}," if kept else ""
        body = f"SELECT{before}\n{items}\n  FROM {last} {printer.barrier}".rstrip()
        last, _ = printer.reference(f"layer {number}")
        clauses.append(f"{last} AS ({body}\n)")
    printer.check_size(len(clauses), sum(map(len, clauses)))
    return "WITH " + ",\n".join(clauses), last


def _aliased(codes: dict[str, str]) -> str:
    return ",\n".join(f"  {code} AS {name}" for name, code in codes.items())


def _layers(
    printer: SqlDialect, results: Sequence[Snippet], carried: Sequence[str]
) -> Iterator[tuple[list[str], dict[str, Snippet]]]:
    """Return the columns that each layer keeps of the one before, and the steps that it adds."""
    steps = list(printer.needed(results).items())
    batches = (dict(steps[start : start + BATCH]) for start in range(0, len(steps), BATCH))
    layers = [
        (layer, not depth) for batch in batches for depth, layer in enumerate(_by_depth(batch))
    ]
    uses = [*(layer.values() for layer, _ in layers), results]
    last_use = {name: place for place, some in enumerate(uses) for x in some for name in x.needs}
    present = list(dict.fromkeys([*carried, *(cell.code for cell in printer.cells.values())]))
    for place, (layer, starts_batch) in enumerate(layers):
        live = present
        if place and (starts_batch or printer.copies_rows):
            live = [name for name in present if name in carried or last_use.get(name, 0) > place]
        yield (["*"] if live == present else live), layer
        present = [*live, *layer]
        if len(present) > printer.most_columns:
            raise GlassfitError(
                f"This model needs {len(present):,} columns at once, and {printer.title} allows "
                f"{printer.most_columns:,}. Give {option.dialect('duckdb')}, or fit on fewer "
                f"{option.features}."
            )


def _by_depth(steps: dict[str, Snippet]) -> list[dict[str, Snippet]]:
    """Put the steps in groups, each of which needs only those before it."""
    depths: dict[str, int] = {}
    for name, step in steps.items():
        depths[name] = 1 + max((depths.get(need, -1) for need in step.needs), default=-1)
    deepest = max(depths.values())
    return [{n: x for n, x in steps.items() if depths[n] == depth} for depth in range(deepest + 1)]

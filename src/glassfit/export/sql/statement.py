"""The SELECT: a comment, the steps in layers that each read the one before, and the result."""

from collections.abc import Iterator, Sequence

from glassfit import __version__
from glassfit.diagnostics import GlassfitError, require, suggestion
from glassfit.export.printer import Formula
from glassfit.export.program import check_readable, printed
from glassfit.export.sql.engines import ENGINES, PostgreSQL, SQLite
from glassfit.export.sql.standard import SOURCE, Standard, identifier
from glassfit.model.table_model import TableModel
from glassfit.tables.table import Column

Results = dict[str, Formula]  # by their quoted names

BATCH = 400  # steps, after which the columns that have served are dropped
_DIGITS = "LOWER(QUOTE({}))"  # all of a number's digits, or null
_LONGEST_NAME = 63  # in bytes; PostgreSQL cuts a longer one short


def to_sql(fitted: TableModel, dialect: str, table: str) -> str:
    check_readable(fitted, "SQL")
    dialect = dialect.lower().replace("postgresql", "postgres")
    if not all(path := table.split(".")):
        raise GlassfitError(f'A table is named like "data" or "schema.data", not "{table}".')
    printer = ENGINES.get(dialect, Standard)(fitted.schema.features, path)
    results = printed(fitted, printer).results
    long = [name for name in results if len(name.encode()) > _LONGEST_NAME]
    if long and isinstance(printer, PostgreSQL):
        raise GlassfitError(
            f'PostgreSQL would cut the name "{long[0]}" short. Shorten the class, and fit again.'
        )
    select = _select(printer, results, ".".join(map(identifier, path)))
    if dialect not in ENGINES:
        select, printer.title = _translated(select, dialect), f"{dialect} (by SQLGlot; untested)"
    return f"{_comment(fitted, printer, table, list(results))}\n{select}\n"


def _span(column: Column) -> str:
    """So that a reader can tell whether 25% is to be 25 or 0.25."""
    known = column.kind == "number" and column.span
    return f", from {known[0]:g} to {known[1]:g} in training" if known else ""


def _comment(fitted: TableModel, printer: Standard, table: str, added: Sequence[str]) -> str:
    lines = [
        f'Predicts "{fitted.task.target}" by {fitted.report.title}.',
        f"Written by glassfit {__version__} for {printer.title}.",
        *(f"Beware: {doubt.message}" for doubt in fitted.doubts),
        "",
        f'It reads these columns of "{table}", with NULL for a blank:',
        *(f'  "{c.name}": {printer.types[c.kind]}{_span(c)}' for c in fitted.schema.features),
        f"It returns all the table's columns, and then {', '.join(added)}.",
        'The steps named "term_…" add up to the score.',
        *printer.advice,
    ]
    # A line break in a name would end the comment.
    safe = ("".join(x if x.isprintable() else " " for x in line) for line in lines)
    return "\n".join(f"-- {line}".rstrip() for line in safe)


def _select(printer: Standard, results: dict[str, Formula], table: str) -> str:
    """`*` can't leave out the steps, so each engine gives the table's own row in another way."""
    cells = {
        cell.code: printer.templates["cell"].format(f"{SOURCE}.{identifier(column)}")
        for column, cell in printer.cells.items()
    }
    shape = _correlated if isinstance(printer, SQLite) else _packed if printer.packed else _joined
    named = {identifier(name): result for name, result in results.items()}
    return shape(printer, named, cells, f"{table} AS {SOURCE}")


def _packed(printer: Standard, results: Results, cells: dict[str, str], source: str) -> str:
    """The whole row goes through the steps as one value."""
    first = f"SELECT {SOURCE},\n{_aliased(cells)}\n  FROM {source}"
    steps, last = _with(printer, first, results, [SOURCE])
    added = {name: result.code for name, result in results.items()}
    return f"{steps}\nSELECT {printer.packed},\n{_aliased(added)}\nFROM {last}"


def _correlated(printer: Standard, results: Results, cells: dict[str, str], source: str) -> str:
    """A subquery for each row. SQLite's planner would give a join no index."""
    steps, last = _with(printer, f"SELECT\n{_aliased(cells)}", results, [])
    (name, first), *others = results.items()
    if not others:
        value = f"(\n{steps}\nSELECT {first.code} FROM {last}\n)"
        return f"SELECT {SOURCE}.*, {value} AS {name}\nFROM {source}"
    # A subquery has one value, so the results leave it as JSON, which would round a bare number.
    items = [f"JSON_QUOTE({first.code})", *(_DIGITS.format(x.code) for _, x in others)]
    commas = "\n  || ', ' || "
    runs = (f"({commas.join(items[i : i + 100])})" for i in range(0, len(items), 100))
    array = f"'[[' || {commas.join(runs)} || ']]'"
    added = {name: f"JSON_EXTRACT(scored.value, '$[{i}]')" for i, name in enumerate(results)}
    scored = f"JSON_EACH((\n{steps}\nSELECT {array}\n  FROM {last}\n))"
    return f"SELECT {SOURCE}.*,\n{_aliased(added)}\nFROM {source} CROSS JOIN {scored} AS scored"


def _joined(printer: Standard, results: Results, cells: dict[str, str], source: str) -> str:
    """Each distinct set of inputs is scored, and then joined to its rows."""
    first = f"SELECT DISTINCT\n{_aliased(cells)}\n  FROM {source}"
    steps, last = _with(printer, first, results, list(cells))
    scored, _ = printer.reference("scored")
    own = {name: printer.reference("result")[0] for name in results}
    items = _aliased({label: results[name].code for name, label in own.items()})
    added = _aliased({name: f"{scored}.{label}" for name, label in own.items()})
    same = "({0} = {1} OR {0} IS NULL AND {1} IS NULL)".format
    alike = "\n  AND ".join(same(cell, f"{scored}.{name}") for name, cell in cells.items())
    return (
        f"{steps},\n{scored} AS (SELECT {', '.join(cells)},\n{items}\n  FROM {last}\n)\n"
        f"SELECT {SOURCE}.*,\n{added}\nFROM {source}\nLEFT JOIN {scored} ON\n  {alike}"
    )


def _with(printer: Standard, first: str, results: Results, carried: list[str]) -> tuple[str, str]:
    """The WITH clause, which starts from the cells that `first` selects; and its last name."""
    last, _ = printer.reference("cells")
    clauses = [*printer.tables, f"{last} AS ({first}\n)"]
    for count, (kept, steps) in enumerate(_layers(printer, list(results.values()), carried), 1):
        items = _aliased({name: step.code for name, step in steps.items()})
        body = f"SELECT {', '.join(kept)},\n{items}\n  FROM {last} {printer.barrier}".rstrip()
        last, _ = printer.reference(f"layer {count}")
        clauses.append(f"{last} AS ({body}\n)")
    return "WITH " + ",\n".join(clauses), last


def _aliased(codes: dict[str, str]) -> str:
    return ",\n".join(f"  {code} AS {name}" for name, code in codes.items())


def _layers(
    printer: Standard, results: Sequence[Formula], carried: Sequence[str]
) -> Iterator[tuple[list[str], dict[str, Formula]]]:
    """For each: the columns that it keeps of the one before, and the steps that it adds."""
    steps = list(printer.needed(results).items())
    uses = [*(step for _, step in steps), *results]
    last_use = {name: place for place, step in enumerate(uses) for name in step.needs}
    present = list(dict.fromkeys([*carried, *(cell.code for cell in printer.cells.values())]))
    for start in range(0, len(steps), BATCH):
        batch, depths = dict(steps[start : start + BATCH]), dict[str, int]()
        live = [name for name in present if name in carried or last_use.get(name, -1) >= start]
        present = [*live, *batch]
        if len(present) > printer.most_columns:
            raise GlassfitError(
                f"This model needs {len(present):,} columns at once, and {printer.title} allows "
                f"{printer.most_columns:,}. Give --dialect duckdb, or fit on fewer --features."
            )
        for name, step in batch.items():
            depths[name] = 1 + max((depths.get(need, -1) for need in step.needs), default=-1)
        for depth in range(max(depths.values()) + 1):
            layer = {name: step for name, step in batch.items() if depths[name] == depth}
            yield live if start and not depth else ["*"], layer


def _translated(select: str, dialect: str) -> str:
    sqlglot = require("sqlglot", "sql")
    known = [name.value for name in sqlglot.Dialects if name.value]
    if dialect not in known:
        raise GlassfitError(f'There is no dialect "{dialect}". {suggestion(dialect, known)}')
    try:
        strict = sqlglot.ErrorLevel.RAISE
        return str(
            sqlglot.transpile(select, "duckdb", dialect, pretty=True, unsupported_level=strict)[0]
        )
    except sqlglot.errors.SqlglotError as error:
        raise GlassfitError(
            f"SQLGlot cannot write this model for {dialect}: {str(error).splitlines()[0]}. "
            f"Give --dialect {', '.join(ENGINES)}, or use `glassfit predict`."
        ) from error

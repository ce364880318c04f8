"""The dialects by name. SQL that can't be shown to give what `predict` gives is not written."""

from difflib import get_close_matches

from glassfit.core.diagnostics import GlassfitError
from glassfit.core.remedies import option
from glassfit.present.export.sql.engines import DuckDB, PostgreSQL, SQLite
from glassfit.present.export.sql.mysql import MySQL
from glassfit.present.export.sql.reading import SqlDialect
from glassfit.present.export.sql.warehouses import BigQuery, Spark

DIALECTS: dict[str, type[SqlDialect]] = {
    **{"sqlite": SQLite, "duckdb": DuckDB, "postgres": PostgreSQL},
    **{"mysql": MySQL, "mariadb": MySQL},
    **{"spark": Spark, "databricks": Spark, "bigquery": BigQuery},
}


def dialect_named(name: str) -> type[SqlDialect]:
    if dialect := DIALECTS.get(name.lower().replace("postgresql", "postgres")):
        return dialect
    # Only a slip of the pen gets a hint: tsql is near to mysql, which would not do for it.
    meant = get_close_matches(name.lower(), DIALECTS, n=1, cutoff=0.85)
    raise GlassfitError(
        f'There is no SQL for "{name}" that is known to give what `predict` gives. '
        + (f'Did you mean "{meant[0]}"? ' if meant else "")
        + (
            f"The dialects are {', '.join(DIALECTS)}. For another database, export with "
            f"{option.onnx}, or load the output of `glassfit predict`."
        )
    )

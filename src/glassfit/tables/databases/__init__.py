"""SQLite, DuckDB and PostgreSQL, each opened read-only and read a batch at a time."""

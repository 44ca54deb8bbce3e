"""DuckDB queries, one to a file. `fullsample.core.database` runs them."""

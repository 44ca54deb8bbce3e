"""DuckDB queries, one to a file. `fullsample.database` runs them."""

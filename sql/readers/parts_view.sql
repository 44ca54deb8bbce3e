-- A view of a text file's parsed parts.
CREATE OR REPLACE TEMP VIEW {{ name }} AS
FROM read_parquet({{ path | literal }}, hive_partitioning = false)

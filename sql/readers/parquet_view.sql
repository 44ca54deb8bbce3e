-- A view of a Parquet file, its columns renamed c0, c1, ... in order.
CREATE OR REPLACE TEMP VIEW {{ name }} AS
FROM read_parquet({{ path | literal }}, hive_partitioning = false) AS file({{ columns | join(', ') }})

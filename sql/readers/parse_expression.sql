-- The syntax tree of a query, which is not run.
SELECT json_serialize_sql(getvariable('query'), skip_null := true, skip_empty := true)

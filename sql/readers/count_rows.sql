-- One row: a table's rows, those that have an id, and the ids' range where they are integers.
SELECT count(*), count(id), {{ 'min(id), max(id)' if whole else 'NULL, NULL' }} FROM {{ table }}

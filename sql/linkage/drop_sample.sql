-- No rows: frees the strangers and neighbours drawn by sample.sql.
DROP TABLE IF EXISTS sample

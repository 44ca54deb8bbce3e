-- One row: how many different rows a view has. From now on it has only those, and spells each
-- person's id in one way. They are kept in the private folder that ends with the connection.
SET VARIABLE {{ view }}_once = current_setting('temp_directory') || '/{{ view }}_once.parquet';
COPY (SELECT DISTINCT * REPLACE (min(id) OVER (PARTITION BY id_key(id)) AS id) FROM {{ view }})
TO (getvariable('{{ view }}_once')) (FORMAT parquet);
CREATE OR REPLACE TEMP VIEW {{ view }} AS
FROM read_parquet(getvariable('{{ view }}_once'), hive_partitioning = false);

SELECT count(*) FROM {{ view }};

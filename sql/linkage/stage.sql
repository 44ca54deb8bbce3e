-- No rows: streams the register once into Parquet, in the private folder that ends with the step.
-- Dates written as text would otherwise be looked up again by each of a dozen scans.
SET VARIABLE staged = current_setting('temp_directory') || '/register.parquet';
COPY register TO (getvariable('staged')) (FORMAT parquet);
CREATE OR REPLACE TEMP VIEW register AS FROM read_parquet(getvariable('staged'), hive_partitioning = false);

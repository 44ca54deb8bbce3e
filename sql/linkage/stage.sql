-- No rows: works out a text file's trimmed ids and dates once, and not in each of a dozen scans.
-- Past the memory limit the table spills to the private folder that ends with the step.
CREATE TABLE staged AS FROM register;
CREATE OR REPLACE TEMP VIEW register AS FROM staged;

-- spellings_<field>: one row per spelling in the register, so that each is cleaned only once.
CREATE TABLE spellings_{{ f.name }} AS
SELECT spelling, known(value) AS value, people
FROM (
    SELECT {{ f.name }} AS spelling, clean_{{ f.cleaner }}({{ f.name }}) AS value, count(*) AS people
    FROM register
    GROUP BY {{ f.name }}
);

-- values_<field>: one row per cleaned value, with the number of people who have it.
CREATE TABLE values_{{ f.name }} AS
SELECT value, sum(people)::BIGINT AS people
FROM spellings_{{ f.name }}
WHERE value IS NOT NULL
GROUP BY value;

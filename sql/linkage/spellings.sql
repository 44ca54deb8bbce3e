-- spellings_<field>: one row per spelling in the register, so that each is cleaned only once.
CREATE TABLE spellings_{{ f.name }} AS
SELECT spelling, known(value) AS value, people
FROM (
    SELECT
        {{ f.name }} AS spelling,
        clean_{{ f.cleaner }}({{ f.name }}) AS value,
        count({{ 'DISTINCT id' if histories else '*' }}) AS people
    FROM register
    GROUP BY {{ f.name }}
);

{% if f.name == 'sex' %}
-- The sexes are the register's two commonest codes, in any language, and male and female before
-- any other. The rest say nothing, in either file. 0 is a sex only where the codes are 0 and 1.
CREATE TABLE sexes AS
SELECT value
FROM spellings_sex
WHERE value != '0' OR (value = '0' AND NOT EXISTS (FROM spellings_sex WHERE value = 'F'))
GROUP BY value
ORDER BY value IN ('M', 'F') DESC, sum(people) DESC, value
LIMIT 2;
UPDATE spellings_sex SET value = NULL WHERE value NOT IN (FROM sexes);
UPDATE respondents SET sex = NULL WHERE sex NOT IN ('M', 'F') AND sex NOT IN (FROM sexes);
{% endif %}

-- values_<field>: one row per cleaned value, with the number of people who have it, or once had.
CREATE TABLE values_{{ f.name }} AS
SELECT value, sum(people)::BIGINT AS people
FROM spellings_{{ f.name }}
WHERE value IS NOT NULL
GROUP BY value;

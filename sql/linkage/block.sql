{% from 'linkage/parts' import key %}
{% set used = rules | sum(start=()) | unique | list %}
{# Numbers and dates have one code however they are spelt. Other fields are looked up by spelling. #}
{% set spelt = used | reject('in', ('number', 'birth_date')) | list %}
CREATE OR REPLACE TABLE seeking AS FROM respondents SEMI JOIN sought USING (respondent);

-- wanted: one row per respondent still sought and rule for which they have the fields.
CREATE OR REPLACE TABLE wanted AS
WITH coded AS (
    SELECT
        respondent,
{% for name in used %}
        {{ 'code' if name in spelt else name ~ '_code' }}({{ name }}) AS {{ name }}_code,
{% endfor %}
    FROM seeking
), keyed AS (
    SELECT
        respondent,
        unnest(range({{ rules | length }}))::TINYINT AS rule,
        unnest([{% for rule in rules %}{{ key(rule) }}, {% endfor %}]) AS key
    FROM coded
)
FROM keyed WHERE key IS NOT NULL;

-- picked: one row per person who has a wanted key. It takes one scan of the register.
CREATE OR REPLACE TABLE picked AS
WITH coded AS (
    SELECT
        register.*,
{% for name in used %}
        {{ name ~ '_codes.code' if name in spelt else '%s_code(register.%s)' | format(name, name) }} AS {{ name }}_code,
{% endfor %}
    FROM register
{% for name in spelt %}
    LEFT JOIN (
        SELECT spelling, code(value) AS code
        FROM spellings_{{ name }}
        WHERE value IN (SELECT unnest([{{ name }}, {{ fields[name].other or 'NULL' }}]) FROM seeking)
    ) AS {{ name }}_codes ON {{ name }}_codes.spelling = register.{{ name }}
{% endfor %}
)
FROM coded
WHERE false
{% for rule in rules %}
    OR {{ key(rule) }} IN (SELECT key FROM wanted WHERE rule = {{ loop.index0 }})
{% endfor %};

-- offered: one row per picked person and wanted key.
CREATE OR REPLACE TABLE offered AS
WITH keyed AS (
    SELECT rowid AS row, unnest([{% for rule in rules %}{{ key(rule) }}, {% endfor %}]) AS key FROM picked
)
FROM keyed SEMI JOIN wanted USING (key);

-- One row per rule: the pairs that it would make.
SELECT rule, sum(people)::BIGINT AS pairs
FROM wanted JOIN (SELECT key, count(*) AS people FROM offered GROUP BY key) USING (key)
GROUP BY rule;

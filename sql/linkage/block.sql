{# Keys are hashes of the register's own spellings, so that its rows need no cleaning or look-up. #}
{% macro key(rule) -%}
{{ 'number_code(number)' if rule == ('number',) else 'hash(%s)' | format(rule | join(', ')) }}
{%- endmacro %}
-- wanted: one row per respondent still sought, rule, and way in which the register spells their
-- values of its fields. Forename and surname are also tried the other way round.
CREATE OR REPLACE TABLE wanted AS
WITH seeking AS MATERIALIZED (FROM respondents SEMI JOIN sought USING (respondent))
{% for rule in rules %}
{% set i = loop.index0 %}
{% for theirs in ([rule, rule[::-1]] if rule == ('forename', 'surname') else [rule]) %}
{{ 'UNION ALL' if i or not loop.first }}
{% if rule == ('number',) %}
SELECT respondent, {{ i }} AS rule, {{ key(rule) }} AS key FROM seeking WHERE number IS NOT NULL
{% else %}
SELECT respondent, {{ i }} AS rule, hash(spellings_{{ rule | join('.spelling, spellings_') }}.spelling) AS key
FROM seeking
{% for name in rule %}
JOIN spellings_{{ name }} ON spellings_{{ name }}.value = seeking.{{ theirs[loop.index0] }}
{% endfor %}
{% endif %}
{% endfor %}
{% endfor %};

-- picked: the rows that have a wanted key. It takes one scan of the register.
CREATE OR REPLACE TABLE picked AS
FROM register
WHERE false
{% for rule in rules %}
    OR {{ key(rule) }} IN (SELECT key FROM wanted WHERE rule = {{ loop.index0 }})
{% endfor %};

{% if histories %}
-- Their other rows come too.
CREATE OR REPLACE TABLE picked AS FROM register SEMI JOIN picked USING (id);
{% endif %}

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

-- One row per kind of person in a register: demographics, age, events (up to the top band), and
-- what else decides whether they are in the cohort; with the number of such people.
-- Most people have no record. So everyone is first counted as having none, and those who do are
-- then moved, which is quicker than an outer join.
WITH people AS NOT MATERIALIZED (
    SELECT
        person(id) AS id,
{% for i in range(demographics) %}
        label_{{ i }},
{% endfor %}
        age_at_baseline(birth_date) AS age,
{% if exits %}
        coalesce(exit_date <= getvariable('baseline'), false) AS left_before,
        coalesce(exit_date <= getvariable('last_day'), false) AS left_later,
{% endif %}
    FROM {{ table }}
), recorded AS MATERIALIZED (
    SELECT
        people.* EXCLUDE (id),
        admitted,
        died <= getvariable('baseline') AS dead,
{% for window in windows %}
        least(events_{{ loop.index0 }}, {{ window.bands[-1] }}) AS events_{{ loop.index0 }},
{% endfor %}
        count(*) AS n
    FROM people JOIN outcomes USING (id)
    GROUP BY ALL
), moved AS (
    SELECT * EXCLUDE (id), count(*) AS n FROM people GROUP BY ALL
    UNION ALL BY NAME
    SELECT COLUMNS('^(label|age|left)'), -n AS n FROM recorded
    UNION ALL BY NAME
    FROM recorded
)
SELECT
{% for i in range(demographics) %}
    label_{{ i }}::VARCHAR AS label_{{ i }},
{% endfor %}
    age,
    coalesce(admitted, false) AS in_admissions,
    dead IS NOT NULL AS in_deaths,
    coalesce(dead, false) {{ 'OR left_before' if exits }} AS gone,
    {{ 'left_later' if exits else 'false' }} AS left_later,
{% for window in windows %}
    coalesce(events_{{ loop.index0 }}, 0) AS events_{{ loop.index0 }},
{% endfor %}
    sum(n)::BIGINT AS people
FROM moved
GROUP BY ALL
HAVING sum(n) > 0

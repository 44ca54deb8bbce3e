-- One row per kind of person in a register: demographics, age, events (up to the top band), and
-- what else decides whether they are in the cohort; with the number of such people.
SELECT
{% for i in range(demographics) %}
    label_{{ i }}::VARCHAR AS label_{{ i }},
{% endfor %}
    age, in_admissions, in_deaths, gone, left_later,
{% for window in windows %}
    events_{{ loop.index0 }},
{% endfor %}
    people
FROM (
    SELECT
{% for i in range(demographics) %}
        label_{{ i }},
{% endfor %}
        age_at_baseline(birth_date) AS age,
        coalesce(admitted, false) AS in_admissions,
        died IS NOT NULL AS in_deaths,
{% if exits %}
        coalesce(least(died, exit_date) <= getvariable('baseline'), false) AS gone,
        coalesce(exit_date <= getvariable('last_day'), false) AS left_later,
{% else %}
        coalesce(died <= getvariable('baseline'), false) AS gone,
        false AS left_later,
{% endif %}
{% for window in windows %}
        least(coalesce(events_{{ loop.index0 }}, 0), {{ window.bands[-1] }}) AS events_{{ loop.index0 }},
{% endfor %}
        count(*) AS people
    FROM {{ table }} AS register
    LEFT JOIN outcomes ON outcomes.id = person(register.id)
    GROUP BY ALL
)

-- One row per date: the events with something like a code in any of the first few columns of
-- diagnoses. With `monthly`, only a person's first of each month counts.
WITH coded AS (
    SELECT id, date
    FROM {{ file }}
    WHERE date IS NOT NULL AND (
{% for column in range(columns) %}
        {{ 'OR ' if not loop.first }}regexp_extract(code_{{ column }}::VARCHAR, getvariable('any_code')) != ''
{% endfor %}
    )
)
SELECT date, count(*) AS events
FROM {{ "(SELECT min(date) AS date FROM coded GROUP BY id, date_trunc('month', date))" if monthly else 'coded' }}
GROUP BY date

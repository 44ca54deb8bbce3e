-- One row: how many different ids a table has. Close-set integers need only a bit each.
{% if low is none %}
SELECT count(DISTINCT {{ 'id' if whole else 'id_key(id)' }}) FROM {{ table }}
{% else %}
SELECT bit_count(bitstring_agg(id::BIGINT, {{ low }}::BIGINT, {{ high }}::BIGINT)) FROM {{ table }}
{% endif %}

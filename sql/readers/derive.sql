-- One entry of [derive], which `readers.expressions.parse` has passed. Division by zero is NULL.
SET ieee_floating_point_ops = false;
SET error_on_division_by_zero = false;
SELECT (
{{ expression }}
) AS value
FROM answers

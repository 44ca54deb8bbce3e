-- No rows: completed years at baseline. date_diff would count the new years in between.
CREATE MACRO month_day(day) AS 100 * month(day) + dayofmonth(day);
CREATE MACRO age_at_baseline(born) AS
    year(getvariable('baseline')) - year(born) - (month_day(born) > month_day(getvariable('baseline')))::INTEGER;

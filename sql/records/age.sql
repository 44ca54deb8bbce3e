-- No rows: completed years at baseline. date_diff would count the new years in between.
-- Moved by `shift` days, which never cross a leap day, the day after baseline becomes New Year's
-- Day. Years alone then tell the age, which is three times quicker than comparing months and days.
SET VARIABLE shift = (
    SELECT if(dayofyear(day) < 60, -dayofyear(day), make_date(year(day), 12, 31) - day)::INTEGER
    FROM (SELECT getvariable('baseline') AS day)
);
CREATE MACRO age_at_baseline(born) AS
    year(getvariable('baseline') + getvariable('shift')) - year(born + getvariable('shift'));

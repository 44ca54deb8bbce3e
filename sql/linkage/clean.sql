-- No rows: how each kind of identifier is cleaned. `known` then makes a placeholder, or what cleans
-- to nothing, missing.
CREATE MACRO plain(x) AS regexp_replace(upper(x::VARCHAR), '[^A-Z0-9]', '', 'g');
-- strip_accents leaves alone the letters that are not a base letter with a mark.
CREATE MACRO latin(x) AS translate(strip_accents(upper(x::VARCHAR)), 'ŁØĐÐĦ', 'LODDH')
    .replace('ẞ', 'SS').replace('ß', 'SS').replace('Æ', 'AE').replace('Œ', 'OE').replace('Þ', 'TH');

SET VARIABLE placeholders = list_transform(getvariable('placeholders'), lambda x: plain(x)) || [''];
CREATE MACRO known(x) AS if(list_contains(getvariable('placeholders'), x), NULL, x);

CREATE MACRO clean_name(x) AS regexp_replace(latin(x), '\PL', '', 'g');
CREATE MACRO clean_text(x) AS regexp_replace(latin(x), '[^\pL\pN]', '', 'g');
CREATE MACRO clean_postcode(x) AS plain(x);
CREATE MACRO clean_date(x) AS if(year(x) BETWEEN 1 AND 9999, strftime(x, '%Y%m%d'), NULL);  -- always 8 digits
-- Spreadsheets drop leading zeros, so they never count.
CREATE MACRO clean_number(x) AS ltrim(plain(x), '0');
CREATE MACRO clean_sex(x) AS clean_text(x)
    .regexp_replace('^(MALE|MAN|1)$', 'M').regexp_replace('^(FEMALE|W|WOMAN|2)$', 'F').regexp_replace('^[9U]$', '');

-- A number's blocking key. One that is plain digits needs no cleaning.
-- Outside a CASE, DuckDB would clean every number first, as a common subexpression.
CREATE MACRO number_code(x) AS CASE WHEN x IS NOT NULL THEN coalesce(
    if(contains(x::VARCHAR, '.'), NULL, TRY_CAST(x AS UBIGINT)),
    TRY_CAST(clean_number(x) AS UBIGINT),
    hash(clean_number(x))
) END;

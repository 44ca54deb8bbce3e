"""Dates from text. A spelling that could mean two different days is refused."""

import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.sources import Layout

TIME = r"[T :]\d{1,2}:\d\d.*$"
"""A time of day after a date. It is cut off first."""

_SPELLINGS = {
    r"^\d{4}-\d\d?-\d\d?$": ["%Y-%m-%d"],
    r"^\d\d?-\d\d?-\d{4}$": ["%d-%m-%Y", "%m-%d-%Y"],
    r"^\d{8}$": ["%Y%m%d", "%d%m%Y", "%m%d%Y"],
    r"^\d\d?-[a-z]+-\d{4}$": ["%d-%B-%Y"],
    r"^\d\d?[a-z]+\d{4}$": ["%d%B%Y"],
    r"^[a-z]+-\d\d?-\d{4}$": ["%B-%d-%Y"],
}
"""Each shape of date, once its separators are hyphens, with the ways to read it."""
_SHORT_YEAR = r"^\d\d?-(\d\d?|[a-z]+)-\d\d$|^\d\d?[a-z]+\d\d$|^\d{6}$"
_YEARS = (1850, 2200)
"""Hospital records write 1800-01-01 and 1801-01-01 for no date."""


def parse_dates(text: pl.Series, layout: Layout, where: str) -> pl.Series:
    """Distinct spellings as dates, null where one cannot be read."""
    if layout.date_format:
        dates = _declared(text, layout.date_format, layout.last_year)
        return dates.fill_null(_read(text.set(~text.str.contains(r"^\d{4}-"), None), "%Y-%m-%d"))
    text = text.str.to_lowercase().str.replace(r"(\d)(st|nd|rd|th)\b", "$1")
    text = text.str.replace_all(r"[-/., ]+", "-")
    if text.str.contains(_SHORT_YEAR).sum() > len(text) / 10:
        raise InputError(
            f"{where}: dates written like 03/04/05 are ambiguous: a two-digit year leaves the "
            'century and the order open. Give date_format, such as "%d/%m/%y", and last_year.'
        )
    dates = pl.repeat(None, len(text), dtype=pl.Date, eager=True)
    for shape, formats in _SPELLINGS.items():
        if (fits := text.str.contains(shape)).any():
            readings = [_read(text.set(~fits, None), each) for each in formats]
            best, *others = sorted(readings, key=lambda each: each.null_count())
            if not any(_is_rival(other, best) for other in others):
                dates = dates.fill_null(best)
            elif fits.sum() > len(text) / 10:
                raise InputError(
                    f"{where}: dates written like 03/04/2005 are ambiguous here: the day or the "
                    'month may come first. Give date_format, such as "%d/%m/%Y".'
                )
    return dates


def _is_rival(other: pl.Series, best: pl.Series) -> bool:
    """Whether a reading gives other days, and fits nearly as well: beyond a few slips of typing."""
    for_other = int((other.is_not_null() & best.is_null()).sum())
    for_best = int((best.is_not_null() & other.is_null()).sum())
    return other.ne_missing(best).any() and for_best <= 10 * for_other


def _read(text: pl.Series, spelling: str) -> pl.Series:
    dates = text.str.to_date(spelling, strict=False)
    return dates.set(~dates.dt.year().is_between(*_YEARS).fill_null(False), None)


def _declared(text: pl.Series, spelling: str, last_year: int | None) -> pl.Series:
    if not spelling.strip("%dmYy"):  # Stored as a number, it has lost its leading zero.
        text = text.str.zfill(8 if "Y" in spelling else 6)
    dates = _read(text, spelling)
    if "%y" not in spelling or last_year is None:
        return dates
    centuries = (last_year - dates.dt.year()) // 100
    return dates.dt.offset_by((100 * centuries).cast(pl.String) + "y")

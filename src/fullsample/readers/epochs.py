"""Dates as SPSS, Stata and SAS store them: numbers, which only a display format marks as dates."""

import re
from datetime import datetime

import polars as pl

_DAY, _SECOND = 86_400_000, 1000
_SAS_DAYS = (
    "DATE|DAY|DOWNAME|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|MONNAME|MONTH|"
    "YEAR|QTRR?|WEEK(DAT[EX]|DAY|[UVW])|YYWEEK[UVW]|WORDDAT[EX]|JUL(IAN|DAY)|(E|B|IS|ND)8601DA|"
    "NLDATE[A-Z]*|[A-Z]{3}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)|MINGUO|NENGO|H(EB)?DATE"
)
_SAS_SECONDS = (
    "DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|(E|B|IS|ND)8601(D[NTXZ]|LX)|"
    "NLDATM[A-Z]*|[A-Z]{3}DFDT"
)
_FORMATS = {
    "Stata": {"%-?t?d.*": _DAY, "%-?t[cC].*": 1},
    "SAS": {rf"(?i)({_SAS_DAYS})[\d.]*": _DAY, rf"(?i)({_SAS_SECONDS})[\d.]*": _SECOND},
    "SPSS": {r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*": _SECOND},
}
"""The milliseconds in a unit. Stata's weeks, months and quarters name no day, and stay numbers."""
_LEAP_SECONDS = [
    *(datetime(year, 1, 1) for year in (*range(1973, 1981), 1988, 1990, 1991, 1996, 1999)),
    *(datetime(year, 1, 1) for year in (2006, 2009, 2017)),
    *(datetime(year, 7, 1) for year in (1972, 1981, 1982, 1983, 1985, 1992, 1993, 1994, 1997)),
    *(datetime(year, 7, 1) for year in (2012, 2015)),
]
"""The midnights that followed one. Stata's %tC counts them."""


def as_dates(numbers: pl.Series, program: str, shown: str) -> pl.Series | None:
    """The dates or times that the numbers stand for, or None if `shown` is no format for them."""
    unit = next((u for form, u in _FORMATS[program].items() if re.fullmatch(form, shown)), None)
    if unit is None or not numbers.dtype.is_numeric():
        return None
    start = datetime(1582, 10, 14) if program == "SPSS" else datetime(1960, 1, 1)
    since_1970 = numbers.cast(pl.Float64) * unit + (start - datetime(1970, 1, 1)).days * _DAY
    since_1970 = since_1970.clip(-6e13, 2.5e14).floor()  # The years that a calendar can show.
    times = since_1970.cast(pl.Int64, strict=False).cast(pl.Datetime("ms"))
    for midnight in sorted(_LEAP_SECONDS) if re.match("%-?tC", shown) else ():
        times = times.zip_with(times < midnight, times.dt.offset_by("-1s"))
    return times.dt.date() if unit == _DAY or re.match(r"[AEJS]?DATE\d*$", shown) else times

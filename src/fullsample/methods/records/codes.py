"""Code lists, and the pattern that finds their codes as extracts really spell them."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import polars as pl

from fullsample.core.errors import InputError, SettingsError
from fullsample.core.settings import Kind, nearest
from fullsample.core.sources import Source
from fullsample.readers import column_names, read
from fullsample.readers.diagnoses import refuse_numbers
from fullsample.readers.registers import where

ANY_CODE = r"(?i)(?:^\W*|[^A-Z0-9.])[A-Z]?\d"
"""Finds a cell in which `pattern` could find some code."""
_CODE = re.compile(r"[A-Z]?\d[A-Z0-9]*")
_RANGE = re.compile(r"([A-Z]?)(\d+)[-\u2013]\1?(\d+)")
_SYSTEMS = {"ICD9": 9, "ICD9CM": 9, "9": 9, "ICD10": 10, "ICD10CM": 10, "10": 10, "": None}


@dataclass(frozen=True)
class DiagnosisCode:
    prefix: str
    revision: int | None = None
    label: str | None = None
    source: str = "the wave's own"


Lists = Mapping[str, Sequence[DiagnosisCode]]


@cache
def built_in() -> Lists:
    text = (
        files("fullsample.methods.records").joinpath("code_lists.csv").read_text(encoding="utf-8")
    )
    lists = defaultdict(list)
    for row in csv.DictReader(text.splitlines()):
        revision = _SYSTEMS[_plain(row["system"])]
        lists[row["list"]].append(DiagnosisCode(row["code"], revision, row["label"], row["source"]))
    return dict(lists)


def code_lists(own: Source | None) -> Lists:
    """The built-in lists and the wave's own, by name in lower case."""
    if own is None:
        return built_in()
    place, columns = where("code_lists", own), dict[str, Kind](list="id", code="id")
    if "system" in map(str.lower, column_names(own.file, own, columns)):
        columns["system"] = "id"
    refuse_numbers(own, "code")
    lists = defaultdict[str, list[DiagnosisCode]](list)
    for row in read(own.file, own, columns, required=("list", "code")).iter_rows(named=True):
        system, prefixes = _plain(row.get("system") or ""), _prefixes(row["code"])
        if system not in _SYSTEMS:
            raise InputError(f"{place}, column 'system': write ICD-9 or ICD-10, or leave it blank.")
        if not prefixes:
            raise InputError(f"{place}: '{row['code']}' is not a code, or a range like F10-F19.")
        lists[row["list"].lower()] += [
            DiagnosisCode(prefix, _SYSTEMS[system]) for prefix in prefixes
        ]
    if taken := sorted(lists.keys() & {*built_in(), "any"}):
        raise InputError(f"{place}: '{taken[0]}' is a built-in name. Give your list another.")
    return {**built_in(), **lists}


def resolve(
    wanted: Iterable[str], lists: Lists, revisions: Sequence[int]
) -> dict[int, list[DiagnosisCode]]:
    """For each revision in which a file is written, the codes that these lists and codes mean."""
    found: dict[int, list[DiagnosisCode]] = {revision: [] for revision in revisions}
    for name in wanted:
        codes = lists.get(name.lower()) or [DiagnosisCode(prefix) for prefix in _prefixes(name)]
        if not codes:
            raise SettingsError(f"'{name}' is not a code or a code list. {nearest(name, lists)}")
        for code in codes:
            found.get(code.revision or _revision(code.prefix, revisions), []).append(code)
    for revision, codes in found.items():
        if not codes:
            raise SettingsError(
                f"{', '.join(wanted)}: there are no ICD-{revision} codes here, but the records "
                f"use ICD-{revision} within the window. Add a list or codes for it."
            )
    return found


def pattern(prefixes: Iterable[str], first_only: bool = False) -> str:
    """Finds any of the codes at the start of a field or, unless `first_only`, after a separator.

    Case, a dot or space after the category, and whatever follows (fillers, daggers) do not matter.
    """

    def spelt(prefix: str) -> str:
        category = 4 if re.match(r"E[89]\d\d", prefix) else 3  # ICD-9's external causes have four
        head, tail = prefix[:category], prefix[category:]
        return f"{head}[., -]?{tail}" if tail else head

    start = r"^\W*" if first_only else r"(?:^\W*|[^A-Z0-9.])"
    return rf"(?i){start}(?:{'|'.join(map(spelt, sorted(set(prefixes))))})"


def unmatched(cells: pl.Series, wanted: Iterable[str], lists: Lists, first_only: bool) -> list[str]:
    """The codes and ranges, of those written in the wave file itself, that no cell has."""
    own = (name for name in wanted if name.lower() not in lists)
    return [x for x in own if not cells.str.contains(pattern(_prefixes(x), first_only)).any()]


def refuse_lost_zeros(cells: pl.Series, listed: Sequence[DiagnosisCode], place: str) -> None:
    """ICD-9 codes with no decimal point cannot be told apart once they have been numbers: 119 may
    be 011.9, and 571 may be 571.0. Refuses a file in which that decides a match."""
    if cells.str.contains(r"\.").any():
        return
    numbers = set(cells.filter(cells.str.contains(r"^\d+$")))
    lost = [code.prefix for code in listed if code.prefix.isdigit()]
    stems = [(code.lstrip("0"), len(code) - len(code.lstrip("0"))) for code in lost]
    leading = not any(each.startswith("0") and len(each) > 3 for each in numbers) and any(
        number.startswith(stem) and len(number) + zeros <= 5
        for stem, zeros in stems
        if stem and zeros
        for number in numbers
    )
    closing = all(len(number) <= 3 for number in numbers) and any(
        prefix[:3] in numbers and not prefix[3:].strip("0") for prefix in lost if len(prefix) > 3
    )
    if leading or closing:
        raise InputError(
            f"{place}: the ICD-9 codes seem to have lost their zeros by being stored as numbers, "
            "so a listed code cannot be told from another. Export the codes as text."
        )


def _plain(text: str) -> str:
    return re.sub("[^A-Z0-9]", "", text.upper())


def _prefixes(text: str) -> list[str]:
    """One for a code, several for a range, and none for anything else."""
    text = re.sub(r"^\d\d?(?=\.\d+$)", lambda head: head[0].zfill(3), text)  # 11.9 is 011.9
    if ends := _RANGE.fullmatch(re.sub(r"[\s.]", "", text.upper())):
        letter, first, last = ends.groups()
        if len(first) != len(last) or len(first) > 5:
            return []
        return [f"{letter}{n:0{len(first)}}" for n in range(int(first), int(last) + 1)]
    if not re.fullmatch(r"[\w. ]+[-*+\u2020]?", text) or len(text.split()) > 1:
        return []
    code = re.sub(r"(?<=^[A-Z]\d\d)X$", "", _plain(text))  # X only fills the fourth place
    return [code] if _CODE.fullmatch(code) else []


def _revision(prefix: str, revisions: Sequence[int]) -> int:
    if len(revisions) == 1:
        return revisions[0]
    if re.match("E[89]|V", prefix):
        raise SettingsError(
            f"The code {prefix} means one thing in ICD-9 and another in ICD-10, and the records "
            "use both. Put it in code_lists, with its system."
        )
    return 9 if prefix[0].isdigit() else 10

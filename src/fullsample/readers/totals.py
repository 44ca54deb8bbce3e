"""Find the totals that a publisher mixes in with their parts, and hold the parts against them."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.labels import fold, unaccented
from fullsample.core.sources import Counts
from fullsample.core.text import first_few
from fullsample.readers import notes
from fullsample.readers.meaning import Recode, declared, distinct, mapped, raw
from fullsample.readers.table import Table, as_label, row_list

SurveyLabels = Callable[[str], set[str]]
"""The folded labels that the survey has in a column. A label that people have is no total."""

_TOTAL = re.compile(
    r"(grand |sub-?)?totals?|all|overall|persons|people|both|sum|_t|tot|totaal|totale|totalt"
    r"|insgesamt|gesamt|zusammen|summe|ensemble|tous|todos|todas|tutti|alle|samtliga|i alt"
    r"|yhteensa|kokku|ogo.em|razem|celkem|spolu|osszesen|skupaj|ukupno|toplam"
    r"|всего|итого|合計|総数"
    r"|(all|total|both|tous( les)?|todas las|todos los|ambos( os)?|alle|beide|bada|begge|les deux) "
    r"(ages?|age groups|persons|people|sexes|genders|areas|regions|groups|quintiles|deciles"
    r"|population|edades|sexos|leeftijden|altersgruppen|geschlechter|konen|kjonn)"
    r"|(total|totaal) ?[-,:] .*|totaal .*|(males?|men) and (females?|women)"
)
_SMALLEST_SUBTOTAL = 200
"""Smaller counts add up to each other by chance."""
_MOST_CROSSED = 2_000_000
"""Past this many labels times cells, a subtotal is sought only beside its parts."""


def is_total_word(label: str) -> bool:
    return bool(_TOTAL.fullmatch(unaccented(label).rstrip(":")))


def folded(table: Table, column: str) -> pl.Series:
    values = raw(table, column)
    return mapped(values, {v: fold(as_label(v)) or None for v in distinct(values)}, pl.String)


def total_labels(
    table: Table,
    source: Counts,
    column: str,
    keys: pl.Series,
    known: SurveyLabels,
    marks: Sequence[pl.Series] = (),
) -> set[str]:
    """The labels of a column that are declared, worded or qualified as totals. A blank is ''.

    So is a label that occurs only in rows that one of `marks` has.
    """
    keys = keys.fill_null("")
    levels = set(distinct(keys))
    if (given := declared(table, column, source.totals)) is not None:
        return set(map(fold, given))
    names = Recode(table, column).book.names
    found = {label for label in levels if is_total_word(names.get(label, label))}
    if {"t", "m", "f"} <= levels <= {"t", "m", "f", "unk"}:
        found.add("t")
    if table.has(qualifier := f"{table.header[table.place(column)]}QF"):
        marks = [*marks, folded(table, qualifier).eq_missing("d")]
    for marked in marks:
        if (only := levels - set(keys.filter(~marked))) != levels:
            found |= only
    return found - known(column) if found and levels - found - {""} else set()


def marks_beside(table: Table, used: Sequence[str]) -> list[pl.Series]:
    """For each other column that says `Total` in some rows, as notes and codes do, those rows."""
    places, found = set(map(table.place, used)), []
    for cells in table.cells:
        if int(cells.name) not in places and cells.dtype in (pl.String, pl.Categorical):
            text = cells.cast(pl.String)
            worded = text.filter(text.str.contains(r"^\D+$")).unique()
            if words := list(filter(is_total_word, worded)):
                found.append(text.is_in(words).fill_null(False))
    return found


def subtotal(keys: pl.DataFrame, column: str, counts: pl.Series) -> str | None:
    """A label, if any, that in every cell is the sum of some others.

    They are sought just after it and before it, and then anywhere.
    """
    rest = [pl.lit(0), *(each for each in keys.columns if each != column)]
    frame = keys.select(label=column, cell=pl.struct(rest).rank("dense"), n=counts).drop_nulls()
    sums = frame.group_by("label", maintain_order=True).agg(pl.sum("n")).rows()
    if frame["cell"].n_unique() < 2:
        return None

    def by_cell(labels: list[str]) -> pl.DataFrame:
        cells = frame.filter(pl.col("label").is_in(labels)).group_by("cell").agg(pl.sum("n"))
        return cells.filter(pl.col("n") != 0).sort("cell")

    for ordered in sums, sums[::-1]:
        running = list(accumulate(n for _, n in ordered))
        ends = {total: i for i, total in reversed(list(enumerate(running)))}
        for i, (label, n) in enumerate(ordered):
            parts = [each for each, _ in ordered[i + 1 : ends.get(running[i] + n, i) + 1]]
            large = len(parts) > 1 and n >= _SMALLEST_SUBTOTAL
            if large and by_cell(parts).equals(by_cell([label])):
                return str(label)
    return _sum_of_scattered_labels(frame, [label for label, _ in sorted(sums, key=lambda x: x[1])])


def _sum_of_scattered_labels(frame: pl.DataFrame, rising: list[str]) -> str | None:
    """A label whose counts are the sum of some smaller labels', as where regions and districts
    are listed alphabetically. Only more cells than labels can show which these are."""
    cells = frame["cell"].rank("dense").to_numpy() - 1
    if not len(rising) <= cells.max() < _MOST_CROSSED / len(rising):
        return None
    counts = np.zeros((cells.max() + 1, len(rising)))
    labels = frame["label"].replace_strict(rising, range(len(rising))).to_numpy()
    np.add.at(counts, (cells, labels), frame["n"].to_numpy())
    # A zero on this diagonal marks a column that depends linearly on those before it.
    independent = np.abs(np.linalg.qr(counts).R.diagonal()) > 1e-9 * counts.max()
    for i in np.flatnonzero(~independent & (counts.sum(0) >= _SMALLEST_SUBTOTAL))[:10]:
        smaller = counts[:, :i][:, independent[:i]]
        parts = smaller[:, np.linalg.lstsq(smaller, counts[:, i])[0] > 0.5]
        if parts.shape[1] > 1 and np.allclose(parts.sum(1), counts[:, i], rtol=1e-9):
            return str(rising[i])
    return None


def looks_like_total(keys: pl.DataFrame, column: str, counts: pl.Series) -> tuple[str, int] | None:
    """The label, if any, that the others add up to (once or more) in every cell, and how often."""
    rest = [pl.lit(0).alias("all"), *(each for each in keys.columns if each != column)]
    frame = keys.with_columns(counts.alias("n")).drop_nulls([column, "n"])
    sums = frame.group_by(column).agg(pl.col("n").sum()).sort("n", descending=True)
    if len(sums) < 3 or not 0 < 1.05 * sums["n"][1] < sums["n"][0]:
        return None
    label, times = sums[column][0], round(sums["n"][1:].sum() / sums["n"][0])
    is_it = pl.col(column) == label
    gaps = frame.group_by(rest).agg(
        gap=(pl.col("n").filter(~is_it).sum() - times * pl.col("n").filter(is_it).sum()).abs()
    )
    # Among many labels one is seldom half of all by chance, and a total may hold some unknowns.
    leeway = 0.05 if times == 1 and len(sums) > 4 else 0.01
    fits = 1 <= times <= 3 and gaps["gap"].sum() <= leeway * times * sums["n"][0]
    return (label, times) if fits and sums["n"][0] > 1.5 * sums["n"][2] else None


def check_totals(
    table: Table,
    keys: pl.DataFrame,
    counts: pl.Series,
    totals: Mapping[str, pl.Series],
    names: Mapping[str, str],
    unchecked: Sequence[str],
    tolerance: float,
) -> tuple[pl.Series, set[str]]:
    """Which rows are totals, and the columns of `keys` whose parts were held against theirs.

    Refuses a table whose parts do not add up to them.

    `totals` marks, for each column of `keys`, the rows whose label there is a total.
    """
    is_total = pl.select(pl.any_horizontal(list(totals.values()))).to_series()
    if is_total.all():
        raise InputError(
            f"{table.name}: every row is a total of {first_few([*names.values()])} in one way or "
            "another, so the table does not cross them. Choose a total with keep."
        )
    # In a row of totals, a blank label is a total too.
    none = pl.repeat(False, len(keys), eager=True)
    over = pl.DataFrame({k: totals.get(k, none) | (is_total & keys[k].is_null()) for k in names})
    frame = keys.with_columns(n=counts, row=table.rows, all=0)
    parts, checked = frame.filter(~is_total), set[str]()
    for pattern in over.filter(is_total).unique().sort(pl.all()).iter_rows(named=True):
        summed = [key for key in pattern if pattern[key]]
        if set(summed) & set(unchecked):
            continue
        by = ["all", *(key for key in pattern if not pattern[key])]
        here = over.select(pl.all_horizontal(pl.col(k) == v for k, v in pattern.items()))
        sums = parts.group_by(by).agg(parts=pl.col("n").sum(), gaps=pl.col("n").has_nulls())
        both = frame.filter(here.to_series()).join(sums, on=by).filter(~pl.col("gaps"))
        both = both.drop_nulls("n").with_columns(gap=(pl.col("parts") - pl.col("n")).abs())
        stated, added, gap = (float(both[each].sum()) for each in ("n", "parts", "gap"))
        what = " and ".join(f"'{names[key]}'" for key in summed)
        if gap > tolerance * stated:
            rows = both.filter(pl.col("gap") > tolerance * pl.col("n"))["row"]
            raise InputError(
                f"{table.name}, {row_list(rows)}: the totals over {what} come to {stated:,.0f} "
                f"and their parts to {added:,.0f}, {gap:,.0f} apart cell by cell. If parts "
                "overlap, as two geographies do, choose one set with keep. If the publisher's own "
                "figures differ, raise totals_tolerance."
            )
        if len(both) == len(sums):
            checked |= set(summed)
        if gap > 1e-9 * stated:
            table.note(notes.TOTALS_DIFFER, round(gap), columns=what)
    table.note(notes.TOTALS_SET_ASIDE)
    return is_total, checked

"""Guess which rows of a table of counts hold each person once."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.labels import OLDEST, fold, in_order, span
from fullsample.core.sources import Counts
from fullsample.core.text import first_few
from fullsample.drafting.profile import Profile
from fullsample.drafting.toml import DraftSection, entry
from fullsample.drafting.vocabulary import seems, year_in
from fullsample.readers.columns import read_numbers
from fullsample.readers.meaning import codes
from fullsample.readers.rows import is_time
from fullsample.readers.totals import folded, looks_like_total, subtotal, total_labels

_OPEN_ENDED = ("open-ended age class", "y_open")


class CountsDraft:
    """Writes a table's keys into its section, and narrows the table as they would."""

    def __init__(self, people: Profile, section: DraftSection) -> None:
        assert people.count
        self.people, self.section, self.table = people, section, people.table
        self.count: str = people.count

    def state_count(self) -> None:
        if self.people.is_unpivoted:
            return
        dated = year_in(self.count) and sum(map(bool, map(year_in, self.people.measures))) > 1
        why = "the latest year; take the survey's" if dated else "people in each row, not events"
        self.section.guess("count", self.count, why)
        try:
            read_numbers(self.table, self.count, whole=True)
        except InputError:
            commas = codes(self.table, self.count).str.contains(",").any()
            self.section.guess("decimal", "." if commas else ",", "counts are whole numbers")

    def total(self) -> float:
        """The people in the rows that are kept, and are not marked as totals."""
        counts = self._counts()
        for column in self.people.variables:
            marked = self._keys([column])["0"].is_in(list(self._marked(column)))
            counts = counts if marked.all() else counts * ~marked
        return float(counts.sum())

    def crosses(self, one: str, other: str) -> bool:
        """Whether some row is a total of neither column."""
        marks = [self._keys([c])["0"].is_in(list(self._marked(c))) for c in (one, other)]
        return not (marks[0] | marks[1]).all()

    def choose_rows(self, used: Collection[str]) -> None:
        """Keep one label of each other column that divides the rows, or add its labels up."""
        settled = list(used)
        others = [column for column in self.people.variables if column not in used]
        # Years come first, since the other columns' labels change with them.
        others.sort(key=lambda c: (not self._is_time(c), seems(c, "season")))
        for column in others:
            keys = self._keys([*settled, column])
            if keys.n_unique() == self._keys(settled).n_unique() or len(self._labels(column)) < 2:
                continue
            if not self._choose(column, [c for c in (*used, *others) if c != column], settled):
                settled.append(column)

    def _choose(self, column: str, others: Sequence[str], settled: Sequence[str]) -> bool:
        """Returns whether one label was kept."""
        labels, section = self._labels(column), self.section
        adds_up = seems(column, "season") and seems(self.count, "events")
        if self._is_time(column) and not adds_up:
            kept = max(labels, key=lambda label: (year_in(label) or 0, labels.index(label)))
            why = "the latest; take the survey's"
        elif not adds_up and (whole := self._whole(column, settled)):
            kept, why = whole, "it holds the others; take the one that the survey covers"
        elif seems(column, "country"):
            kept, why = labels[0], f"the first of {len(labels)}; take the survey's"
        elif adds_up or column in map(self.people.first, ("sex", "age", "deprivation")):
            section.add("sum_over", column, "its rows are different people")
            return False
        else:
            section.ask(
                f"'{column}' has {first_few(labels, 4)}. Is it a cell variable, should one value "
                "be kept, or are its rows different people to add up?",
                (entry("keep", column), labels[0]),
                ("sum_over", [column]),
            )
            return False
        section.guess(entry("keep", column), kept, why)
        self.table = self.table.where(codes(self.table, column).eq_missing(kept))
        return True

    def parts(self, column: str, name: str, beside: Collection[str]) -> list[str]:
        """A cell variable's labels, after declaring those that are totals or no age."""
        marked = self._marked(column)
        labels = [label for label in self._labels(column) if fold(label) not in marked]
        others = [each for each in beside if each != column]
        whole = None if marked else self._summed(column, others, subtotals=False)
        if whole and (not (ends := span(whole)) or ends[0] == ends[1]):
            self.section.guess(entry("totals", name), whole, "the others add up to it")
            labels.remove(whole)
        return self._ages(name, labels) if column == self.people.first("age") else labels

    def _ages(self, name: str, labels: Sequence[str]) -> list[str]:
        spans = {x: ends for x in labels if (ends := span(x)) and ends[0] <= OLDEST}
        if len(spans) < len(labels) / 2:
            return list(labels)
        wide = [
            label
            for label, (low, high) in spans.items()
            if any(low <= a and b <= high and (a, b) != (low, high) for a, b in spans.values())
        ]
        ages = [label for label in spans if label not in wide]
        rest = [label for label in labels if label not in ages]
        if last := next((label for label in rest if fold(label) in _OPEN_ENDED), None):
            ages.append(f"{max(spans[label][0] for label in ages) + 1:.0f}+")
            self.section.guess(entry("recode", name), {last: ages[-1]}, "it follows the last age")
            rest.remove(last)
        self.section.guess(entry("drop", name), rest, "subtotals, or not ages")
        return ages

    def _whole(self, column: str, beside: Sequence[str]) -> str | None:
        """The label that is marked as a total, or is the largest where some are sums of others."""
        marked = self._marked(column)
        found = [label for label in self._labels(column) if fold(label) in marked]
        return self._largest(column, found) if found else self._summed(column, beside, True)

    def _summed(self, column: str, beside: Sequence[str], subtotals: bool) -> str | None:
        keys, counts = self._keys([column, *beside]), self._counts()
        if looks_like_total(keys, "0", counts) or (subtotals and subtotal(keys, "0", counts)):
            return self._largest(column, self._labels(column))
        return None

    def _largest(self, column: str, labels: Sequence[str]) -> str:
        frame = pl.DataFrame({"label": codes(self.table, column), "n": self._counts()})
        sums: Mapping[str, float] = dict(frame.group_by("label").sum().rows())
        return max(labels, key=sums.__getitem__)

    def _counts(self) -> pl.Series:
        with suppress(InputError):
            return read_numbers(self.table, self.count, whole=True)[0]
        digits = codes(self.table, self.count).str.replace_all("[.,]", "")
        return digits.cast(pl.Float64, strict=False)

    def _marked(self, column: str) -> set[str]:
        source, keys = Counts(file=self.people.path), folded(self.table, column)
        return total_labels(self.table, source, column, keys, lambda _: set())

    def _is_time(self, column: str) -> bool:
        named = seems(column, "time") or seems(column, "season")
        return not seems(column, "age") and (named or is_time(column, self._labels(column)))

    def _labels(self, column: str) -> list[str]:
        return in_order(codes(self.table, column).drop_nulls())

    def _keys(self, columns: Sequence[str]) -> pl.DataFrame:
        found = [folded(self.table, c).fill_null("").alias(str(i)) for i, c in enumerate(columns)]
        return pl.DataFrame(found or [pl.repeat("", len(self.table.rows), eager=True)])

"""One version's candidate tables as figures for the audit, and the audit's verdicts as rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from fullsample.core.domain import EVERYONE
from fullsample.core.errors import SettingsError
from fullsample.core.settings import nearest
from fullsample.core.sums import Sum
from fullsample.core.view import Row
from fullsample.disclosure.candidates import Candidate
from fullsample.disclosure.figures import Figure
from fullsample.disclosure.participants import RealPeople
from fullsample.disclosure.policy import Policy
from fullsample.disclosure.precision import Precision
from fullsample.disclosure.primary import Support
from fullsample.disclosure.secondary import Rank, Reasons

Place = tuple[str, int]
"""A table's name, and one of its rows."""
_LARGE_GROUP = 1 / 3
"""The adjusted figure for this share of everybody is wanted as much as the plain one."""


def is_national_index(row: Row, total: Sum) -> bool:
    """Whether a row is about everyone, and rests on this sum over one group."""
    return row.get("domain") == EVERYONE.name and bool(total.domain.levels and total.hidden_digits)


class Unit(NamedTuple):
    """What is withheld as one. The imputed scenarios are, since they differ by known shifts."""

    spread: bool
    """Whether it is the standard error and limits alone."""
    about: Hashable
    adjustment: tuple[str | None, str | None] = (None, None)
    finer: float | None = None
    """The step of a figure that says more than the sum's own row does, as a tipping point may."""


class OfferedRows:
    """Rounds each row that declares sums, and links it with the figures that it would publish."""

    def __init__(self, people: RealPeople, found: Mapping[str, Candidate], policy: Policy) -> None:
        self.people, self.policy = people, policy
        self.support: Callable[[Sum], Support] = cache(lambda total: Support.of(people, total))
        self.tables: dict[str, Candidate] = {}
        self.rank: dict[int, Rank] = {}
        self._precision = Precision(people, policy)
        self._figures: dict[tuple[Sum, float, bool], Figure] = {}
        self._of_row: dict[Place, list[Figure]] = {}
        self._units: dict[Unit, int] = {}
        self._withheld_by: dict[Figure, set[int]] = {}
        self._rows: dict[int, list[Place]] = defaultdict(list)
        for name, candidate in found.items():
            self.add(name, candidate)

    def add(self, name: str, candidate: Candidate) -> None:
        """A table that is added later is wanted less."""
        if not candidate.rule.sums:
            return
        self.tables[name], candidate.steps = candidate, []
        spread = bool(candidate.rule.spread)
        for row, sums in enumerate(candidate.sums):
            step = self._precision.of_row(candidate.rows[row], sums[0]) if sums else None
            candidate.steps.append(step)
            own = [figure for total in sums for figure in self._figures_of(total, step, spread)]
            self._of_row[name, row] = own
            index = bool(sums) and is_national_index(candidate.rows[row], sums[0])
            for figure in own:
                rank = self._rank(name, figure.sum, index)
                for unit in self._withheld_by[figure]:
                    self._rows[unit].append((name, row))
                    self.rank[unit] = min(rank, self.rank.get(unit, rank))

    def apply_primary_rules(self, name: str) -> None:
        """The rules for one figure, on the people themselves: so they hold whatever its kind."""
        faults = (
            (row, fault)
            for row, sums in enumerate(self.tables[name].sums)
            for total in sums
            if (fault := self.support(total).fault(self.policy))
        )
        self.tables[name].withhold(faults)

    @property
    def figures(self) -> list[Figure]:
        return list(self._figures.values())

    def figures_outside(self, rows: Container[Place]) -> list[Figure]:
        others = (own for place, own in self._of_row.items() if place not in rows)
        return list(dict.fromkeys(figure for own in others for figure in own))

    def published(self) -> set[Figure]:
        return {
            figure
            for name, candidate in self.tables.items()
            for row in candidate.published()
            for figure in self._of_row[name, row]
            if not (figure.with_spread and row in candidate.without_spread)
        }

    def what_if(self) -> Callable[[Reasons], set[Figure]]:
        """A function that gives the figures that would leave if some units were withheld too."""
        figures = {figure: n for n, figure in enumerate(self.figures)}
        switches: dict[Hashable, int] = {}

        def switch(name: str, row: int, spread: bool) -> int:
            """Withholding turns one off: for rows that go together, or for one row's spread."""
            candidate = self.tables[name]
            together = tuple(candidate.rows[row][column] for column in candidate.rule.together)
            key = name, spread, row if spread else together or row
            return switches.setdefault(key, len(switches))

        needs = [
            (figures[figure], switch(name, row, False), switch(name, row, figure.with_spread))
            for name, candidate in self.tables.items()
            for row in candidate.published()
            for figure in self._of_row[name, row]
            if not (figure.with_spread and row in candidate.without_spread)
        ]
        figure_of, first, second = np.array(needs, np.intp).reshape(-1, 3).T
        pairs = [
            (switch(*place, unit.spread), number)
            for unit, number in self._units.items()
            for place in self._rows[number]
        ]
        turned, by = np.array(pairs, np.intp).reshape(-1, 2).T
        every = np.array(self.figures, object)

        def published(reasons: Reasons) -> set[Figure]:
            gone, on = np.zeros(len(self._units), bool), np.ones(len(switches), bool)
            gone[list(reasons)] = True
            on[turned[gone[by]]] = False
            return set(every[figure_of[on[first] & on[second]]].tolist())

        return published

    def as_public(self) -> list[Figure]:
        """The published figures, for an audit that can no longer withhold them."""
        shown = self.published()
        return [replace(figure, unit=None) for figure in self.figures if figure in shown]

    def withhold(self, reasons: Reasons) -> None:
        rows: dict[str, list[tuple[int, str]]] = {}
        units = list(self._units)
        for unit, reason in reasons.items():
            for name, row in self._rows[unit]:
                said = f"with other figures it would give {reason}"
                if units[unit].spread:
                    self.tables[name].without_spread.setdefault(row, said)
                else:
                    rows.setdefault(name, []).append((row, said))
        for name, withheld in rows.items():
            self.tables[name].withhold(withheld)

    def _figures_of(self, total: Sum, row_step: float | None, has_spread: bool) -> Iterator[Figure]:
        step, is_share = self._precision.of_sum(total, row_step), self.support(total).is_share
        step /= 10**total.hidden_digits
        plain = total
        if total.scale != "answer" or total.hidden_digits or not total.with_spread:
            plain = replace(total, scale="answer", with_spread=True, hidden_digits=0)
        for spread in (
            (False, True) if has_spread and total.with_spread and not is_share else (False,)
        ):
            if not (figure := self._figures.get(key := (plain, step, spread))):
                figure = self._figures[key] = self._figure(*key)
            yield figure

    def _figure(self, total: Sum, step: float, spread: bool) -> Figure:
        """A plain figure is never lost for the sake of an adjusted one, nor any for a finer look
        at it. A group's adjusted figures go when its plain one does."""
        about = (
            *(total.variable, total.counted, frozenset(total.domain.levels), total.selection),
            *(total.standardised_over, total.times, total.consenters_only),
            self.people.weight_column(total.variable, total.weighting),
        )
        units = [Unit(spread, about, (total.weighting.adjusted_to, total.weighting.model))]
        if total.domain.levels or total.selection:
            units.append(Unit(spread, about))
        if step < self._precision.of_mean(total):
            units.insert(0, units[0]._replace(finer=step))
        numbers = [self._units.setdefault(unit, len(self._units)) for unit in units]
        figure = Figure(self.people, total, step, numbers[0], spread)
        self._withheld_by[figure] = set(numbers)
        return figure

    def _rank(self, name: str, total: Sum, national_index: bool) -> Rank:
        """Each method's national figures; what the policy ranks; national indices; earlier tables;
        then plain before
        adjusted, broad before narrow, crude before standardised and large before small. A figure
        from plain raking is only a cross-check, and comes after those from a model."""
        groups = len(total.domain.levels) + bool(total.selection)
        adjusted = bool(total.weighting.adjusted_to)
        cross_check = total.weighting.cross_check
        national = self.tables[name].rule.main and not (
            groups or total.standardised_over or cross_check
        )
        named = {name, total.variable, frozenset(total.domain.labels)}
        ranked = (n for n, each in enumerate(self.policy.ranked) if each & named)
        support = self.support(total)
        kind = (
            not national,
            next(ranked, len(self.policy.priority)),
            not (national or national_index) or cross_check,
            list(self.tables).index(name),
            cross_check,
            adjusted and support.base < _LARGE_GROUP * len(self.people),
        )
        standardised = bool(total.standardised_over)
        return kind, (groups + standardised, standardised, -support.fewest, adjusted)

    def refuse_unknown_priorities(self) -> None:
        sums = {figure.sum for figure in self.figures}
        groupings = {",".join(each.domain.labels): frozenset(each.domain.labels) for each in sums}
        names = {*self.tables, *(each.variable for each in sums)}
        for given, meanings in zip(self.policy.priority, self.policy.ranked, strict=True):
            if not meanings & {*names, *groupings.values()}:
                hint = nearest(given, sorted({*names, *filter(None, groupings)}))
                raise SettingsError(
                    f"The policy's priority names '{given}', which is not here. {hint}"
                )

"""One version's candidate tables as figures for the audit, and the audit's verdicts as rows."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from functools import cache

from fullsample.core.errors import SettingsError
from fullsample.core.settings import nearest
from fullsample.core.sums import Sum
from fullsample.disclosure.candidates import Candidate
from fullsample.disclosure.figures import Figure
from fullsample.disclosure.participants import RealPeople
from fullsample.disclosure.policy import Policy
from fullsample.disclosure.precision import Precision
from fullsample.disclosure.primary import Support
from fullsample.disclosure.secondary import Rank, Reasons

Place = tuple[str, int]
"""A table's name, and one of its rows."""


class OfferedRows:
    """Rounds each row that declares sums, and links it with the figures that it would publish."""

    def __init__(self, people: RealPeople, found: Mapping[str, Candidate], policy: Policy) -> None:
        self.people, self.policy = people, policy
        self.support: Callable[[Sum], Support] = cache(lambda total: Support.of(people, total))
        self.tables: dict[str, Candidate] = {}
        self.rank: dict[Hashable, Rank] = {}
        self._precision = Precision(people, policy)
        self._figures: dict[tuple[Sum, float, bool], Figure] = {}
        self._of_row: dict[Place, list[Figure]] = {}
        self._rows: dict[Hashable, list[Place]] = {}
        for name, candidate in found.items():
            self.add(name, candidate)

    def add(self, name: str, candidate: Candidate) -> None:
        """A table that is added later is wanted less."""
        if not candidate.rule.sums:
            return
        self.tables[name], candidate.steps = candidate, []
        for row, sums in enumerate(candidate.sums):
            step = self._precision.of_row(candidate.rows[row], sums[0]) if sums else None
            candidate.steps.append(step)
            own = self._of_row[name, row] = []
            for total in sums:
                own += self._figures_of(total, step, bool(candidate.rule.spread))
            for figure in own:
                self._rows.setdefault(figure.unit, []).append((name, row))
                rank = self._rank(name, figure.sum)
                self.rank[figure.unit] = min(rank, self.rank.get(figure.unit, rank))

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

    def published(self) -> set[Figure]:
        return {
            figure
            for name, candidate in self.tables.items()
            for row in candidate.published()
            for figure in self._of_row[name, row]
            if not (figure.with_spread and row in candidate.without_spread)
        }

    def published_without(self, reasons: Reasons) -> set[Figure]:
        """The figures that would leave if these units were withheld too."""
        before = [(c, list(c.verdicts), dict(c.without_spread)) for c in self.tables.values()]
        self.withhold(reasons)
        shown = self.published()
        for candidate, verdicts, without_spread in before:
            candidate.verdicts, candidate.without_spread = verdicts, without_spread
        return shown

    def as_public(self) -> list[Figure]:
        """The published figures, for an audit that can no longer withhold them."""
        shown = self.published()
        return [replace(figure, unit=None) for figure in self.figures if figure in shown]

    def withhold(self, reasons: Reasons) -> None:
        rows: dict[str, list[tuple[int, str]]] = {}
        for unit, reason in reasons.items():
            for name, row in self._rows[unit]:
                said = f"with other figures it would give {reason}"
                if isinstance(unit, tuple) and unit[0] == "spread":
                    self.tables[name].without_spread.setdefault(row, said)
                else:
                    rows.setdefault(name, []).append((row, said))
        for name, withheld in rows.items():
            self.tables[name].withhold(withheld)

    def _figures_of(self, total: Sum, row_step: float | None, has_spread: bool) -> Iterator[Figure]:
        step, is_share = self._precision.of_sum(total, row_step), self.support(total).is_share
        step /= 10**total.hidden_digits
        plain = replace(total, scale="answer", with_spread=True, hidden_digits=0)
        for spread in (
            (False, True) if has_spread and total.with_spread and not is_share else (False,)
        ):
            if (key := (plain, step, spread)) not in self._figures:
                unit = "spread" if spread else "sum", *self._unit(plain)
                self._figures[key] = Figure(self.people, plain, step, unit, spread)
            yield self._figures[key]

    def _unit(self, total: Sum) -> tuple[Hashable, ...]:
        """A group's figure is withheld in every scenario alike. One for everybody is not, so that
        the plain national figure is never lost for the sake of an adjusted one."""
        everybody = not (total.domain.levels or total.selection)
        return (
            *(total.variable, total.counted, frozenset(total.domain.levels), total.selection),
            *(total.standardised_over, total.times, total.consenters_only),
            self.people.weight_column(total.variable, total.weighting),
            (total.weighting.adjusted_to, total.weighting.model) if everybody else None,
        )

    def _rank(self, name: str, total: Sum) -> Rank:
        """Each method's national figures; what the policy ranks; earlier tables; then crude before
        standardised, broad before narrow, plain before adjusted and large before small. A national
        figure from plain raking is only a cross-check, and comes after the groups."""
        groups = len(total.domain.levels) + bool(total.selection)
        cross_check = not groups and bool(total.weighting.adjusted_to) and not total.weighting.model
        national = self.tables[name].rule.main and not (
            groups or total.standardised_over or cross_check
        )
        named = {name, total.variable, frozenset(total.domain.labels)}
        ranked = (n for n, each in enumerate(self.policy.ranked) if each & named)
        return (
            not national,
            next(ranked, len(self.policy.priority)),
            list(self.tables).index(name),
            bool(total.standardised_over),
            cross_check,
            groups,
            bool(total.weighting.adjusted_to),
            -self.support(total).fewest,
        )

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

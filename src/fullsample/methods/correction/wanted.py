"""The figures that a section asks for: its breakdowns, comparisons and gradients."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from fullsample.core.domain import Domain
from fullsample.core.errors import SettingsError
from fullsample.core.labels import find
from fullsample.methods.correction.data import CorrectedVariable, InvitedSample
from fullsample.methods.correction.domains import Breakdown, DomainMaker, FigureLayout, Parts
from fullsample.methods.correction.estimands import Condition, Estimand, estimands_of
from fullsample.methods.correction.settings import Comparison, Correct, Inequality
from fullsample.methods.correction.standard import StandardPopulation
from fullsample.readers.answers import known_label
from fullsample.stats.factors import MISSING, MOST_LEVELS
from fullsample.stats.groupings import Grouping, distinct_groupings, refuse_too_many
from fullsample.stats.types import Ints

_FIGURES_AT_ONCE = 150
"""Of gradients, whose covariances are needed."""


class WantedComparison(NamedTuple):
    layout: FigureLayout
    """The groups, and last their reference."""
    over: str | None
    within: Domain
    """With `over`: the domain whose groups are compared."""


class WantedGradients(NamedTuple):
    layout: FigureLayout
    domains: list[Domain]
    figures: list[Ints]
    """For each domain, its groups in order from the least disadvantaged."""


@dataclass(frozen=True, repr=False)
class WantedFigures:
    """Each of a variable's estimands is wanted in all of these."""

    variable: CorrectedVariable
    estimands: list[Estimand]
    layouts: list[FigureLayout]
    comparisons: list[WantedComparison]
    gradients: list[WantedGradients]

    @classmethod
    def of(cls, sample: InvitedSample, variable: CorrectedVariable, maker: DomainMaker) -> Self:
        own, ask = variable.settings, _Request(sample, variable, maker)
        others = tuple((n, v.levels) for n, v in sample.reported.items() if v is not variable)
        alike = tuple(ask.by), own.standardise, repr(own.standard), variable.condition, others
        if alike not in maker.layouts:
            maker.layouts[alike] = ask.layouts()
        with _naming(variable, "compare"):
            comparisons = [found for each in own.compare for found in ask.comparisons(each)]
        with _naming(variable, "inequality"):
            gradients = [found for each in own.inequalities for found in ask.gradients(each)]
        estimands = estimands_of(sample, variable)
        return cls(variable, estimands, maker.layouts[alike], comparisons, gradients)

    def without_value(self, sample: InvitedSample) -> list[str]:
        """The columns of `by` that leave over a hundredth of those who answered in no group."""
        answered, found = sample.listed & self.variable.answered, {}
        for parts in (layout.parts for layout in self.layouts):
            for column, factor in parts.own.items():
                found[column] = factor.codes[sample.parts[parts.split_by][answered]] == MISSING
        return [column for column, blank in found.items() if blank.mean() > 0.01]


@contextmanager
def _naming(variable: CorrectedVariable, key: str) -> Iterator[None]:
    """One entry of [defaults] serves many sections, so a refusal says which it does not suit."""
    try:
        yield
    except SettingsError as error:
        raise SettingsError(*(f"'{variable.name}', {key}: {x}" for x in error.args)) from None


def split_columns(section: Correct, group: Sequence[Correct]) -> Iterator[set[str]]:
    """Each set of columns that its domains name together, but for those imputed with it."""
    imputed = {each.variable for each in group}
    yield from (set(columns) - imputed for columns in section.by)
    yield from (each.columns for each in section.compare)
    for each, columns in product(section.inequalities, [(), *section.by]):
        if each.over in columns or not columns:
            yield {each.over, *columns} - imputed


class _Request:
    def __init__(
        self, sample: InvitedSample, variable: CorrectedVariable, maker: DomainMaker
    ) -> None:
        self._sample, self._variable, self._maker = sample, variable, maker
        settings, cells = variable.settings, sample.grid.factors
        self._imputed = {n: v.levels for n, v in sample.reported.items() if n not in cells}
        self._standard = maker.standard(settings)
        # A list of breakdowns that serves many variables may name this one.
        own = settings.variable if settings.variable not in cells else None
        self.by = distinct_groupings(columns for columns in settings.by if own not in columns)

    def _standards(self, columns: Sequence[str] | set[str]) -> list[StandardPopulation | None]:
        """None for the plain figures, and the standard unless the columns fix its bands."""
        known = self._maker.sources(c for c in columns if c not in self._imputed)
        wanted = self._standard and self._variable.settings.standardise not in known
        return [None, self._standard] if wanted else [None]

    def layouts(self) -> list[FigureLayout]:
        """Everyone, then each of `by`, once for every level of its imputed variables."""
        maker, domains, place = self._maker, 0, 0
        found: dict[tuple[tuple[str, ...], Condition, bool], list[Breakdown]] = {}
        for columns in self.by:
            imputed = {c: self._imputed[c] for c in columns if c in self._imputed}
            known = [c for c in columns if c not in imputed]
            parts = self._parts(known)
            groups = parts.grouping(known)
            for levels in product(*(range(len(labels)) for labels in imputed.values())):
                condition = tuple(zip(imputed, levels, strict=True))
                labels = {c: imputed[c][level] for c, level in condition}
                each = (domain.labels | labels for domain in groups.domains)
                named = Grouping(
                    [Domain.of({c: x[c] for c in columns}) for x in each], groups.index
                )
                condition = tuple(dict.fromkeys((*self._variable.condition, *condition)))
                alike = found.setdefault((parts.split_by, condition, maker.needs_link(known)), [])
                alike += [
                    Breakdown(named, standard, place) for standard in self._standards(columns)
                ]
                refuse_too_many(domains := domains + len(named), self._variable.name)
                place += 1
        return [maker.layout(maker.parts(key[0]), each, key[1]) for key, each in found.items()]

    def comparisons(self, asked: Comparison) -> Iterator[WantedComparison]:
        maker, parts = self._maker, self._parts(asked.columns)
        where, reference = maker.domain(asked.where), maker.domain(asked.reference)
        if asked.over:
            if not self._has_groups(asked.over):
                return
            reference = Domain.of(where.labels | reference.labels)
        sides = (
            parts.grouping([asked.over] if asked.over else [], where),
            parts.grouping([], reference),
        )
        for groups, domain in zip(sides, (where, reference), strict=True):
            if not len(groups):
                raise SettingsError(f"Nobody is in {domain.name}.")
        for standard in self._standards(asked.columns):
            breakdowns = [Breakdown(groups, standard) for groups in sides]
            layout = maker.layout(parts, breakdowns, self._variable.condition)
            yield WantedComparison(layout, asked.over, where)

    def gradients(self, asked: Inequality) -> Iterator[WantedGradients]:
        """For everyone; in each breakdown that `by` crosses with `over`; and, if that is a cell
        variable, in each other breakdown of whole cells."""
        maker, over = self._maker, asked.over
        if not self._has_groups(over):
            return
        rank = {label: place for place, label in enumerate(self._least_disadvantaged_first(asked))}
        plain = [columns for columns in self.by if self._imputed.keys().isdisjoint(columns)]
        wanted = [c for c in plain if over in c or not maker.split_by([over, *c])]
        standard = self._standards([over])[-1]
        for columns in distinct_groupings([c for c in each if c != over] for each in wanted):
            if maker.sources([over]) & maker.sources(columns):
                continue
            if standard and self._standards(columns)[-1] is None:
                continue
            parts = self._parts([*columns, over])
            groups, members = parts.grouping([*columns, over]), dict[Domain, list[int]]()
            for place, domain in enumerate(groups.domains):
                if domain.labels[over] in rank:
                    members.setdefault(Domain(domain.levels[:-1]), []).append(place)
            for places in members.values():
                places.sort(key=lambda place: rank[groups.domains[place].labels[over]])
            domains, step = list(members), max(_FIGURES_AT_ONCE // len(rank), 1)
            for some in (domains[at : at + step] for at in range(0, len(domains), step)):
                kept = [place for domain in some for place in members[domain]]
                index = np.full(len(groups) + 1, MISSING)
                index[kept] = np.arange(len(kept))
                own = Grouping([groups.domains[place] for place in kept], index[groups.index])
                layout = maker.layout(parts, [Breakdown(own, standard)], self._variable.condition)
                yield WantedGradients(layout, some, [index[members[domain]] for domain in some])

    def _parts(self, columns: Sequence[str] | set[str]) -> Parts:
        parts = self._maker.parts(columns)
        if parts.split_by and self._variable.settings.method == "paper":
            raise SettingsError(
                f"'{self._variable.name}': '{parts.split_by[0]}' is not in [cells], so its groups "
                'need method = "recommended".'
            )
        return parts

    def _has_groups(self, over: str) -> bool:
        """Not so where `among` leaves one level, as of sex in a question for women."""
        if (levels := len(self._maker.levels(over))) > MOST_LEVELS:
            raise SettingsError(f"'{over}' has more than {MOST_LEVELS} levels. Group them.")
        return levels != 1

    def _least_disadvantaged_first(self, asked: Inequality) -> list[str]:
        """By `order`, or the labels' own numbers, or the survey file's order of its codes."""
        over, levels = asked.over, self._maker.levels(asked.over)
        if asked.order:
            order = [known_label(over, label, levels) for label in asked.order]
        elif not (order := _by_number(levels)):
            listed = (find(label, levels) for label in self._maker.glossary.listed(over))
            order = [label for label in dict.fromkeys(listed) if label]
            order = list(levels) if len(levels) == 2 else order * (len(order) == len(levels))
        worst = asked.most_disadvantaged
        worst = order[0] if worst is None and asked.order else known_label(over, str(worst), levels)
        if len(order) < 2 or worst not in (order[0], order[-1]):
            raise SettingsError(
                f"The order of '{over}' is not plain, with "
                "most_disadvantaged at one end. List two or more levels, from the most "
                'disadvantaged to the least: order = ["low", "middle", "high"].'
            )
        return order[::-1] if worst == order[0] else order


def _by_number(levels: Sequence[str]) -> list[str]:
    """In order, if they begin alike and then have a number, as "Q1" and "Q2 (poor)" do."""
    found = [
        re.match(r"(\D*?)(-?\d+(?:\.\d+)?)", re.sub(r"(?<=\d),(?=\d{3})", "", x)) for x in levels
    ]
    numbers = {float(match[2]): label for match, label in zip(found, levels, strict=True) if match}
    if len(numbers) < len(levels) or len({match[1] for match in found if match}) > 1:
        return []
    return [numbers[number] for number in sorted(numbers)]

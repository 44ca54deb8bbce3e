"""The audits of one release: which figures each sees, and what it must not be able to work out.

| Audit | Sees | Refuses a combination that |
|---|---|---|
| Few people | A variable's figures | rests on fewer people than the threshold |
| Small counts | Its shares, or those of related variables | gives a count under the threshold |
| Dominance | Its sums of amounts, or two related variables' differences | is mostly two people's |
| Spread | Its standard errors | has a sum of squares that is mostly two people's |
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fullsample.disclosure.figures import EarlierPeople, Everybody, Figure, Vector, same_answers
from fullsample.disclosure.isolation import IsolationSearch
from fullsample.disclosure.participants import RealPeople
from fullsample.disclosure.policy import Policy
from fullsample.disclosure.posterior import Culprits, stacked
from fullsample.disclosure.related import related_amounts, related_traits
from fullsample.disclosure.small_counts import CountSearch, ThinCells
from fullsample.disclosure.targets import sets_of_people, shared_groups
from fullsample.stats.factors import MISSING
from fullsample.stats.types import Floats, Ints

_SHARE_RANGE, _AMOUNT_RANGE = 3.0, 1.5
"""A few people's sum must keep an error of a third of these: one person, or half a standard
deviation of the answers."""
_LARGEST_RANGE = 0.25
"""A dominant answer must keep an error of a third of the root of this: a sixth of itself."""
_SPREAD_STEP = 0.02
"""The relative precision of a sum of squares, given a standard error to two digits."""


@dataclass(frozen=True, repr=False)
class Entry:
    """One way in which a line gets published."""

    line: int
    noise: float
    figures: tuple[Figure, ...]
    """It is published if all of these are."""


@dataclass(frozen=True, repr=False)
class Audit:
    reason: str
    """What withholding a figure for it prevents, in words for the checker."""
    entries: list[Entry]
    search: Callable[[Ints, Floats], Iterator[list[Culprits]]]
    """Given the published lines and their noise, the places of those behind each disclosure. They
    come some at a time, since to prevent the first may prevent the rest."""


class _Lines:
    """Numbers the distinct vectors, so that a figure published twice is one equation."""

    def __init__(self, people: int, offered: Set[Figure]) -> None:
        self._offered = offered
        self.people, self.vectors = people, list[Vector]()
        self.entries: list[Entry] = []
        self.tags: list[int] = []
        self._numbers: dict[Hashable, int] = {}

    def add(self, vector: Vector, noise: float, *figures: Figure, tag: int = 0) -> None:
        if not len(vector[0]) or not all(f.unit is None or f in self._offered for f in figures):
            return
        key = tag, vector[0].tobytes(), vector[1].astype(np.float32).tobytes()
        if (line := self._numbers.setdefault(key, len(self.vectors))) == len(self.vectors):
            self.vectors.append(vector)
            self.tags.append(tag)
        self.entries.append(Entry(line, noise, figures))

    def isolation(self, reason: str, variance: Floats, few: int, limit: float) -> Iterator[Audit]:
        figures = (figure for entry in self.entries for figure in entry.figures)
        if variance.any() and not self._offered.isdisjoint(figures):
            matrix = stacked(self.vectors, self.people)
            yield Audit(reason, self.entries, IsolationSearch(matrix, variance, few, limit))


class Audits:
    """Makes the audits for the present figures, withheld or not, and the public ones."""

    def __init__(
        self,
        present: RealPeople,
        earlier: Sequence[EarlierPeople],
        figures: Sequence[Figure],
        offered: Set[Figure],
        policy: Policy,
    ) -> None:
        """Figures that are neither `offered` nor public only say which groups to look at."""
        self._offered = offered
        self.present, self.earlier, self.policy = present, earlier, policy
        own = list(dict.fromkeys(f.sum.variable for f in figures if f.people is present))
        self._by_variable: dict[str, list[Figure]] = {variable: [] for variable in own}
        places = {each.people: each.place for each in earlier}
        names: dict[tuple[RealPeople, str], str | None] = {(present, v): v for v in own}
        for figure in figures:
            if (key := (figure.people, figure.sum.variable)) not in names:
                names[key] = self._present_name(*key, places[figure.people], own)
            if variable := names[key]:
                self._by_variable[variable].append(figure)

    @property
    def variables(self) -> list[str]:
        """Those with a figure on offer."""
        offered = {figure.sum.variable for figure in self._offered}
        return [variable for variable in self._by_variable if variable in offered]

    def about(self, wanted: Collection[str]) -> Iterator[Audit]:
        """Those that see a figure of any of these variables."""
        shares, amounts = self._sums
        for variable in (each for each in self._by_variable if each in wanted):
            figures = self._by_variable[variable]
            sums = [each for each in figures if not each.with_spread]
            everybody = self._everybody([variable])
            yield from self._few_people(everybody, sums)
            yield from self._small_counts(everybody, shares[variable])
            if amounts[variable]:
                values = self._values(everybody, amounts[variable])
                yield from self._amounts(everybody, values, [(f,) for f in amounts[variable]])
                yield from self._spread(everybody, values, [f for f in figures if f.with_spread])
        for variables, figures in self._related[0] if wanted else ():
            if any(variable in wanted for variable in variables):
                yield from self._small_counts(
                    self._everybody(variables), figures, shared_groups(figures)
                )
        for first, second in self._related[1] if wanted else ():
            if first not in wanted and second not in wanted:
                continue
            everybody = self._everybody([first, second])
            one, other = (self._values(everybody, amounts[name]) for name in (first, second))
            # Where they are equal, so is a sum over those who are in one's figure alone.
            yield from self._few_people(everybody, [*amounts[first], *amounts[second]])
            pairs = _alike(amounts[first], amounts[second])
            yield from self._amounts(everybody, one - other, pairs)

    @cached_property
    def _sums(self) -> tuple[dict[str, list[Figure]], dict[str, list[Figure]]]:
        """By variable: its shares, and its sums of amounts."""
        shares, amounts = dict[str, list[Figure]](), dict[str, list[Figure]]()
        for variable, figures in self._by_variable.items():
            sums = [each for each in figures if not each.with_spread]
            shares[variable] = [each for each in sums if each.counted is not None]
            amounts[variable] = [each for each in sums if each.counted is None]
        return shares, amounts

    @cached_property
    def _related(self) -> tuple[list[tuple[list[str], list[Figure]]], list[tuple[str, str]]]:
        shares, amounts = self._sums
        pairs = related_amounts(self.present, [each for each in amounts if amounts[each]])
        return list(related_traits(self.present, shares)), list(pairs)

    def _present_name(
        self, people: RealPeople, variable: str, place: Ints, own: Sequence[str]
    ) -> str | None:
        """A variable may have been renamed, so it is known by its answers too."""
        if variable in own:
            return variable
        paired = (place != MISSING) & people.answered(variable)
        commonest = people.rows[variable].filter(paired).value_counts(name="[n]")["[n]"].max()
        for name in own if commonest else ():
            differing = (paired & ~same_answers(people, variable, self.present, name, place)).sum()
            if differing < 0.1 * (paired.sum() - commonest):
                return name
        return None

    def _everybody(self, variables: Sequence[str]) -> Everybody:
        names: dict[RealPeople, dict[tuple[str, str], None]] = {}
        for variable in variables:
            for figure in self._by_variable[variable]:
                names.setdefault(figure.people, {})[figure.sum.variable, variable] = None
        return Everybody(self.present, self.earlier, {k: list(v) for k, v in names.items()})

    @staticmethod
    def _values(everybody: Everybody, figures: Sequence[Figure]) -> Floats:
        numbers = {each.people: each.people.numbers(each.sum.variable) for each in figures}
        return np.nan_to_num(everybody.gathered(numbers))

    def _few_people(self, everybody: Everybody, figures: Sequence[Figure]) -> Iterator[Audit]:
        lines, ranges = _Lines(everybody.size, self._offered), dict[tuple[RealPeople, str], float]()
        for figure in figures:
            people, variable, scale = figure.people, figure.sum.variable, _SHARE_RANGE
            if figure.counted is None and (scale := ranges.get((people, variable), 0)) == 0:
                spread = np.nanstd(people.numbers(variable)[people.answered(variable)])
                scale = ranges[people, variable] = _AMOUNT_RANGE * float(spread) or 1.0
            lines.add(everybody.vector(figure), figure.noise / scale, figure)
        few, reason = self.policy.threshold - 1, "a sum over too few people"
        return lines.isolation(reason, np.ones(everybody.size), few, (few + 0.01) / (few + 1))

    def _amounts(
        self, everybody: Everybody, values: Floats, figures: Sequence[tuple[Figure, ...]]
    ) -> Iterator[Audit]:
        """A sum of amounts rests on those who are not at zero, and most of all on the largest."""
        lines, size = _Lines(everybody.size, self._offered), np.abs(values)
        for each in figures:
            lines.add(
                everybody.vector(each[0]), float(np.hypot.reduce([f.noise for f in each])), *each
            )
        on_offer = not self._offered.isdisjoint(f for each in figures for f in each)
        if not (on_offer and lines.vectors and size.any()):
            return
        weight = self._weight(everybody, [each[0] for each in figures])
        variance = size / weight * _LARGEST_RANGE * (size * weight).max()
        yield from lines.isolation(
            "a total that two people dominate", variance, 2, self.policy.dominance
        )
        if all(size[members].all() for members, _ in lines.vectors):
            return  # Nobody is at zero.
        typical = float(size[size > 0].mean())
        entries = [Entry(e.line, e.noise / typical, e.figures) for e in lines.entries]
        in_class = np.column_stack([size > 0, size == 0]) * 1.0
        traits = np.tile([1.0, 0.0], (len(lines.vectors), 1))
        plain = [each[0] for each in figures]
        yield from self._counts(everybody, plain, lines, entries, in_class, traits, np.eye(2)[:1])

    def _spread(
        self, everybody: Everybody, values: Floats, figures: Sequence[Figure]
    ) -> Iterator[Audit]:
        """A squared standard error is nearly sum (w (y - mean))^2, a sum like any other."""
        figures = [each for each in figures if each.counted is None]
        if self._offered.isdisjoint(figures):
            return
        lines, answered = _Lines(everybody.size, self._offered), np.zeros(everybody.size, bool)
        vectors = [everybody.vector(figure) for figure in figures]
        for members, _ in vectors:
            answered[members] = True
        if not answered.any():
            return
        squares = (values - np.median(values[answered])) ** 2 * answered
        for figure, (members, weight) in zip(figures, vectors, strict=True):
            noise = weight**2 @ squares[members] * _SPREAD_STEP / np.sqrt(12)
            lines.add((members, weight**2), float(noise), figure)
        scale = self._weight(everybody, figures) ** 2
        variance = squares / scale * _LARGEST_RANGE * (squares * scale).max()
        reason = "a standard error that two people dominate"
        yield from lines.isolation(reason, variance, 2, self.policy.dominance)

    def _small_counts(
        self, everybody: Everybody, figures: Sequence[Figure], aimed: Sequence[Figure] = ()
    ) -> Iterator[Audit]:
        """In the groups of the `aimed` figures, or else of them all."""
        if self._offered.isdisjoint(figures):
            return
        keys = dict.fromkeys((f.sum.variable, f.sum.counted) for f in figures)
        versions = dict.fromkeys(each.people for each in figures)
        masks = [everybody.gathered(_trait(versions, *key), np.nan) for key in keys]
        in_class, by_trait = _classes(np.column_stack(masks))
        distinct, tag = np.unique(by_trait, axis=0, return_inverse=True)
        lines, tags = (
            _Lines(everybody.size, self._offered),
            dict(zip(keys, tag.tolist(), strict=True)),
        )
        for each in figures:
            own = tags[each.sum.variable, each.sum.counted]
            lines.add(everybody.vector(each), each.noise, each, tag=own)
        wanted = np.unique(np.vstack([np.eye(in_class.shape[1]), distinct, 1 - distinct]), axis=0)
        wanted = wanted[wanted.any(axis=1) & ~wanted.all(axis=1)]
        if len(wanted) and lines.vectors:
            traits = distinct[lines.tags]
            yield from self._counts(
                everybody, aimed or figures, lines, lines.entries, in_class, traits, wanted
            )

    def _counts(
        self,
        everybody: Everybody,
        figures: Sequence[Figure],
        lines: _Lines,
        entries: list[Entry],
        in_class: Floats,
        traits: Floats,
        wanted: Floats,
    ) -> Iterator[Audit]:
        sets, partition = sets_of_people(everybody, figures, with_parts=self.policy.parts_of_groups)
        threshold = self.policy.threshold
        # A few people's amounts, of which none is zero, are the first audit's concern.
        of_shares = figures[0].counted is not None
        thin = ThinCells.of(sets, partition, in_class, wanted, threshold, whole_sets=of_shares)
        if not len(thin.count):
            return
        matrix, shares = stacked(lines.vectors, everybody.size), in_class.mean(axis=0)
        weightings: dict[bytes, Floats] = {}
        for people, variable, weighting in {
            (f.people, f.sum.variable, f.sum.weighting): 0 for f in figures
        }:
            whole = people.weights(variable, replace(weighting, own_share=1))
            weight = everybody.gathered({people: whole}, 1.0)
            weightings.setdefault(weight.astype(np.float32).tobytes(), weight)
        search = CountSearch(thin, matrix, traits, shares, threshold, list(weightings.values()))
        yield Audit("a count under the threshold", entries, search)

    @staticmethod
    def _weight(everybody: Everybody, figures: Sequence[Figure]) -> Floats:
        """The weights by which a contribution is measured: those of each version's first figure."""
        first = {each.people: each.sum for each in reversed(figures)}
        weights = {p: p.weights(each.variable, each.weighting) for p, each in first.items()}
        return np.maximum(everybody.gathered(weights, 1.0), 1e-6)


def _trait(
    versions: Mapping[RealPeople, None], variable: str, counted: object
) -> dict[RealPeople, Floats]:
    """In each version that has the variable: 1 or 0, or NaN for no answer."""
    found = {}
    for people in (each for each in versions if variable in each.rows.columns):
        if (mask := people.counted(variable, counted)) is not None:  # type: ignore[arg-type]
            found[people] = np.where(people.answered(variable), mask, np.nan)
    return found


def _classes(traits: Floats) -> tuple[Floats, Floats]:
    """From people by traits: people by classes, and traits by classes.

    The classes are the patterns that occur. Somebody who lacks an answer is put in the commonest
    class that fits the rest.
    """
    known = ~np.isnan(traits)
    complete = np.nan_to_num(traits[known.all(axis=1)] if known.all(axis=1).any() else traits)
    packed = np.packbits(complete.astype(bool), axis=1)
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}")[:, 0]
    _, first, people = np.unique(keys, return_index=True, return_counts=True)
    patterns = complete[first].astype(bool)
    patterns = patterns[np.argsort(-people, kind="stable")] * 1.0
    yes = np.nan_to_num(traits)
    misfit = yes @ (1 - patterns).T + (known - yes) @ patterns.T
    return np.eye(len(patterns))[misfit.argmin(axis=1)], patterns.T


def _alike(first: Sequence[Figure], second: Sequence[Figure]) -> list[tuple[Figure, ...]]:
    """The pairs of figures, one of each variable, over the same group with the same weights."""

    def key(figure: Figure) -> Hashable:
        total = figure.sum
        return (
            figure.people,
            frozenset(total.domain.levels),
            total.weighting.model,
            total.weighting.adjusted_to,
            total.standardised_over,
            total.times,
        )

    theirs: dict[Hashable, list[Figure]] = {}
    for figure in second:
        theirs.setdefault(key(figure), []).append(figure)
    return [(own, other) for own in first for other in theirs.get(key(own), ())]

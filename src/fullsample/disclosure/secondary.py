"""Secondary suppression: withhold figures until no audit finds a disclosure.

Everything that passed the primary rules is offered at once. For each disclosure, the least wanted
of the figures that it is worked out from is withheld, and the audits run again. A later choice can
make an earlier one needless, so withheld figures are offered once more, as far as time allows:
first those whose disclosure was worked out from another figure that has gone too.
"""

from collections.abc import Callable, Iterator, Mapping, Set
from functools import cache

import numpy as np

from fullsample.disclosure.audits import Audit, Audits, Entry
from fullsample.disclosure.figures import Figure

Rank = tuple[tuple[float, ...], tuple[float, ...]]
"""The lower, the more a unit is wanted. Of units alike in the first part, one that weighs much in a
disclosure goes before one that weighs little, since that alone might not prevent it."""
Reasons = Mapping[int, str]
"""The units to withhold, and what that prevents."""
_MOST_WORK, _LARGE_AUDIT = 20_000, 200
"""The entries to search again for the sake of offering figures once more; and the size past which
an audit's cost grows with the square of its entries."""


def withhold_until_safe(
    audits: Audits, published: Callable[[Reasons], Set[Figure]], rank: Mapping[int, Rank]
) -> Reasons:
    """`published` gives the figures that leave when some units are withheld."""
    gone, behind = dict[int, str](), dict[int, set[Figure]]()
    shown = published(gone)
    for audit in audits.about(audits.variables):  # To withhold more never discloses more.
        while found := dict(_units_to_withhold(audit, shown, rank)):
            gone |= dict.fromkeys(found, audit.reason)
            behind |= found
            shown = published(gone)

    affected: dict[str, list[tuple[Audit, set[Figure]]]] = {}
    work = 0
    needed = {unit: all(f in shown or f.unit == unit for f in behind[unit]) for unit in gone}
    for unit in sorted(gone, key=lambda unit: (needed[unit], rank[unit])):
        if work > _MOST_WORK:
            break
        fewer = {other: reason for other, reason in gone.items() if other != unit}
        more = published(fewer)
        added = more - shown
        variables = sorted({figure.sum.variable for figure in added})
        for name in (name for name in variables if name not in affected):
            own = audits.about([name])
            affected[name] = [(a, {f for e in a.entries for f in e.figures}) for a in own]
            work += sum(len(seen) for _, seen in affected[name])
        again = [a for name in variables for a, seen in affected[name] if seen & added]
        sizes = [len(audit.entries) for audit in again]
        work += sum(n * max(n // _LARGE_AUDIT, 1) for n in sizes)
        if work <= _MOST_WORK and not any(any(_units_to_withhold(a, more, rank)) for a in again):
            gone, shown = fewer, more
    return gone


def _units_to_withhold(
    audit: Audit, shown: Set[Figure], rank: Mapping[int, Rank]
) -> Iterator[tuple[int, set[Figure]]]:
    """Each with the figures from which its disclosure is worked out."""
    entries = [e for e in audit.entries if all(f.unit is None or f in shown for f in e.figures)]
    finest: dict[int, list[Entry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.noise):
        own = finest.setdefault(entry.line, [entry])
        if entry is not own[0] and entry.noise <= 1.001 * own[0].noise:
            own.append(entry)
    lines = list(finest.values())

    @cache
    def units(line: int) -> list[int]:
        """What must be withheld for the line to be less well known: none if it is public."""
        each = [[f.unit for f in entry.figures if f.unit is not None] for entry in lines[line]]
        return [max(own, key=rank.__getitem__) for own in each] if all(each) else []

    def wanted(own: list[int]) -> Rank:
        return min(map(rank.__getitem__, own))

    if not any(map(units, range(len(lines)))):
        return
    gone = set[int]()
    for found in audit.search(np.array(list(finest)), np.array([own[0].noise for own in lines])):
        for culprits in found:
            choices = list(filter(None, map(units, culprits.lines.tolist())))
            if choices and not any(gone.issuperset(each) for each in choices):
                chosen = max(choices, key=wanted)
                chief = filter(None, map(units, culprits.chief.tolist()))
                alike = (each for each in chief if wanted(each)[0] == wanted(chosen)[0])
                gone.update(chosen := max(alike, key=wanted, default=chosen))
                behind = (f for n in culprits.lines for f in lines[n][0].figures)
                figures = {figure for figure in behind if figure.unit is not None}
                yield from ((unit, figures) for unit in chosen)
        if gone:
            return

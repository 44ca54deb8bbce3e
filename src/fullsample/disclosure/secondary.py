"""Secondary suppression: withhold figures until no audit finds a disclosure.

Everything that passed the primary rules is offered at once. For each disclosure, the least wanted
of the figures that it is worked out from is withheld, and the audits run again. A later choice can
make an earlier one needless, so each withheld figure is then offered once more.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Set

import numpy as np

from fullsample.disclosure.audits import Audit, Audits, Entry
from fullsample.disclosure.figures import Figure

Rank = tuple[float, ...]
"""The lower, the more a unit is wanted."""


Reasons = Mapping[Hashable, str]
"""The units to withhold, and what that prevents."""
_MOST_WORK, _LARGE_AUDIT = 200_000, 200
"""The entries to search again for the sake of offering figures once more; and the size past which
an audit's cost grows with the square of its entries."""


def withhold_until_safe(
    audits: Audits, published: Callable[[Reasons], Set[Figure]], rank: Mapping[Hashable, Rank]
) -> Reasons:
    """`published` gives the figures that leave when some units are withheld."""
    gone = dict[Hashable, str]()
    shown = offered = published(gone)
    for audit in audits.about(audits.variables):  # To withhold more never discloses more.
        while units := list(_units_to_withhold(audit, shown, rank)):
            gone |= dict.fromkeys(units, audit.reason)
            shown = published(gone)

    affected = list(audits.about({figure.sum.variable for figure in offered - shown}))
    seen = [{figure for entry in audit.entries for figure in entry.figures} for audit in affected]
    work = 0
    for unit in sorted(gone, key=rank.__getitem__):
        if work > _MOST_WORK:
            break
        fewer = {other: reason for other, reason in gone.items() if other != unit}
        more = published(fewer)
        added = more - shown
        again = [a for a, own in zip(affected, seen, strict=True) if not own.isdisjoint(added)]
        sizes = [len(audit.entries) for audit in again]
        work += len(offered) // 20 + sum(n * max(n // _LARGE_AUDIT, 1) for n in sizes)
        if work <= _MOST_WORK and not any(list(_units_to_withhold(a, more, rank)) for a in again):
            gone, shown = fewer, more
    return gone


def _units_to_withhold(
    audit: Audit, shown: Set[Figure], rank: Mapping[Hashable, Rank]
) -> Iterator[Hashable]:
    entries = [e for e in audit.entries if all(f.unit is None or f in shown for f in e.figures)]
    finest: dict[int, list[Entry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.noise):
        own = finest.setdefault(entry.line, [entry])
        if entry is not own[0] and entry.noise <= 1.001 * own[0].noise:
            own.append(entry)

    def units(line: list[Entry]) -> list[Hashable]:
        """What must be withheld for the line to be less well known: none if it is public."""
        each = [[f.unit for f in entry.figures if f.unit is not None] for entry in line]
        return [max(own, key=rank.__getitem__) for own in each] if all(each) else []

    choices = [units(line) for line in finest.values()]
    if not any(choices):
        return
    noise = np.array([line[0].noise for line in finest.values()])
    gone: dict[Hashable, None] = {}
    for culprits in audit.search(np.array(list(finest)), noise):
        open_ = [choices[line] for line in culprits if choices[line]]
        if open_ and not any(gone.keys() >= set(each) for each in open_):
            gone |= dict.fromkeys(max(open_, key=lambda each: min(map(rank.__getitem__, each))))
    yield from gone

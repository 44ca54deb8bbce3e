"""From a version's tables to those that may leave."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from fullsample.core.errors import VerificationError
from fullsample.core.rules import Rule
from fullsample.core.view import View
from fullsample.disclosure.basis import BASIS
from fullsample.disclosure.claims import Claim, Topic
from fullsample.disclosure.core import without_subjects
from fullsample.disclosure.policy import Policy
from fullsample.disclosure.population import refused_cells
from fullsample.disclosure.primary import Fate
from fullsample.disclosure.secondary import Basis, Earlier, refused
from fullsample.disclosure.sheets import Sheet, sheets


@dataclass(frozen=True, repr=False)
class Cleared:
    """All that the writers of a release are given."""

    view: View
    rules: Mapping[str, Rule]
    policy: Policy
    published: Mapping[str, list[int]]
    """The rows of each table whose figures leave."""


def clear(view: View, policy: Policy, earlier: Sequence[Earlier] = ()) -> Cleared:
    """`view` holds a version's `candidates`."""
    found = sheets(view, policy)
    if with_margins := [sheet for sheet in found.values() if sheet.rule.margins]:
        _protect_participants(view, with_margins, policy, earlier)
    if cells := found.get("population"):
        known = [claim for each in earlier for claim in (*each.published, *each.cells)]
        known += published(with_margins)
        for row in refused_cells(view, cells.published(), known, policy):
            cells.fates[row] = Fate.CONFIDENTIAL
    if notes := found.get("notes"):
        notes.table = without_subjects(notes.table, _withheld_domains(with_margins))
    tables = {name: each.cleared(policy) for name, each in found.items()}
    return Cleared(
        replace(view, tables=tables, cleared=True),
        {name: each.rule for name, each in found.items()},
        policy,
        {name: each.published() for name, each in found.items()},
    )


def published(found: Iterable[Sheet]) -> list[Claim]:
    made = (claim for sheet in found for row in sheet.published() for claim in sheet.claims[row])
    return list(dict.fromkeys(made))


def _withheld_domains(found: Iterable[Sheet]) -> set[str]:
    return {
        domain
        for sheet in found
        if "domain" in sheet.table.columns
        for domain, fate in zip(sheet.table["domain"], sheet.fates, strict=True)
        if fate >= Fate.UNRELIABLE
    }


def _protect_participants(
    view: View, found: list[Sheet], policy: Policy, earlier: Sequence[Earlier]
) -> None:
    """Give all rows of a claim one fate, and withhold what would give withheld claims away."""
    if BASIS not in view.tables or view.wave.survey is None:
        raise VerificationError(f"The version has no table '{BASIS}'. Run the wave again.")
    fate, rank, amounts = dict[Claim, Fate](), dict[Claim, tuple[float, ...]](), set[Topic]()
    for place, sheet in enumerate(found):
        sizes, tops = sheet.values(sheet.rule.people), sheet.values(sheet.rule.dominance)
        for made, own, size, top in zip(sheet.claims, sheet.fates, sizes, tops, strict=True):
            for claim in made:
                # A contrast with an unsafe group is no reason to withhold the safe one.
                own_fate = own if len(made) == 1 else Fate.SHOWN
                fate[claim] = max(own_fate, fate.get(claim, own_fate))
                order = (place, bool(claim.topic.over), len(claim.levels or ()), -(size or 0))
                rank.setdefault(claim, order)
                if top is not None:
                    amounts.add(claim.topic)
    for sheet in found:
        sheet.follow(fate)
    # Earlier tables first; then crude before standardised, broad before narrow, large before small.
    wanted = sorted(published(found), key=rank.__getitem__)
    basis = Basis(view.tables[BASIS], view.wave.survey.weight)
    out = refused(basis, policy, wanted, fate.keys() - wanted, amounts, earlier)
    for sheet in found:
        sheet.follow(dict.fromkeys(out, Fate.CONFIDENTIAL))

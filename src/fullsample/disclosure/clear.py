"""From a version's tables to those that may leave."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from fullsample.core.errors import VerificationError
from fullsample.core.rules import Rule
from fullsample.core.view import View
from fullsample.disclosure.aggregates import Aggregate, Quantity
from fullsample.disclosure.basis import BASIS
from fullsample.disclosure.candidates import Candidate, candidate_tables
from fullsample.disclosure.notes import without_withheld_domains
from fullsample.disclosure.policy import Policy
from fullsample.disclosure.population import refused_cells
from fullsample.disclosure.primary import Status
from fullsample.disclosure.secondary import Basis, Earlier, refused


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
    found = candidate_tables(view, policy)
    if with_margins := [candidate for candidate in found.values() if candidate.rule.margins]:
        _protect_participants(view, with_margins, policy, earlier)
    if cells := found.get("population"):
        known = [aggregate for each in earlier for aggregate in (*each.published, *each.cells)]
        known += published(with_margins)
        for row in refused_cells(view, cells.published(), known, policy):
            cells.statuses[row] = Status.CONFIDENTIAL
    if notes := found.get("notes"):
        notes.table = without_withheld_domains(notes.table, view, _withheld_domains(with_margins))
    tables = {name: each.cleared(policy) for name, each in found.items()}
    return Cleared(
        replace(view, tables=tables, cleared=True),
        {name: each.rule for name, each in found.items()},
        policy,
        {name: each.published() for name, each in found.items()},
    )


def published(found: Iterable[Candidate]) -> list[Aggregate]:
    made = (
        aggregate
        for candidate in found
        for row in candidate.published()
        for aggregate in candidate.aggregates[row]
    )
    return list(dict.fromkeys(made))


def _withheld_domains(found: Iterable[Candidate]) -> set[str]:
    return {
        domain
        for candidate in found
        if "domain" in candidate.table.columns
        for domain, status in zip(candidate.table["domain"], candidate.statuses, strict=True)
        if status >= Status.UNRELIABLE
    }


def _protect_participants(
    view: View, found: list[Candidate], policy: Policy, earlier: Sequence[Earlier]
) -> None:
    """Give all rows of an aggregate one status, and withhold what would give others away."""
    if BASIS not in view.tables or view.wave.survey is None:
        raise VerificationError(f"The version has no table '{BASIS}'. Run the wave again.")
    status, rank, amounts = (
        dict[Aggregate, Status](),
        dict[Aggregate, tuple[float, ...]](),
        set[Quantity](),
    )
    for place, candidate in enumerate(found):
        sizes, tops = (
            candidate.values(candidate.rule.denominator),
            candidate.values(candidate.rule.dominance),
        )
        for made, own, size, top in zip(
            candidate.aggregates, candidate.statuses, sizes, tops, strict=True
        ):
            for aggregate in made:
                # A contrast with an unsafe group is no reason to withhold the safe one.
                own_status = own if len(made) == 1 else Status.SHOWN
                status[aggregate] = max(own_status, status.get(aggregate, own_status))
                order = (
                    place,
                    bool(aggregate.quantity.over),
                    len(aggregate.levels or ()),
                    -(size or 0),
                )
                rank.setdefault(aggregate, order)
                if top is not None:
                    amounts.add(aggregate.quantity)
    for candidate in found:
        candidate.follow(status)
    # Earlier tables first; then crude before standardised, broad before narrow, large before small.
    wanted = sorted(published(found), key=rank.__getitem__)
    basis = Basis(view.tables[BASIS], view.wave.survey.weight)
    out = refused(basis, policy, wanted, status.keys() - wanted, amounts, earlier)
    for candidate in found:
        candidate.follow(dict.fromkeys(out, Status.CONFIDENTIAL))

"""From a version's tables to those that may leave."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from fullsample.errors import VerificationError
from fullsample.labels import fold
from fullsample.release.basis import BASIS
from fullsample.release.claims import Claim, Topic
from fullsample.release.crowd import numerator
from fullsample.release.policy import Policy
from fullsample.release.primary import Fate
from fullsample.release.rules import Rule
from fullsample.release.secondary import Basis, Earlier, refused
from fullsample.release.sheets import Sheet, sheets
from fullsample.report.view import View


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
    _protect_participants(view, found.values(), policy, earlier)
    if "population" in found:
        _protect_population(view, found["population"], published(found.values()), policy)
    return Cleared(
        View(view.wave, {name: each.cleared(policy) for name, each in found.items()}, cleared=True),
        {name: each.rule for name, each in found.items()},
        policy,
        {name: each.published() for name, each in found.items()},
    )


def published(found: Iterable[Sheet]) -> list[Claim]:
    made = (claim for sheet in found for row in sheet.published() for claim in sheet.claims[row])
    return list(dict.fromkeys(made))


def _protect_participants(
    view: View, found: Iterable[Sheet], policy: Policy, earlier: Sequence[Earlier]
) -> None:
    """Give all rows of a claim one fate, and withhold what would give withheld claims away."""
    found = [sheet for sheet in found if sheet.rule.margins]
    if not found:
        return
    if BASIS not in view.tables or view.wave.survey is None:
        raise VerificationError(f"The version has no table '{BASIS}'. Run the wave again.")
    fate, rank, amounts = dict[Claim, Fate](), dict[Claim, tuple[float, ...]](), set[Topic]()
    for place, sheet in enumerate(found):
        people, dominance = (_values(sheet, c) for c in (sheet.rule.people, sheet.rule.dominance))
        for made, own, size, top in zip(sheet.claims, sheet.fates, people, dominance, strict=True):
            for claim in made:
                # A contrast between a safe and an unsafe group is no reason to withhold both.
                fate[claim] = max(
                    fate.get(claim, Fate.SHOWN), own if len(made) == 1 else Fate.SHOWN
                )
                rank.setdefault(claim, (place, len(claim.levels or ()), -(size or 0)))
                if top is not None:
                    amounts.add(claim.topic)
    rows = (pair for sheet in found for pair in zip(sheet.claims, sheet.fates, strict=True))
    asked = {c for made, own in rows if max(own, *map(fate.__getitem__, made)) < Fate.UNRELIABLE
             for c in made}  # fmt: skip
    wanted = [claim for claim in sorted(rank, key=rank.__getitem__) if claim in asked]
    hidden = [claim for claim in fate if claim not in asked]
    linked = view.wave.cells.columns if view.wave.cells else ()
    basis = Basis(view.tables[BASIS], view.wave.survey.weight, linked)
    for claim in refused(basis, policy, wanted, hidden, amounts, earlier):
        fate[claim] = Fate.CONFIDENTIAL
    for sheet in found:
        rows = zip(sheet.claims, sheet.fates, strict=True)
        sheet.fates = [max(own, *map(fate.__getitem__, made)) for made, own in rows]
        sheet.share_fates()


def _values(sheet: Sheet, column: str | None) -> list[float | None]:
    there = column is not None and column in sheet.table.columns
    return sheet.table[column or ""].to_list() if there else [None] * len(sheet.table)


def _protect_population(view: View, sheet: Sheet, known: list[Claim], policy: Policy) -> None:
    """The population's margins appear in other tables, so its cells need the same care."""
    assert view.wave.cells is not None
    stored, columns = view.tables["population"], view.wave.cells.columns
    cells = pl.DataFrame([stored[column] for column in columns])
    made = [
        Claim(Topic(), frozenset(zip(columns, map(fold, r), strict=True))) for r in cells.rows()
    ]
    # To count a large cell as smaller than it is can only withhold more.
    counts = stored["count"].clip(0, 20 * policy.threshold).cast(pl.Int64).to_numpy()
    people = cells[pl.int_range(len(cells), eager=True).to_numpy().repeat(counts)]
    largest_first = sorted(sheet.published(), key=lambda row: -stored["count"][row])
    wanted = [*_margins(known, cells), *(made[row] for row in largest_first)]
    hidden = [made[row] for row in set(range(len(made))) - set(largest_first)]
    # An empty cell must not be found out either: one uncounted person stands in each.
    people = pl.concat([people.with_columns(_REAL), cells], how="diagonal")
    out = refused(Basis(people, needed=["[real]"]), policy, wanted, hidden)
    sheet.fates = [
        Fate.CONFIDENTIAL if claim in out else fate
        for claim, fate in zip(made, sheet.fates, strict=True)
    ]


_REAL = pl.lit(True).alias("[real]")


def _margins(known: Iterable[Claim], cells: pl.DataFrame) -> Iterator[Claim]:
    """The sums over the population's cells that published claims may have given."""
    yield Claim(Topic(), frozenset())
    for topic, levels in known:
        if levels is not None and all(column in cells.columns for column, _ in levels):
            yield Claim(Topic(), levels)
            if topic.variable is not None and topic.variable in cells.columns:
                labels = cells[topic.variable].unique(maintain_order=True)
                mask = numerator(topic, labels)
                for label in () if mask is None else labels.filter(mask):
                    yield Claim(Topic(), levels | {(topic.variable, fold(label))})

"""Tables on the quality of a linkage. They hold aggregates only."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import polars as pl

from fullsample.core.notes import Note
from fullsample.core.tables import Tables
from fullsample.methods.linkage import tables
from fullsample.methods.linkage.choose import LINKED
from fullsample.methods.linkage.fields import Fields
from fullsample.methods.linkage.notes import UNEVEN_LINK_RATES
from fullsample.methods.linkage.search import Search
from fullsample.stats.factors import Factor

STATUSES = ("accepted", "review", "unlinked", "too_few_identifiers")
UNEVEN = 0.1
"""A standardised difference above this marks a group that links better or worse than others."""
_EDGES = (0, 0.01, 0.1, 0.5, 0.9, 0.99, 1)


def flow_table(stages: Mapping[str, int], before: int | None = None) -> Tables:
    """People at each stage, and how many were lost on the way to it."""
    rows = []
    for stage, count in stages.items():
        rows.append((stage, count, None if before is None else before - count))
        before = count
    return tables.FLOW.from_tuples(rows)


def analysed_tables(
    linked: int, groups: pl.DataFrame, traced: pl.Series
) -> tuple[Tables, list[Note]]:
    """The last stage of the flow, and the link rates by groups that a later step has derived."""
    rates, uneven = rates_table(groups, traced)
    return flow_table({"analysed": int(traced.sum())}, linked) | rates, uneven


def outcome_tables(links: pl.DataFrame, pairs: pl.DataFrame) -> Tables:
    """Missed links are a lower bound: they leave out true pairs that no rule brought together."""
    best = links["probability"].to_numpy()
    made = best[best >= LINKED]
    false = float((1 - made).sum())
    missed = max(float(pairs["probability"].to_numpy().sum() - made.sum()), 0)
    quality = {
        "respondents": len(links),
        "linked": len(made),
        "link_rate": len(made) / len(links),
        "expected_false": false,
        "expected_missed": missed,
        "expected_precision": 1 - false / len(made) if len(made) else None,
        "expected_recall": made.sum() / (made.sum() + missed) if len(made) else None,
        "conflicts": int(links["conflict"].sum()),
        "exact": len(links.filter(basis="exact")),
        "by_reviewer": len(links.filter(basis="reviewer")),
    }
    statuses = {"status": STATUSES, "respondents": [len(links.filter(status=s)) for s in STATUSES]}
    spread = {
        "probability": [f"{low:g} to {high:g}" for low, high in pairwise(_EDGES)],
        "respondents": np.histogram(best, _EDGES)[0],
    }
    return {
        **tables.QUALITY.from_rows([quality]),
        **tables.STATUSES.from_columns(statuses),
        **tables.PROBABILITIES.from_columns(spread),
    }


def rates_table(groups: pl.DataFrame, linked: pl.Series) -> tuple[Tables, list[Note]]:
    """Link rates by each column of `groups`, with the standardised difference in each group's
    share between the linked (a) and the unlinked (b):
    (a - b) / sqrt((a (1 - a) + b (1 - b)) / 2)."""
    flags, rows, notes = linked.to_numpy(), [], []
    for column in groups.iter_columns():
        factor, uneven = Factor.of(column.cast(pl.String).fill_null("missing")), False
        for code, level in enumerate(factor.levels):
            member = factor.codes == code
            difference, error = None, 0.0
            if 0 < flags.sum() < len(flags):
                a, b = member[flags].mean(), member[~flags].mean()
                spread = np.sqrt((a * (1 - a) + b * (1 - b)) / 2)
                difference = float((a - b) / spread) if spread else None
                error = np.sqrt(1 / flags.sum() + 1 / (~flags).sum())
            uneven |= abs(difference or 0) > max(UNEVEN, 3 * error)
            n, found = int(member.sum()), int(flags[member].sum())
            rows.append((column.name, level, n, found, found / n, difference))
        if uneven:
            notes.append(UNEVEN_LINK_RATES(column.name))
    return tables.RATES.from_tuples(rows), notes


def model_tables(found: Search, fields: Fields, respondents: int) -> Tables:
    weights = [
        {
            "field": field.label,
            "level": level,
            "m": m[i],
            "u": found.chance.u[name][i],
            "weight": np.log2(m[i] / found.chance.u[name][i]),
            "u_neighbours": found.chance.neighbours.get(name) if i == 0 else None,
            "u_family": found.chance.family.get(name) if i == 0 else None,
            "respondents": respondents,
        }
        for (name, field), m in zip(fields.items(), found.fit.m, strict=True)
        for i, level in enumerate(field.levels)
    ]
    blocks = [
        {"pass": number, "rule": " and ".join(fields[name].label for name in rule), "pairs": pairs}
        for number, rule, pairs in found.blocks
    ]
    fit = {
        "in_register": found.fit.in_register,
        "rounds": found.fit.rounds,
        "converged": found.fit.converged,
        "pairs": len(found.fit.odds),
        "respondents": respondents,
    }
    return {
        **tables.MODEL.from_rows(weights),
        **tables.BLOCKS.from_rows(blocks),
        **tables.FIT.from_rows([fit]),
    }

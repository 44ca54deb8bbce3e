"""Tables that show what the correction did: who was missing, and what they were given."""

from collections.abc import Mapping
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl

from fullsample.core.labels import domain_name
from fullsample.methods.correction import gaps
from fullsample.methods.correction.absentees import Absentees, record_kinds
from fullsample.methods.correction.draws import Draws
from fullsample.methods.correction.sample import Sample, Variable
from fullsample.methods.correction.scenarios import Scenario, assumption
from fullsample.methods.correction.settings import MNAR
from fullsample.stats.types import Floats, Ints


def composition(sample: Sample, draws: Draws) -> pl.DataFrame:
    """Tables 1 to 3 of Gray et al.: each source's share in a domain, and with each outcome."""
    grid, kinds = sample.grid, sample.absent
    present = (
        sample.linked if sample.links is None or draws.copies is None else draws.copies.mean(axis=0)
    )
    taking_part = sample.by_cell(sample.weight * present)
    absent = np.bincount(kinds.cell, kinds.weight * draws.counts.mean(axis=0), len(grid))
    real = sample.by_cell(sample.linked)
    named = np.bincount(kinds.cell, kinds.count, len(grid))
    weighted = [grid.population, taking_part, absent, taking_part + absent]
    sources = np.column_stack([*weighted, named, real])
    columns = [(), grid.within, *((*grid.within, c) for c in grid.demographics)]
    partitions = [grid.partition(each) for each in dict.fromkeys(columns)]
    member = np.vstack([partition.member for partition in partitions])
    domains = [domain_name(labels) for partition in partitions for labels in partition.labels]

    everybody = member @ sources
    parts = {"people": (everybody, np.broadcast_to(everybody[0], everybody.shape))}
    for outcome in grid.outcomes:
        for level, label in enumerate(grid.levels[outcome]):
            if level != grid.no_event(outcome):
                having = (member * (grid.codes[outcome] == level)) @ sources
                parts[f"{outcome}={label}"] = having, everybody
    top, base = (np.vstack(side) for side in zip(*parts.values(), strict=True))
    shares, rest = top / np.where(base > 0, base, np.nan), base - top
    names = ("population", "participants_share", "non_participants_share", "total_share")
    table = {
        "analysis": sample.name,
        "domain": domains * len(parts),
        "measure": [measure for measure in parts for _ in domains],
        **dict(zip(names, shares.T, strict=False)),
        "participants": base[:, -1].astype(int),
        "events": top[:, -1].astype(int),
        # Real non-participants, where a register names them: the fewer with or without.
        "others": np.minimum(top, np.where(rest > 0, rest, np.inf))[:, -2],
    }
    others = pl.col("others") if kinds.count is not None else pl.lit(None)
    return pl.DataFrame(table, nan_to_null=True).with_columns(others=others.cast(pl.Int64))


def repair(sample: Sample, draws: Draws) -> pl.DataFrame:
    """By stratum, averaged over imputations: the people inferred, and those moved between cells."""
    strata = sample.grid.partition(sample.grid.within)
    member = strata.member
    table = {
        "analysis": sample.name,
        "domain": [domain_name(labels) for labels in strata.labels],
        "non_participants": member @ draws.counts.mean(axis=0),
        "negative_cells": member @ (draws.wanted < 0).mean(axis=0),
        "moved": member @ np.maximum(-draws.wanted, 0).mean(axis=0),
        "remaining_gap": draws.gap.mean(axis=0) + np.zeros(len(member)),
        "participants": (member @ sample.by_cell(sample.linked)).astype(int),
    }
    return pl.DataFrame(table)


def assumptions(variable: Variable) -> pl.DataFrame:
    names = variable.settings.scenario_names
    words = [assumption(variable.settings, name) for name in names]
    return pl.DataFrame({"variable": variable.name, "scenario": names, "assumption": words})


def shifts(sample: Sample, variable: Variable, scenarios: Mapping[str, Scenario]) -> pl.DataFrame:
    levels = variable.levels[1:] if variable.settings.kind == "category" else [None]
    partition, rows = cache(sample.grid.partition), []
    for name, scenario in scenarios.items():
        if scenario.shift is None or scenario.spread is None:
            continue
        groups, delta = partition(scenario.columns), scenario.shift.mean(axis=-1)
        people = _behind(sample, variable, name, groups.group)
        for group, cell in enumerate(groups.member.argmax(axis=1)):
            labels = variable.name, name, domain_name(groups.labels[group])
            rows += [
                (*labels, level, delta[k, cell], scenario.spread[k, cell], int(people[group]))
                for k, level in enumerate(levels)
            ]
    schema = dict.fromkeys(["variable", "scenario", "domain", "level"], pl.String)
    numbers = {"delta": pl.Float64, "se": pl.Float64, "participants": pl.Int64}
    return pl.DataFrame(rows, schema | numbers, orient="row")


def _behind(sample: Sample, variable: Variable, scenario: str, group: Ints) -> Ints:
    """By group of cells: the smallest set of participants whose answers the shift would reveal."""
    source = MNAR[scenario].source if scenario in MNAR else None
    if source == "late":
        return gaps.late_support(sample, variable, group, by_level=True)
    rows = variable.values > 0 if source else ~np.isnan(variable.values)
    return np.bincount(group[sample.cell[rows & sample.linked]], minlength=group.max() + 1)


def distribution(sample: Sample, variable: Variable, absentees: Absentees) -> pl.DataFrame:
    """Participants' answers beside those imputed under MAR, in bins with round edges."""
    strata, answered = (
        sample.grid.partition(sample.grid.within),
        sample.linked & ~np.isnan(variable.values),
    )
    # The first imputations show the shape as well as all of them would.
    kind = record_kinds(absentees.draws.counts[: max(2, 50_000 // sample.invited)])
    latent = absentees.draws.imputed[variable.name].absent["MAR"][: len(kind)]
    given, drawn = variable.values[answered], latent.answers(variable.settings.discrete)
    edges: list[float | None] = [None] * (len(variable.levels) + 1)
    labels = variable.levels
    if not variable.settings.discrete:
        cuts = _round_cuts(given, variable.settings.kind == "amount")
        given, drawn = np.searchsorted(cuts, given) * 1.0, np.searchsorted(cuts, drawn) * 1.0
        edges = [None, *cuts, None]
        inner = [f"over {a:g} to {b:g}" for a, b in pairwise(cuts)]
        lowest = "0" if variable.settings.kind == "amount" else f"up to {cuts[0]:g}"
        labels = [lowest, *inner, f"over {cuts[-1]:g}"]

    def counted(cell: Ints, bins: Floats, weight: Floats | None) -> Floats:
        key = strata.group[cell] * len(labels) + bins.astype(np.intp)
        return (
            np.bincount(key, weight, len(strata.labels) * len(labels)).reshape(-1, len(labels))
            * 1.0
        )

    def shares(counts: Floats) -> Floats:
        total = counts.sum(axis=1, keepdims=True)
        return np.ravel(counts / np.where(total > 0, total, np.nan))

    repeats = len(strata.labels)
    table = {
        "variable": variable.name,
        "domain": [domain_name(each) for each in strata.labels for _ in labels],
        "bin": labels * repeats,
        "bin_from": pl.Series(edges[:-1] * repeats, dtype=pl.Float64),
        "bin_to": pl.Series(edges[1:] * repeats, dtype=pl.Float64),
        "observed": shares(counted(sample.cell[answered], given, sample.weight[answered])),
        "imputed": shares(counted(sample.absent.cell[kind], drawn, sample.absent.weight[kind])),
        "participants": counted(sample.cell[answered], given, None).ravel().astype(int),
    }
    return pl.DataFrame(table, nan_to_null=True)


def _round_cuts(values: Floats, amount: bool) -> Floats:
    """About eight cuts, at multiples of 1, 2 or 5 times a power of ten, so none is a datum."""
    low, high = np.quantile(values, [0.05, 0.95])
    low = 0 if amount else low
    rough = (high - low) / 8 or 1
    power = 10 ** np.floor(np.log10(rough))
    step = power * next(factor for factor in (1, 2, 5, 10) if factor * power >= rough)
    first = np.ceil(low / step)
    return np.asarray(step * np.arange(first, max(np.floor(high / step), first) + 1)).round(12)

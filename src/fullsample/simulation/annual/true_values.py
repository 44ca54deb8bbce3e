"""The population's own counts, means and indices of inequality."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from fullsample.simulation.annual.codebook import SCALE, with_labels
from fullsample.simulation.annual.people import AnnualPopulation
from fullsample.stats.types import Floats


def count_tables(population: AnnualPopulation) -> dict[str, pl.DataFrame]:
    """The bespoke table, `population`, and the four margins that are published apart."""

    def count(people: pl.DataFrame, *columns: str) -> pl.DataFrame:
        return with_labels(people.group_by(columns).len("count").sort(columns))

    people, patients = population.people, population.people.filter(harm=1)
    return {
        "population": count(people, "sex", "age_group", "deprivation", "harm"),
        "people_by_area": count(people, "area", "sex", "age_group"),
        "people_by_deprivation": count(people, "deprivation"),
        "patients_by_age": count(patients, "sex", "age_group"),
        "patients_by_deprivation": count(patients, "deprivation"),
    }


def inequality(figures: Floats, people: Floats) -> dict[str, float]:
    """SII and RII, from groups in order from the least disadvantaged."""
    share = people / people.sum()
    slope, start = np.polyfit(share.cumsum() - share / 2, figures, 1, w=np.sqrt(share))
    return {"SII": float(slope), "RII": float((start + slope) / start)}


def truth(population: AnnualPopulation) -> dict[str, Any]:
    """`estimates[variable][statistic][domain]`, and `inequality[variable][statistic][domain]`."""
    c = pl.col
    bmi = c("weight_kg") / (c("height_cm") / 100) ** 2
    main = {
        "units": pl.when(c("drinks") == 2).then(0).otherwise(c("drink_days") * c("drink_units")),
        "smokes": c("smokes") == 1,
        "obese": bmi >= 30,
        "wellbeing": pl.sum_horizontal(SCALE),
        "cigarettes": pl.when(c("smokes") == 1).then("cigarettes"),
        "screened": pl.when(c("screened") > 0).then(c("screened") == 1),
        "systolic": c("systolic"),
    }
    groups = ["sex", "age_group", "deprivation", "area", "ethnic_group", "tenure"]
    people = with_labels(population.people.select(groups)).hstack(population.people.select(**main))
    standard = people.group_by("age_group").agg(standard=pl.len() / people.height)

    def means(by: Sequence[str], standardised: bool) -> pl.DataFrame:
        keys = [*by, "age_group"] if standardised else by
        table = people.group_by(*keys, everybody=pl.lit(1)).agg(c(*main).mean(), people=pl.len())
        if standardised:
            parts = table.join(standard, on="age_group").sort(keys).group_by("everybody", *by)
            table = parts.agg((c(*main) * c("standard")).sum(), c("people").sum())
        return table.sort("everybody", *by)

    def name(row: dict[str, Any], by: Sequence[str]) -> str:
        return ",".join(f"{column}={row[column]}" for column in by) or "all"

    estimates: dict[str, Any] = {variable: {} for variable in main}
    indices: dict[str, Any] = {variable: {} for variable in list(main)[:4]}  # asked of everybody
    for statistic, variables in {"mean": list(main), "standardised_mean": list(indices)}.items():
        standardised = statistic != "mean"
        for by in [[], *([g] for g in groups), ["sex", "age_group"], ["sex", "deprivation"]]:
            if standardised and "age_group" in by:
                continue
            table = means(by, standardised)
            for variable in variables:
                found = estimates[variable].setdefault(statistic, {})
                found |= {name(r, by): r[variable] for r in table.drop_nulls(variable).to_dicts()}
            if by[-1:] == ["deprivation"]:
                for part in table.reverse().partition_by("everybody", *by[:-1]):
                    domain, size = name(part.row(0, named=True), by[:-1]), part["people"].to_numpy()
                    for variable, found in indices.items():
                        line = inequality(part[variable].to_numpy(), size)
                        found.setdefault(statistic, {})[domain] = line
    return {"people": people.height, "estimates": estimates, "inequality": indices}

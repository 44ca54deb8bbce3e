"""The studies of the validation benchmark: who responds, what is asked, and the right answers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, logit

from fullsample.simulation import Universe, made_up
from fullsample.simulation.made_up import with_rates
from fullsample.stats.intervals import interval
from fullsample.stats.types import Flags, Floats
from fullsample.trends.changes import KEYS, MARKER, combined
from fullsample.validation.scoring import TRUTH, domains, true_means
from tests.support.cohorts import cohort

Section = dict[str, Any]
KINDS = {"units": "amount", "smoker": "binary", "health": "category", "wellbeing": "continuous"}
GAP = {"where": {"deprivation": 5}, "reference": {"deprivation": 1}}


@dataclass(frozen=True)
class Study:
    universe: Universe
    correct: list[Section]
    scenarios: tuple[str, ...] = ("MAR",)
    """Those whose assumptions hold, and which must therefore meet the targets."""
    register: bool = False
    trend: bool = False


def _ask(variable: str, **more: Any) -> Section:
    return {
        "variable": variable,
        "kind": KINDS[variable],
        "within": ["sex"],
        "by": [["sex"]],
    } | more


def mar(name: str) -> Study:
    by = [["sex"], ["sex", "deprivation"]]
    return Study(cohort(name), [_ask("units", above=[14], by=by)])


def mnar(name: str) -> Study:
    """Heavier drinkers respond less. The scenario is given the true shifts."""
    if name == "nhanes":
        universe = cohort(name)
        units = universe.people["units"].to_numpy()
        universe = _selective(universe, -0.25 * np.log(units + 2), units > 0)
    else:
        universe = made_up(1_000_000, "mnar", clustered=name == "clustered")
    shifts = _true_shifts(universe, "units", universe.people["units"].to_numpy() > 0)
    return Study(universe, [_ask("units", custom=[{"name": "true", "shifts": shifts}])], ("true",))


def kinds(name: str) -> Study:
    return Study(cohort(name), [_ask("smoker"), _ask("health"), _ask("wellbeing")])


def published(name: str) -> Study:
    """Quantiles, totals, age-standardised figures, gaps between groups, and change over time."""
    more = {"totals": True, "standardise": "age_group", "compare": [GAP]}
    units = _ask("units", quantiles=[0.5, 0.9], **more)
    asked = [units, _ask("smoker", **more), _ask("wellbeing", quantiles=[0.25])]
    return Study(cohort(name), asked, trend=True)


def together(name: str) -> Study:
    """Variables imputed as a group, with a domain that is imputed, and two regressions."""
    return Study(
        cohort(name),
        [
            _ask("units", group="g", by=[["smoker"]]),
            _ask("smoker", group="g", association=[{"terms": ["units", "sex", "harm"]}]),
            _ask("wellbeing", group="g", association=[{"terms": ["smoker", "units", "death"]}]),
        ],
    )


def register(name: str) -> Study:
    asked = [_ask("units", above=[14], covariates=["age"]), _ask("smoker", covariates=["age"])]
    return Study(cohort(name), asked, register=True)


def mnar_binary(name: str) -> Study:
    smoker = cohort(name).people["smoker"].to_numpy()
    custom = [{"name": "true", "shifts": [{"delta": 0.5}]}]
    return Study(_tilted(name, -0.5 * smoker), [_ask("smoker", custom=custom)], ("true",))


def mnar_category(name: str) -> Study:
    poor = (cohort(name).people["health"] == "poor").to_numpy()
    custom = [{"name": "true", "shifts": [{"delta": 0.5, "level": "poor"}]}]
    return Study(_tilted(name, -0.5 * poor), [_ask("health", custom=custom)], ("true",))


def mnar_continuous(name: str) -> Study:
    """The same mechanism stated both ways: as shifts, and as the odds of taking part."""
    score = cohort(name).people["wellbeing"].to_numpy()
    slope = 0.25 / score.std()
    universe = _tilted(name, slope * (score - score.mean()))
    shifts = _true_shifts(universe, "wellbeing", np.ones(len(score), bool))
    custom = [{"name": "true", "shifts": shifts}, {"name": "odds", "odds_ratio": np.exp(slope)}]
    return Study(universe, [_ask("wellbeing", custom=custom)], ("true", "odds"))


STUDIES: dict[str, Callable[[str], Study]] = {
    each.__name__: each
    for each in (
        *(mar, mnar, kinds, published, together, register),
        *(mnar_binary, mnar_category, mnar_continuous),
    )
}


def _tilted(name: str, log_odds: Floats) -> Universe:
    """Everybody who responds consents here, so that these are the odds of taking part."""
    universe = cohort(name)
    chance = universe.respond * universe.consent
    return replace(universe, respond=expit(logit(chance) + log_odds), consent=1.0)


def _selective(universe: Universe, score: Floats, among: Flags) -> Universe:
    """Let response follow `score` among these people, holding each cell's rate."""
    cells = universe.groups(universe.demographics + universe.outcomes)[among]
    cell, respond = np.unique(cells, return_inverse=True)[1], universe.respond.copy()
    rates = np.bincount(cell, respond[among]) / np.bincount(cell)
    respond[among] = with_rates(score[among], cell, rates)
    return replace(universe, respond=respond)


def _true_shifts(universe: Universe, variable: str, among: Flags) -> list[dict[str, Any]]:
    """By sex and harm: the mean of the absent less that of their cell's participants."""
    y, part = pl.col(variable), pl.col("part")
    gap = y - ((y * part).sum() / part.sum()).over(universe.demographics + universe.outcomes)
    people = universe.people.with_columns(part=universe.respond * universe.consent).filter(among)
    delta = (pl.col("gap") * (1 - part)).sum() / (1 - part).sum()
    found = people.with_columns(gap=gap).group_by("sex", "harm").agg(delta).sort("sex", "harm")
    return [{"where": {"sex": sex, "harm": harm}, "delta": d} for sex, harm, d in found.rows()]


def truth(study: Study) -> pl.DataFrame:
    """The right answer to everything that the study asks, computed without the method's code."""
    parts = []
    for section in study.correct:
        universe, variable = study.universe, section["variable"]
        answers = universe.people[variable]
        if section["kind"] == "category":
            values = {f"share_{level}": (answers == level).to_numpy() for level in answers.unique()}
        else:
            values = {"mean": answers.to_numpy()}
            values |= {f"above_{x}": answers.to_numpy() > x for x in section.get("above", ())}
        if study.trend:
            values["change"] = np.zeros(len(answers))
        parts.append(true_means(universe, variable, values, section["by"]))
        rows = [(variable, *row) for row in _derived(universe, section)]
        parts.append(pl.DataFrame(rows, schema=TRUTH, orient="row"))
    return pl.concat(parts)


def _derived(universe: Universe, section: Section) -> Iterator[tuple[str, str, float]]:
    people = universe.people
    y, band = people[section["variable"]].to_numpy(), universe.groups(["age_group"])

    def standardised(rows: Flags) -> float:
        means = np.bincount(band[rows], y[rows]) / np.bincount(band[rows])
        return float(np.average(means, weights=np.bincount(band)))

    for group, names in domains(universe, section["by"]):
        for place, domain in enumerate(names):
            rows = group == place
            for share in section.get("quantiles", ()):
                yield (
                    f"quantile_{share}",
                    domain,
                    np.quantile(y[rows], share, method="inverted_cdf"),
                )
            if section.get("totals"):
                yield "total", domain, float(y[rows].sum())
            if section.get("standardise"):
                yield "standardised_mean", domain, standardised(rows)
    if section.get("compare"):
        ends = [people["deprivation"].to_numpy() == end for end in (5, 1)]
        for statistic, mean in ("mean", lambda r: y[r].mean()), ("standardised_mean", standardised):
            yield f"{statistic} difference", "deprivation=5", mean(ends[0]) - mean(ends[1])
            yield f"{statistic} ratio", "deprivation=5", mean(ends[0]) / mean(ends[1])
    for association in section.get("association", ()):
        import statsmodels.api as sm

        columns = people.with_columns(sex=pl.col("sex") == "male").select(association["terms"])
        model = sm.Logit if section["kind"] == "binary" else sm.OLS
        fitted = model(y, sm.add_constant(columns.cast(pl.Float64).to_numpy())).fit(disp=False)
        names = {"sex": "sex=male", "harm": "harm=1", "death": "death=1"}
        for term, value in zip(association["terms"], fitted.params[1:], strict=True):
            yield f"coefficient of {names.get(term, term)}", "all", value


def figures(tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """A wave's estimates, contrasts and coefficients, under the names that `truth` gives them."""
    parts = [tables["estimates"]]
    if "contrasts" in tables:
        name = pl.format("{} {}", "statistic", "contrast")
        parts.append(tables["contrasts"].with_columns(statistic=name))
    if "associations" in tables:
        name = pl.format("coefficient of {}", "term")
        parts.append(tables["associations"].with_columns(statistic=name, domain=pl.lit("all")))
    keep = ("variable", "statistic", "domain", "scenario", "estimate", "se", "lower", "upper", "df")
    return pl.concat(part.select(keep) for part in parts)


def changes(before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
    """What a trend would say of the means of two waves. Their true change is zero."""
    means = (each.filter(statistic="mean").to_dicts() for each in (before, after))
    unnamed, rows = dict.fromkeys((*KEYS, "wave", MARKER)), []
    for pair in zip(*means, strict=True):
        found = combined([unnamed | each for each in pair], np.array([-1.0, 1.0]))
        lower, upper = map(float, interval(found["estimate"], found["se"], found["df"]))
        rows.append(found | {"statistic": "change", "lower": lower, "upper": upper})
    return pl.DataFrame(rows, before.schema)

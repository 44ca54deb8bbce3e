"""Small, awkward waves that combine the settings at random."""

from dataclasses import replace

import numpy as np
import polars as pl

from fullsample.readers.cells import count_cells
from fullsample.readers.study import read_study
from fullsample.wave import load_wave

MARK = 0.0078125
"""The fraction on every amount, so that one can be recognised in a message."""
DEMOGRAPHICS = {"sex": ["f", "m"], "age": ["20-34", "35-49", "50-64"], "area": ["n", "s", "w"]}
OUTCOMES = {"harm": ["0", "1"], "stays": ["none", "one", "several"], "death": ["no", "yes"]}
ANSWERS = {"units": "amount", "height": "continuous", "smoker": "binary", "health": "category"}
LABELS = DEMOGRAPHICS | OUTCOMES | {"health": ["bad", "fair", "good"]}


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def odds(self, chance):
        return self.rng.random() < chance

    def one(self, *options):
        return options[self.rng.integers(len(options))]

    def some(self, options, least=0, most=3):
        count = self.rng.integers(least, min(most, len(options)) + 1)
        return [str(each) for each in self.rng.permutation(list(options))[:count]]

    def where(self, columns, least=0):
        return {column: self.one(*LABELS[column]) for column in self.some(columns, least, 2)}


def random_study(seed):
    dice = Dice(seed)
    cells = {"demographics": dice.some(DEMOGRAPHICS, 1), "outcomes": dice.some(OUTCOMES)}
    size, rate = dice.one(50, 120, 400, 2000), dice.one(0.1, 0.5, 0.7, 0.98)
    people = _people(dice, 3 * size)
    invited = people.head(size)
    took_part = dice.rng.random(size) < rate * np.where(invited["harm"] == "1", 0.6, 1)
    wave = {"seed": seed, "cells": cells, "survey": _survey(dice, invited.filter(took_part), rate)}
    columns, register = cells["demographics"] + cells["outcomes"], dice.odds(0.3)
    if register:
        wave["non_participants"] = {"file": invited.filter(~took_part)}
        if "design_weight" in wave["survey"]:
            wave["non_participants"]["weight"] = "base"
    if not register or dice.odds(0.5):
        wave["population"] = {"file": people.select(columns)}

    common = {"within": dice.some(cells["demographics"], 0, 2), "imputations": dice.one(2, 3, 6)}
    if cells["outcomes"] and dice.odds(0.5):
        common["harm"] = dice.one(*cells["outcomes"])
    if register and dice.odds(0.5):
        common["covariates"] = ["income"]
    names = dice.some([*ANSWERS, *ANSWERS, dice.one(*columns)], 1, dice.one(1, 3))
    kinds = {name: ANSWERS.get(name) or dice.one("binary", "category") for name in names}
    if dice.odds(0.4):
        common["group"] = "together"
    wave["correct"] = [_section(dice, name, kinds, cells, common) for name in kinds]
    study = read_study(load_wave(wave))
    return count_cells(_in_doubt(dice, study) if dice.odds(0.25) else study)


def _people(dice, size):
    rng, rare = dice.rng, dice.one(0.01, 0.1, 0.4)
    people = {name: rng.choice(labels, size) for name, labels in DEMOGRAPHICS.items()}
    for name, labels in OUTCOMES.items():
        people[name] = np.where(rng.random(size) < rare, rng.choice(labels[1:], size), labels[0])
    amount = rng.lognormal(2 + (people["harm"] == "1"), dice.one(0.3, 1, 2)).round() + MARK
    people |= {
        "id": [f"person{i}" for i in range(size)],
        "units": amount * (rng.random(size) < dice.one(0.05, 0.8, 0.8, 1)),
        "height": rng.normal(dice.one(0, 170), 8, size).round() + MARK,
        "smoker": 1 * (rng.random(size) < dice.one(0.02, 0.3)),
        "health": rng.choice(LABELS["health"], size, p=[0.04, 0.26, 0.7]),
        "calls": rng.integers(1, dice.one(2, 8, 8), size),
        "income": rng.lognormal(10, 1, size),
        "weight": rng.lognormal(5, dice.one(0, 0.4, 2.5), size),
        "base": rng.lognormal(5, dice.one(0, 0.4, 2), size),
        "stratum": rng.integers(0, dice.one(2, 15), size),
        "psu": rng.integers(0, dice.one(2, 10), size),
    }
    return pl.DataFrame(people)


def _survey(dice, rows, rate):
    for name in [*ANSWERS, "calls"]:
        given = dice.rng.random(len(rows)) >= dice.one(0, 0, 0.05, 0.6)
        rows = rows.with_columns(pl.when(pl.Series(given)).then(name).alias(name))
    optional = {"weight": "weight", "design_weight": "base", "strata": "stratum", "psu": "psu"}
    rule = dice.one("certainty", "adjust", "average")
    survey = {"file": rows, "id": "id", "response_rate": rate, "lonely_psu": rule}
    return survey | {key: column for key, column in optional.items() if dice.odds(0.5)}


def _section(dice, name, kinds, cells, common):
    kind, columns = kinds[name], cells["demographics"] + cells["outcomes"]
    others = [other for other in kinds if other != name and "group" in common]
    discrete = [other for other in others if kinds[other] in ("binary", "category")]
    plain = kind == "amount" and not {"group", "covariates"} & set(common)
    paper, centre = plain and dice.odds(0.3), 0.3 if kind in ("binary", "category") else 12

    def shifts():
        level = {"level": dice.one(*LABELS[name])} if kind == "category" else {}
        delta, sd = dice.one(-30, -1, 0.5, 20), dice.one(0, 2)
        return [{"where": dice.where(columns), "delta": delta, "sd": sd} | level]

    statistic = f"share_{LABELS[name][-1]}" if kind == "category" else "mean"
    custom = [{"name": "stated", "shifts": shifts() + shifts()}]
    optional = {
        "by": [dice.some(sorted({*columns, *discrete}), 1) for _ in "ab"],
        "totals": True,
        "standardise": dice.one(*cells["demographics"]),
        "calls": "calls",
        "compare": [{"where": dice.where(columns, 1), "reference": dice.where(columns)}],
    }
    if kind in ("amount", "continuous"):
        optional |= {"above": [0, 14], "quantiles": [0.05, 0.5]}
    if kind == "amount":
        custom.append({"name": "all", "all_positive": True, "shifts": dice.one([], shifts())})
    if kind != "category":
        terms = dice.some(sorted({*columns, *others, *common.get("covariates", [])}), 1)
        optional["association"] = [{"terms": [*terms, *dice.one([], [":".join(terms[:2])])]}]
        custom.append({"name": "sales", "calibrate": {"mean": centre, "share": 0.1}})
        if not paper:
            custom.append({"name": "tilt", "odds_ratio": dice.one(0.2, 0.99, 1, 3)})
    section = {key: value for key, value in optional.items() if dice.odds(0.4)}
    if dice.odds(0.3):
        statistic = "above_14" if "above" in section else statistic
        threshold = 0.3 if "above" in section else centre
        asked = {"statistic": statistic, "where": dice.where(columns), "shifts": shifts()}
        section["tipping"] = [asked | {"threshold": threshold}]
    if section.get("standardise") == "age" and dice.odds(0.5):
        section["standard"] = "esp2013"
    if kind == "amount" and cells["outcomes"] and "calls" in section and dice.odds(0.5):
        section["scenarios"] = "paper"
    if kind == "binary" and name in DEMOGRAPHICS:
        section["yes"] = LABELS[name][:1]
    section["custom"] = [each for each in custom if dice.odds(0.3)]
    section["export"] = dice.some(["MAR", "raked", *(c["name"] for c in section["custom"])], 0, 2)
    if "scenarios" in section:
        section["export"].append(dice.one("MNAR2M", "MNAR1UB", "MNAR4M"))
    section["method"] = "paper" if paper else "recommended"
    return section | common | {"variable": name, "kind": kind}


def _in_doubt(dice, study):
    """Some respondents have no link, and some may be a person with every outcome."""
    outcomes, size = study.wave.cells.outcomes, len(study.survey)
    if not outcomes:
        return study
    lost, doubted = (pl.Series(dice.rng.random(size) < dice.one(0, 0.1, 0.6)) for _ in "ab")
    own = pl.struct(outcomes), pl.int_range(size), (0.7 * doubted + ~doubted) * ~lost
    worst = pl.struct(**{name: pl.lit(LABELS[name][-1]) for name in outcomes})
    rival = worst, size + pl.int_range(size) // 2, 0.2 * doubted
    candidates = pl.concat(
        study.survey.select(respondent="id", person=person, probability=chance, outcomes=labels)
        for labels, person, chance in (own, rival)
    ).filter(pl.col("probability") > 0)
    survey = study.survey.with_columns(pl.when(~lost).then(name).alias(name) for name in outcomes)
    return replace(study, survey=survey, candidates=candidates)

"""Volunteers beside a benchmark survey, after the simulation of Chen, Li and Wu (2020)."""

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit

import fullsample

COVARIATES = ["x2", "x3", "x4"]


def population(rng, *, answers_right, taking_part_right, size=100_000, volunteers=1500):
    """Where a model is right, it is linear in the covariates; where wrong, it has their product."""
    x1 = rng.random(size) < 0.5
    x2 = rng.uniform(0, 2, size) + 0.3 * x1
    x3 = rng.normal(1, 1, size) + 0.2 * (x1 + x2)
    x4 = rng.normal(4, 2, size) + 0.1 * (x1 + x2 + x3)
    product = (x3 - x3.mean()) * (x4 - x4.mean()) / 2
    signal = x1 + x2 + x3 + x4 + (0 if answers_right else 3 * product)
    lean = (
        0.1 * x1
        + 0.2 * x2
        + 0.4 * x3
        + 0.2 * x4
        + (0 if taking_part_right else 0.3 * np.tanh(product))
    )
    start = brentq(lambda a: expit(a + lean).sum() - volunteers, -20, 5)
    y = 2 + signal + rng.normal(0, 3, size)
    return pl.DataFrame(
        {
            "sex": np.where(x1, "m", "f"),
            "x2": x2,
            "x3": x3,
            "x4": x4,
            "y": y,
            "ill": (rng.random(size) < expit((signal - 9) / 3)) * 1,
            "chance": expit(start + lean),
            "psu": np.argsort(np.argsort(x3 + rng.normal(0, 2, size))) // 100,
        }
    )


def benchmark(people, rng, clusters=100, each=15):
    """Clusters that are alike in x3, drawn with replacement, with men at twice the rate."""
    members = people.with_row_index().sort("psu")["index"].to_numpy().reshape(-1, 100)
    drawn = rng.integers(len(members), size=clusters)
    rows = members[drawn[:, None], rng.integers(100, size=(clusters, 2 * each))].ravel()
    sample = people[rows].with_columns(psu=np.repeat(np.arange(clusters), 2 * each))
    chance = np.where(sample["sex"] == "m", 2 / 3, 1 / 3)
    sample = sample.with_columns(weight=len(people) / len(rows) / chance)
    return sample.filter(rng.random(len(rows)) < chance).select("sex", "psu", "weight", *COVARIATES)


def wave(people, rng, *, register=False, **more):
    source = {"file": people.select("sex", *COVARIATES)}
    if not register:
        source = {"file": benchmark(people, rng), "weight": "weight", "psu": "psu"}
    volunteers = people.filter(rng.random(len(people)) < people["chance"].to_numpy())
    return {
        "survey": {"file": volunteers.drop("chance", "psu"), "volunteers": True},
        "population": source,
        "cells": {"demographics": ["sex"]},
        "defaults": {"covariates": COVARIATES, "by": [["sex"]]} | more,
        "correct": [{"variable": "y", "kind": "continuous"}, {"variable": "ill", "kind": "binary"}],
    }


def scores(waves, seed, *, register=False, **right):
    """By variable and scenario, for everyone: the relative bias, that in SE, and the coverage."""
    rng = np.random.default_rng(seed)
    people = population(rng, **right)
    each = (
        fullsample.analyse(wave(people, rng, register=register), checks=False) for _ in range(waves)
    )
    rows = pl.concat(tables["estimates"] for tables in each).filter(domain="all")
    truth = pl.col("variable").replace_strict(people.select("y", "ill").mean().row(0, named=True))
    error = pl.col("estimate") - pl.col("truth")
    return (
        rows.with_columns(truth=truth)
        .group_by("variable", "scenario", maintain_order=True)
        .agg(
            relative_bias=(error / pl.col("truth")).mean(),
            bias=error.mean() / error.std(),
            coverage=pl.col("truth").is_between("lower", "upper").mean(),
            se=(pl.col("se") ** 2).mean().sqrt() / error.std(),
        )
    )

"""The studies on real populations, and their scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

import fullsample
from benchmarks.validation_populations import flchain, rand, vietnam
from benchmarks.validation_waves import (
    DEMOGRAPHICS,
    HARM,
    MALE,
    POOR,
    RESPONSE,
    YOUNG,
    RealStudy,
    logged,
    simulate,
)

SMALL = (30, 300)
"""The participants expected in a small domain."""


def score(rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each scenario and domain. An absent interval is a miss.

    `bias` is in SE, the standard deviation of the estimates over waves, so its Monte Carlo error
    is 1 / sqrt(waves). `removed` is the share of the weighted estimate's bias that has gone.
    `rmse`, `worst` (the largest error) and `width` (the median) are shares of the population mean.
    """
    unit = abs(rows.filter(domain="all")["truth"][0])
    error = (pl.col("estimate") - pl.col("truth")) / unit
    scores = rows.group_by("scenario", "domain").agg(
        waves=pl.len(),
        given=error.count(),
        small=pl.col("size").first().is_between(*SMALL).fill_null(False),
        error=error.mean(),
        bias=error.mean() / error.std().replace(0, None),
        rmse=(error**2).mean().sqrt(),
        worst=error.abs().max(),
        cover=pl.col("truth").is_between("lower", "upper").fill_null(False).mean(),
        width=((pl.col("upper") - pl.col("lower")) / unit).median(),
    )

    def of(scenario: str, column: str) -> pl.Expr:
        return pl.col(column).filter(pl.col("scenario") == scenario).first().over("domain")

    return scores.with_columns(
        removed=1 - pl.col("error") / of("weighted", "error"),
        vs_weighted=pl.col("rmse") / of("weighted", "rmse"),
        vs_raked=pl.col("rmse") / of("raked", "rmse"),
    ).sort("domain", "scenario")


FORMATS = {
    "bias": "+.2f",
    "removed": ".0%",
    "vs_weighted": ".2f",
    "vs_raked": ".2f",
    "worst": ".0%",
    "cover": ".1%",
    "width": ".1%",
}


def _line(domain: str, scenario: str, cells: Sequence[str]) -> str:
    return f"  {domain:10}{scenario:9}" + "".join(f"{cell:>12}" for cell in cells)


def _scores_line(row: Mapping[str, Any]) -> str:
    cells = ["-" if row[key] is None else format(row[key], spec) for key, spec in FORMATS.items()]
    return _line(row["domain"], row["scenario"], cells)


def report(study: RealStudy) -> str:
    """Small domains are averaged. With a shift, only the scenario that knows of it is shown."""
    above = "" if study.above is None else f" above {study.above:g}"
    title = (
        f"{study.population.__name__} {study.variable}{above}, design {study.design}, "
        f"{study.waves} waves (Monte Carlo error: bias {study.waves**-0.5:.2f}, "
        f"cover {(0.95 * 0.05 / study.waves) ** 0.5:.1%})"
    )
    try:
        scores = score(simulate(study))
    except fullsample.FullsampleError as refusal:
        return f"{title}\n  refused: {refusal}"
    lines = [title, _line("domain", "scenario", list(FORMATS))]
    if study.shift:
        scores = scores.filter(scenario=study.scenario)
        return "\n".join(lines + [_scores_line(row) for row in scores.iter_rows(named=True)])
    whole = scores.filter(pl.col("domain").is_in(["all", "gap"]))
    lines += [_scores_line(row) for row in whole.iter_rows(named=True)]
    for (scenario,), small in scores.filter("small").group_by("scenario", maintain_order=True):
        means = small.select(pl.col(*FORMATS).fill_nan(None).mean()).row(0, named=True)
        names = {"domain": f"{small.height} small", "scenario": scenario}
        row = means | names | {"removed": None, "worst": None}
        low = f"  {(small['cover'] < 0.9).sum()} under 90%, lowest {min(small['cover']):.0%}"
        lines.append(_scores_line(row) + low)
    return "\n".join(lines)


DOMAINS = (("age", "ses"), DEMOGRAPHICS)
BASELINE = [
    RealStudy(rand, "outpatient", by=DOMAINS, gap=True),
    RealStudy(rand, "limited", "binary", by=DOMAINS, gap=True),
    RealStudy(flchain, "light_chains", by=DOMAINS, gap=True),
    RealStudy(vietnam, "pharmacy", by=DOMAINS, gap=True, cluster="commune"),
]
REGISTER = [
    RealStudy(
        rand, answer, covariate=known, response=RESPONSE - 0.4 * logged(known),
        invited=3000, waves=150,
    )
    for answer, known in [("visits", "spending"), ("outpatient", "visits")]
]  # fmt: skip
SHIFTED = RealStudy(
    rand, "mental_health", "continuous", RESPONSE - 1.4 * YOUNG, by=[["age"]], shift=-8,
    invited=4000, waves=150,
)  # fmt: skip
BEYOND_MARGINS = RESPONSE - 0.8 * POOR * YOUNG - HARM * POOR * (2 * MALE - 1)
OVERSAMPLED = replace(SHIFTED, sampling=1.0 + (pl.col("age") <= "b"))

REAL_STUDIES: Mapping[str, tuple[str, Sequence[RealStudy]]] = {
    "baseline": ("Ordinary waves", BASELINE),
    "A": ("A skewed covariate in a register", REGISTER),
    "B": (
        "A yes or no that nearly follows the linked outcome",
        [RealStudy(rand, "costly", "binary", rate=0.35, waves=400)],
    ),
    "C": ("A shift, with the young oversampled", [replace(OVERSAMPLED, design="design_weight")]),
    "D": (
        "The raked cross-check on a deprivation gap",
        [RealStudy(rand, variable, gap=True) for variable in ("outpatient", "spending")],
    ),
    "E": (
        "A shift without design weights. Where the design is unstated, the age groups have no "
        "figure",
        [SHIFTED, OVERSAMPLED, replace(SHIFTED, design="equal_probability")],
    ),
    "F": (
        "The ill invited at six times the rate",
        [
            RealStudy(
                rand, "visits", rate=0.7, invited=1500, sampling=1 + 5 * pl.col("ill"), waves=600
            )
        ],
    ),
    "G": (
        "Small domains and gaps: a very long tail, and a rare trait. See also the baseline",
        [
            RealStudy(rand, "spending", by=DOMAINS, gap=True),
            RealStudy(rand, "frequent", "binary", by=DOMAINS, gap=True),
        ],
    ),
    "H": (
        "Real clusters",
        [RealStudy(vietnam, "pharmacy", gap=True, cluster="commune", waves=1000)],
    ),
    "margins": (
        "Four published tables, which have every term of the log odds of taking part",
        [replace(each, by=(), margins=True) for each in BASELINE],
    ),
    "interactions": (
        "Taking part has terms that those tables lack: from them, and then from the whole table",
        [
            replace(each, by=(), margins=margins, response=BEYOND_MARGINS)
            for each in BASELINE
            for margins in (True, False)
        ],
    ),
    "thresholds": (
        "Shares above a value, of long-tailed, counted and bounded answers",
        [
            RealStudy(rand, "spending", by=DOMAINS, gap=True, above=100),
            RealStudy(rand, "visits", by=DOMAINS, gap=True, above=3),
            RealStudy(rand, "mental_health", "continuous", by=DOMAINS, gap=True, above=90),
        ],
    ),
    "skips": (
        "Stratified clusters, with a fifth to a half of the answers skipped",
        [
            RealStudy(
                vietnam,
                "pharmacy",
                by=DOMAINS,
                gap=True,
                cluster="commune",
                strata="region",
                skipped=0.2 + 0.3 * HARM,
            )
        ],
    ),
    "shifts": (
        "A shift of an amount, and of a share above a value",
        [
            replace(
                SHIFTED,
                variable="visits",
                kind="amount",
                shift=2,
                above=above,
                design="equal_probability",
            )
            for above in (None, 3)
        ],
    ),
}

"""Is the correction right where the truth is known?

    python -m benchmarks.validation [--waves 500] [--studies mar A B] [--cohorts nhanes]

The studies of `validation_real` take real data sets as populations, and print their scores.
The rest run on NHANES and the made-up cohorts. Their targets: remove 85% of the survey-weighted
bias where that exceeds half a standard error, and elsewhere be biased by under a fifth of one;
cover 93 to 97%. A figure misses a target when it lies beyond it by more than twice the Monte Carlo
error.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks.validation_real import REAL_STUDIES, report
from fullsample.validation.scoring import KEYS
from tests.support.cohorts import available
from tests.support.validation_scores import run
from tests.support.validation_studies import STUDIES


def lines(scores: pl.DataFrame) -> list[str]:
    def shown(value: float | None, style: str) -> str:
        return "" if value is None else format(value, style)

    found = [
        "| Figure | Weighted bias, SE | Raked bias, SE | Bias, SE | Removed | Coverage % "
        "(MC error) | Reported SE / true | Misses |",
        "|---" * 8 + "|",
    ]
    for row in scores.drop_nulls("bias_met").iter_rows(named=True):
        cells = [
            " ".join(row[key] for key in (*KEYS, "scenario")),
            *(shown(row[f"{each}bias_in_se"], "+.2f") for each in ("weighted_", "raked_", "")),
            shown(row["bias_removed"], ".0%"),
            f"{100 * row['coverage']:.1f} ({100 * row['coverage_mc_error']:.1f})",
            shown(row["reported_se"] / row["spread"] if row["spread"] else None, ".2f"),
            " ".join(target for target in ("bias", "coverage") if not row[f"{target}_met"]),
        ]
        found.append(f"| {' | '.join(cells)} |")
    return found


def main() -> None:
    names = [*REAL_STUDIES, *STUDIES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waves", type=int, help="by default 500, or a real study's own number")
    parser.add_argument("--imputations", type=int, default=5, help="for groups and quantiles")
    parser.add_argument("--studies", nargs="+", choices=names, default=names)
    parser.add_argument("--cohorts", nargs="+", choices=available(), default=available())
    parser.add_argument("--method", choices=["recommended", "paper"], default="recommended")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--csv", type=Path, help="also write every scenario's scores here")
    given, found = parser.parse_args(), []
    for name in (each for each in given.studies if each in REAL_STUDIES):
        about, studies = REAL_STUDIES[name]
        print(f"\n### {name}: {about}\n")
        for study in studies:
            study = replace(study, waves=given.waves or study.waves, seed=given.seed)
            print(report(study), flush=True)
    waves = given.waves or 500
    for name in (each for each in given.studies if each in STUDIES):
        for cohort in given.cohorts:
            found.append(run(name, cohort, waves, given.imputations, given.seed, given.method))
            title = f"{name}, {cohort}: bias has a Monte Carlo error of {waves**-0.5:.2f} SE"
            print(f"\n### {title}\n", *lines(found[-1]), sep="\n", flush=True)
    if not found:
        return
    scores = pl.concat(found)
    met = scores.drop_nulls("bias_met").select(pl.len(), pl.sum("bias_met", "coverage_met"))
    print(
        "\nOf {} figures, {} meet the target for bias and {} that for coverage.".format(*met.row(0))
    )
    if given.csv:
        scores.write_csv(given.csv)


if __name__ == "__main__":
    main()

"""Score the correction on a known-truth study. `benchmarks/validation.py` states the targets."""

import polars as pl

import fullsample
from fullsample.stats.streams import stream
from fullsample.validation.scoring import KEYS, score
from tests.support.cohorts import INVITED
from tests.support.validation_studies import STUDIES, changes, figures, truth


def run(
    name: str, cohort: str, waves: int, imputations: int, seed: int = 0, method: str = "recommended"
) -> pl.DataFrame:
    """The scores of every scenario, with verdicts on those that must meet the targets."""
    study, found = STUDIES[name](cohort), []
    correct = [each | {"imputations": imputations, "method": method} for each in study.correct]
    for number in range(waves):
        sample = study.universe.draw(INVITED[cohort], stream(seed, "validation", number))
        wave = sample.wave(study.register, correct=correct, seed=seed * waves + number)
        found.append(figures(fullsample.analyse(wave, checks=False)))
    if study.trend:
        found += list(map(changes, found[::2], found[1::2]))
    scores = score(pl.concat(found), truth(study))
    return judge(scores, study.scenarios).with_columns(study=pl.lit(name), cohort=pl.lit(cohort))


def judge(scores: pl.DataFrame, scenarios: tuple[str, ...]) -> pl.DataFrame:
    def of(scenario: str, column: str) -> pl.Expr:
        return pl.col(column).filter(pl.col("scenario") == scenario).first().over(KEYS)

    notable = pl.col("bias_removed").is_not_null()
    allowed = pl.when(notable).then(0.15 * of("weighted", "bias").abs())
    allowed = allowed.otherwise(0.2 * pl.col("spread")) + 2 * pl.col("bias_mc_error")
    leeway = 0.02 + 2 * (0.95 * 0.05 / pl.col("waves")).sqrt()
    judged = pl.col("scenario").is_in(scenarios)
    return scores.with_columns(
        weighted_bias_in_se=of("weighted", "bias_in_se"),
        raked_bias_in_se=of("raked", "bias_in_se"),
        bias_met=pl.when(judged).then(pl.col("bias").abs() <= allowed),
        coverage_met=pl.when(judged).then((pl.col("coverage") - 0.95).abs() <= leeway),
    )

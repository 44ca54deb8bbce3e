"""Assess one variable: its indices in every domain, with the notes that they call for."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from fullsample.core.labels import domain_name
from fullsample.core.tables import Note
from fullsample.methods.selection_bias import cautions, results
from fullsample.methods.selection_bias.coding import Coding
from fullsample.methods.selection_bias.coefficients import Coefficients
from fullsample.methods.selection_bias.elastic_net import elastic_net
from fullsample.methods.selection_bias.population import Population
from fullsample.methods.selection_bias.problem import SPARE, Context, Problem, Undefined
from fullsample.methods.selection_bias.proxy import build
from fullsample.methods.selection_bias.results import Posterior, Rows, index_names, phis
from fullsample.methods.selection_bias.sample import Answers, Sample
from fullsample.methods.selection_bias.settings import SelectionBias
from fullsample.methods.selection_bias.summary import against_truth, summarise
from fullsample.stats.types import Floats
from fullsample.stats.weights import dominance


@dataclass(frozen=True, repr=False)
class Job:
    section: SelectionBias
    seed: int
    coding: Coding
    answers: Answers
    populations: list[Population]
    calibrated: bool
    """Whether the sample was made to match the population on every auxiliary."""

    def outcome(self, population: Population) -> Floats:
        values = self.answers.rows.get_column(self.answers.variable).to_numpy()
        return values[self.answers.inside(population.levels)]

    def obstacle(self, population: Population) -> str | None:
        """Why this domain can have no index, if that is plain before any fit."""
        section, y = self.section, self.outcome(population)
        width = 1 if section.elastic_net else int((~self.coding.within(population.levels)).sum())
        if len(y) < width + SPARE:
            remedy = " Name fewer auxiliaries, or set elastic_net = true." if width > 1 else ""
            return f"too few participants have it and every auxiliary.{remedy}"
        if not np.ptp(y):
            return "it is constant: every participant gave the same answer."
        if population.moments.size < len(y) + 3:
            return (
                "the population is hardly larger than the sample, or smaller. It must count "
                "everybody, participants included, in people and not in shares or thousands."
            )
        return None


def assess(job: Job) -> tuple[Rows, list[Note]]:
    rows: Rows = defaultdict(list)
    notes: list[Note] = []
    for population in job.populations:
        domain = domain_name(population.levels)
        context = Context(job.section, job.seed, job.answers.variable, domain, notes)
        base = _labels(job, context, population)
        try:
            problem = _problem(job, context, population, base)
            posterior = _posterior(job, problem, base)
        except Undefined as reason:
            context.note(f"There is no index, because {reason}")
            _add_indices(job, base, None, rows)
            continue
        _add_indices(job, base, posterior, rows)
        cautions.on_posterior(posterior)
        if not job.section.predictors:
            summary = base | summarise(problem, posterior)
            rows[results.SUMMARY].append(summary)
            rows[results.TRUTH] += against_truth(problem, summary)
            if not population.levels:
                posterior.plotted(summary["index"], base, rows)
    return rows, notes


def _labels(job: Job, context: Context, population: Population) -> dict[str, Any]:
    """What every row of the domain holds, even without an index."""
    y = job.outcome(population)
    base: dict[str, Any] = {
        "variable": context.variable,
        "domain": context.domain,
        "levels": population.levels,
        "participants": len(y),
    }
    if job.section.kind == "binary":
        base["events"] = int(y.sum())
    else:
        base["dominance"] = dominance(y * job.answers.weight[job.answers.inside(population.levels)])
    return base | {"model": " + ".join(job.section.predictors), "proxy_strength": cautions.NONE}


def _problem(job: Job, context: Context, population: Population, base: dict[str, Any]) -> Problem:
    if obstacle := job.obstacle(population):
        raise Undefined(obstacle)
    chosen = job.answers.inside(population.levels)
    sample = Sample.of(job.answers, chosen, job.coding, job.section.folds)
    if not job.section.predictors:
        base["sample_estimate"] = sample.joint.mean[-1]
    problem = Problem(context, job.coding, sample, population).without_redundant()
    if settings := job.section.elastic_net:
        z, folds = problem.sample.z, problem.folds()
        net = elastic_net(z, sample.y, sample.weight, folds, settings.alpha, settings.penalty)
        problem = problem.with_proxy(net)
        base |= {"alpha": net.alpha, "penalty": net.penalty}
    return problem


def _posterior(job: Job, problem: Problem, base: dict[str, Any]) -> Posterior:
    model = build(problem)
    base["parameters"] = len(problem.coding.terms) + 1
    base["correlation"] = model.correlation
    base["proxy_strength"] = cautions.strength(model)
    if isinstance(model, Coefficients):
        base["fewest"] = job.answers.fewest(problem.population.levels, job.section.predictors)
    if model.correlation <= 0:
        raise Undefined("the proxy is too weak: it does not predict people left out of its fit.")
    if job.calibrated:
        raise Undefined(cautions.CALIBRATED)
    return Posterior(model, problem.context)


def _add_indices(job: Job, base: dict[str, Any], posterior: Posterior | None, rows: Rows) -> None:
    width = job.coding.within(job.section.predictors).sum()
    for index in index_names(job.section):
        for phi in phis(job.section):
            row = base | {"index": index, "phi": phi}
            figures = posterior.figures(phi, index) if posterior else {}
            if not job.section.predictors:
                rows[results.INDICES].append(row | figures)
                continue
            if posterior and isinstance(posterior.model, Coefficients):
                figures["sample_estimate"] = posterior.model.observed
            for place, term in enumerate(["(intercept)", *job.coding.names[:width]]):
                own = {key: v[place] if np.ndim(v) else v for key, v in figures.items()}
                rows[results.COEFFICIENTS].append(row | own | {"term": term})

"""One variable in one domain, and the steps that narrow it to what a model can use."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from fullsample.core.tables import Note
from fullsample.methods.selection_bias.coding import Coding
from fullsample.methods.selection_bias.elastic_net import Net
from fullsample.methods.selection_bias.folds import random_folds
from fullsample.methods.selection_bias.moments import Groups, Moments, split
from fullsample.methods.selection_bias.population import Population
from fullsample.methods.selection_bias.sample import Sample
from fullsample.methods.selection_bias.settings import SelectionBias
from fullsample.stats.fits import independent
from fullsample.stats.streams import stream
from fullsample.stats.types import Floats, Ints

SPARE = 10
"""How many more participants than columns a fit needs."""


class Undefined(Exception):
    """There is no index, for the reason given."""


@dataclass(frozen=True)
class Context:
    """What is being assessed, and the notes made on the way."""

    section: SelectionBias
    seed: int
    variable: str
    domain: str
    notes: list[Note]

    def stream(self, purpose: str) -> Generator:
        return stream(self.seed, "selection_bias", self.variable, self.domain, purpose)

    def note(self, text: str, warning: bool = True) -> None:
        subject = self.variable
        if self.section.predictors:
            subject += f" on {', '.join(self.section.predictors)}"
        if self.domain != "all":
            subject += f" ({self.domain})"
        self.notes.append(Note(subject, text, "warning" if warning else "info"))


@dataclass(frozen=True, repr=False)
class Problem:
    context: Context
    coding: Coding
    sample: Sample
    population: Population

    def folds(self) -> Ints:
        if self.sample.folds is None:
            return random_folds(self.context.stream("folds"), len(self.sample.y))
        if not self.sample.folds.max(axis=1).all():
            raise Undefined("its participants are all in one fold. Check `folds`.")
        return self.sample.folds

    def without_redundant(self) -> Self:
        """Drop terms that are constant or, unless a penalty will handle them, collinear."""
        section, ours = self.context.section, self.sample.moments
        keep = ours.sd > 0 if section.elastic_net else independent(ours.covariance)
        predictors = self.coding.within(section.predictors)
        if not keep[predictors].all():
            raise Undefined("its predictors are constant or collinear among the participants.")
        if not keep[~predictors].any():
            raise Undefined("the auxiliaries are constant, or collinear with the predictors.")
        if keep.all():
            return self

        # A term is harmless to drop if the others give its population mean too.
        theirs, kept = self.population.moments, ours.select(keep)
        gap = theirs.mean - ours.mean
        pull = np.linalg.lstsq(kept.covariance / np.outer(kept.sd, kept.sd), gap[keep] / kept.sd)[0]
        implied = ours.covariance[:, keep] @ (pull / kept.sd)
        lost = ~keep & (np.abs(gap - implied) > 1e-6 * (ours.sd + theirs.sd))
        if lost.any():
            self.context.note(
                f"Part or all of {self.coding.columns(lost)} is constant or collinear among the "
                "participants, though not in the population. It was dropped from the proxy, so "
                "the index misses any bias that it carries."
            )
        if (idle := ~keep & ~lost & ~self.coding.within(self.population.levels)).any():
            self.context.note(
                f"Part or all of {self.coding.columns(idle)} is constant or collinear with other "
                "auxiliaries. It was dropped from the proxy, which changes nothing.",
                warning=False,
            )
        coding = Coding(tuple(self.coding.terms[j] for j in np.flatnonzero(keep)))
        return self._mapped(coding, self.sample.z[:, keep], np.eye(len(keep))[keep])

    def with_proxy(self, net: Net) -> Self:
        """Put an elastic net's prediction in the auxiliaries' place, as a ready-made proxy."""
        sample, x = self.sample, self.sample.z @ net.slopes
        if self.context.section.cross_validate:
            # The fitted proxy's mean and variance, with the out-of-fold proxy's correlation.
            both = Moments.of(np.column_stack([x, net.out_of_fold]), sample.weight, len(x))
            x = both.mean[0] + (net.out_of_fold - both.mean[1]) * both.sd[0] / both.sd[1]
        if not net.slopes.any() or sample.correlation(x) <= 0:
            raise Undefined("the proxy is too weak: the elastic net predicts nothing.")
        return self._mapped(Coding((("the proxy", None),)), x[:, None], net.slopes[None])

    def _mapped(self, coding: Coding, z: Floats, rows: Floats) -> Self:
        """With new columns: in the population, each is a row of `rows` times the old ones."""
        population = self.population
        frame = population.frame and (population.frame[0] @ rows.T, population.frame[1])
        population = replace(population, moments=population.moments.combine(rows), frame=frame)
        return replace(self, coding=coding, sample=replace(self.sample, z=z), population=population)

    def groups(self) -> Groups:
        population, selected = self.population, self.sample.moments
        groups = split(selected, population.moments, population.benchmark_size)
        if population.means_only:
            covariance = selected.covariance
        elif groups.others.possible():
            return groups
        else:
            covariance = population.moments.covariance
            self.context.note(
                "The participants do not fit inside the population: taking them out leaves a "
                "negative variance. The non-participants were given the population's covariances. "
                "Check that the population includes the participants, and is coded alike."
            )
        return replace(groups, others=replace(groups.others, covariance=covariance))

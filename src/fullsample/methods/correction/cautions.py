"""Notes on when not to trust a correction."""

from collections.abc import Iterator

import numpy as np

from fullsample.core.labels import domain_name, fold
from fullsample.core.tables import Note
from fullsample.methods.correction import gaps
from fullsample.methods.correction.draws import Draws
from fullsample.methods.correction.estimates import Questions
from fullsample.methods.correction.grid import NO_EVENT
from fullsample.methods.correction.sample import Sample, Variable

FEW = 30
"""Participants below which a figure rests mostly on the model."""


def about_the_cells(sample: Sample, draws: Draws) -> Iterator[Note]:
    grid, name = sample.grid, sample.name
    for outcome in grid.outcomes:
        if fold(label := grid.levels[outcome][grid.no_event(outcome)]) not in NO_EVENT:
            yield Note(name, f"'{label}', the commonest label of {outcome}, is taken as no event.")
    if sample.absent.count is not None:
        if np.ptp(sample.weight) == 0 < np.ptp(sample.published):
            text = "With no design weights, everybody invited is taken to have had equal chances."
            yield Note(name, text, "warning")
        return
    unseen = grid.population[sample.by_cell(sample.linked) == 0].sum() / grid.population.sum()
    if unseen > 0.1:
        text = "Over a tenth of the population is in cells with no participant to speak for them."
        yield Note(name, text, "warning")
    wanted = draws.wanted.mean(axis=0)
    if np.maximum(-wanted, 0).sum() > 0.1 * wanted.sum():
        text = (
            "Over a tenth of the inferred non-participants had to be moved out of other cells. "
            "The sample is small for this many cells, or too few are absent to tell who they are."
        )
        yield Note(name, text, "warning")
    strata = grid.partition(grid.within)
    for outcome in grid.outcomes:
        events = strata.member @ (wanted * (grid.codes[outcome] != grid.no_event(outcome)))
        for stratum in np.flatnonzero(events < 0):
            text = (
                f"In {domain_name(strata.labels[stratum])} the participants alone hold more "
                f"{outcome} than everybody invited should, so non-participants were given none. "
                "That can be chance; otherwise check the response rate and the definitions."
            )
            yield Note(name, text, "warning")
    if sample.settings.method == "paper":
        text = "The paper's method leaves bias that the default removes, and has wider intervals."
        yield Note(name, text, "warning")


def about_the_variable(sample: Sample, questions: Questions) -> Iterator[Note]:
    variable = questions.variable
    if unanswered := int((sample.listed & np.isnan(variable.values)).sum()):
        text = "Participants who gave no answer were imputed under MAR in every scenario."
        yield Note(variable.name, text, count=unanswered)
    statistic = questions.measures[0].statistic
    thin = [
        domain_name(grouping.labels[domain])
        for place, grouping in enumerate(questions.groupings)
        for domain in np.flatnonzero(questions.support[statistic, place].participants < FEW)
    ]
    if thin:
        text = (
            f"Figures rest on few participants, or on the model alone, in: {'; '.join(thin[:20])}"
        )
        yield Note(variable.name, text + (" and others." if thin[20:] else "."), "warning")
    yield from _about_the_shifts(sample, variable)


def _about_the_shifts(sample: Sample, variable: Variable) -> Iterator[Note]:
    grid, sources = sample.grid, variable.settings.sources
    groups, strata = grid.partition(grid.within + grid.harm), grid.partition(grid.within).group
    if "late" in sources:
        pooled = gaps.late_support(sample, variable, strata) >= gaps.FEWEST
        for group in np.flatnonzero(
            gaps.late_support(sample, variable, groups.group) < gaps.FEWEST
        ):
            wider = pooled[strata[groups.group == group][0]]
            text = (
                f"{domain_name(groups.labels[group])} has too few early or late respondents for a "
                "gap of its own, so MNAR1 and MNAR2 use "
                + ("that of its whole stratum." if wider else "none.")
            )
            yield Note(variable.name, text, "warning")
    if "harmed" in sources:
        answered = groups.member @ sample.by_cell(sample.linked & ~np.isnan(variable.values))
        for group in np.flatnonzero((answered == 0) & (groups.member @ gaps.harmed(sample) > 0)):
            text = (
                f"MNAR3 to MNAR5 leave {domain_name(groups.labels[group])} unshifted: no answers."
            )
            yield Note(variable.name, text, "warning")

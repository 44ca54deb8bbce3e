"""A made-up national health survey whose true values are known.

For a simulation, make one population and draw from it many times:

    population = make_population(seed=1)
    counts, true = count_tables(population), truth(population)
    survey = with_labels(draw_survey(population, 9000, np.random.default_rng(2)))

Taking part depends only on sex, age group, deprivation and harm (a linked hospital stay), so MAR
holds. The published weight knows nothing of harm, and leaves a bias. Questions are skipped at
random.
"""

from fullsample.simulation.annual.codebook import with_labels
from fullsample.simulation.annual.files import write_survey, write_year
from fullsample.simulation.annual.people import AnnualPopulation, make_population
from fullsample.simulation.annual.survey import draw_survey
from fullsample.simulation.annual.true_values import count_tables, truth

__all__ = [
    "AnnualPopulation",
    "count_tables",
    "draw_survey",
    "make_population",
    "truth",
    "with_labels",
    "write_survey",
    "write_year",
]

"""Uncertain links: the cells that a respondent may be in, and who is where in each imputation."""

import numpy as np
import polars as pl

from fullsample.core.study import Study
from fullsample.methods.correction.grid import Grid
from fullsample.methods.correction.population import cells_of
from fullsample.methods.correction.sample import Links, Sample
from fullsample.stats.design import summing
from fullsample.stats.link_draws import draw_links
from fullsample.stats.streams import stream
from fullsample.stats.types import Flags, Floats, Ints


def possible_rows(study: Study, grid: Grid) -> tuple[pl.DataFrame, Flags]:
    """The survey, then a copy of a respondent's row for each other cell they may be in."""
    survey = study.survey
    if study.candidates is None or not grid.outcomes:
        return survey, np.ones(len(survey), bool)
    assert study.wave.survey is not None and study.wave.survey.id is not None
    key, outcomes = study.wave.survey.id, list(grid.outcomes)
    others = study.candidates["outcomes"].struct.unnest().select(outcomes)
    others = others.with_columns(study.candidates["respondent"].alias(key)).unique()
    others = others.join(survey, on=[key, *outcomes], how="anti")
    others = others.join(survey.drop(outcomes), on=key).select(survey.columns)
    others = others.filter(cells_of(others, grid, list(grid.levels)) >= 0)
    rows = pl.concat([survey, others])
    return rows, np.arange(len(rows)) < len(survey)


def links_of(
    candidates: pl.DataFrame, ids: pl.Series, person: Ints, rows: pl.DataFrame, grid: Grid
) -> Links:
    outcomes = list(grid.outcomes)
    homes = pl.DataFrame({"respondent": ids, "code": person, "row": np.arange(len(rows))})
    on = ["respondent"]
    if outcomes:
        homes = homes.with_columns(outcomes=rows.select(outcomes).to_struct())
        wanted = candidates["outcomes"].struct.unnest().select(outcomes).to_struct()
        candidates, on = candidates.with_columns(outcomes=wanted), [*on, "outcomes"]
    found = candidates.join(homes, on=on).sort("code", "person")
    return Links(
        found["code"].to_numpy(),
        found["person"].cast(pl.Int64).fill_null(-1).to_numpy(),
        found["probability"].to_numpy(),
        found["row"].to_numpy(),
    )


def present(sample: Sample, batch: range) -> Floats | None:
    """Imputations by rows: who is analysed in which cell. With no link one is a non-participant."""
    links = sample.links
    if links is None:
        return None if sample.linked.all() else np.tile(sample.linked * 1.0, (len(batch), 1))
    rng = stream(sample.seed, "links", batch.start)
    chosen = (draw_links(links.respondent, links.person, links.probability, rng) for _ in batch)
    return np.array([np.bincount(links.row, flags, len(sample.cell)) for flags in chosen], float)


def standing_in(sample: Sample, present: Floats) -> Floats:
    """`present`, scaled so that the linked also carry the weight of the unlinked of their
    demographics. A register of non-participants does not hold the unlinked, so nothing else would.
    """
    groups = sample.grid.partition(sample.grid.within + sample.grid.demographics)
    group = groups.group[sample.cell]
    adder = summing(group, len(groups.labels), sample.weight)
    wanted, held = adder @ sample.listed, (adder @ present.T).T
    return np.asarray(present * (wanted / np.where(held > 0, held, 1))[:, group])

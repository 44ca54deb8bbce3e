"""The participants as every method starts from them: in a fixed order, with weights and design."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fullsample.core.errors import InputError
from fullsample.core.indicator import Indicator
from fullsample.core.inputs import Survey
from fullsample.core.rare_labels import RARE, rare_in
from fullsample.core.study import Study, design_columns, weights
from fullsample.readers.answers import Answers, read_answers
from fullsample.stats.design import Design
from fullsample.stats.factors import Factor, dense_ranks
from fullsample.stats.types import Flags, Floats, Ints


@dataclass(frozen=True, repr=False)
class SurveyData:
    settings: Survey
    rows: pl.DataFrame
    weight: Floats
    """By row: the weight that the method asked for, or 1."""
    source_row: Ints
    """Where each row stood before it was sorted."""
    uncounted: pl.DataFrame
    """See `Study.uncounted`."""
    person: Ints | None = None
    """Where one person has several rows, as with uncertain links, a code that they share."""
    whole: tuple[SurveyData, Flags] | None = None
    """For a subset: the data that it was taken from, and which of their rows it keeps."""

    @classmethod
    def of(
        cls, study: Study, order_by: Iterable[str | pl.Series | None], weight: str | None
    ) -> SurveyData:
        """The study's survey, sorted by these columns, of which any None is passed over.

        Name every column that a result depends on. Then rows that tie cannot be told apart, and
        neither a random draw nor a sum's last digit rests on the file's order.
        """
        survey, rows = study.wave.survey, study.survey
        assert survey is not None
        keys = [rows[key] if isinstance(key, str) else key for key in order_by if key is not None]
        order = sort_order(keys) if keys else np.arange(len(rows))
        rows = rows[order]
        return cls(survey, rows, weights(rows, weight), order, study.uncounted)

    def __len__(self) -> int:
        return len(self.weight)

    def subset(self, kept: Flags) -> SurveyData:
        """These rows alone. The others' clusters stay in the design, for the variance's sake."""
        if kept.all():
            return self
        return replace(
            self,
            rows=self.rows.filter(kept),
            weight=self.weight[kept],
            source_row=self.source_row[kept],
            person=None if self.person is None else self.person[kept],
            whole=(self, kept),
        )

    def answers(self, indicator: Indicator, labels: Sequence[str] | None = None) -> Answers:
        """See `fullsample.readers.answers.read_answers`."""
        return read_answers(self.rows[indicator.column], indicator, labels)

    def factor(self, column: str, levels: Sequence[str] | None = None) -> Factor:
        return Factor.of(self.rows[column], levels)

    def complete(self, columns: Iterable[str]) -> Flags:
        """The rows that have a value in every one of these columns."""
        found = np.ones(len(self), bool)
        for column in filter(pl.Series.has_nulls, map(self.rows.get_column, columns)):
            found &= column.is_not_null().to_numpy()
        return found

    @cached_property
    def design(self) -> Design:
        """The strata and clusters. A stratum of one cluster is refused unless a rule is set."""
        if self.whole:
            whole, kept = self.whole
            return replace(whole.design, psu=whole.design.psu[kept])
        survey, rows = self.settings, design_columns(self.rows, self.settings)
        psu = self.person
        if len(self.uncounted):
            rows = pl.concat([rows, self.uncounted.sort(pl.all())])
            psu = (
                None if psu is None else np.r_[psu, psu.max() + 1 + np.arange(len(self.uncounted))]
            )
        stratum = dense_ranks(rows["stratum"]) if survey.strata else None
        psu = dense_ranks(rows["psu"]) if survey.psu else psu
        design = Design.of(len(rows), stratum, psu, survey.lonely_psu)
        if survey.lonely_psu is None and len(lonely := np.flatnonzero(design.size == 1)):
            if not survey.strata:
                raise InputError("The survey has one cluster, so it has no sampling error.")
            # A short number is a stratum's code, however few hold it. Other text may be a name.
            rare = {x for x in rare_in(rows["stratum"]) if not (x.isdigit() and len(x) < 6)}
            strata = rows["stratum"].unique().sort().gather(lonely[:20])
            names = ", ".join(RARE if label in rare else label for label in strata)
            raise InputError(
                f"Survey column '{survey.strata}': only one cluster in stratum {names}. Merge "
                'strata, or set lonely_psu = "certainty", "adjust" or "average" under [survey].'
            )
        return replace(design, psu=design.psu[: len(self)])


def sort_order(columns: Sequence[pl.Series]) -> Ints:
    """The order that sorts rows by these columns, the first being the most significant."""
    table = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    return table.select(pl.arg_sort_by(table.columns)).to_series().to_numpy().astype(np.intp)

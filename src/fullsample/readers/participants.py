"""Which of the survey's rows count where: consenters, non-consenters and the weightless."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from fullsample.core.inputs import Survey
from fullsample.core.study import Study, design_columns
from fullsample.core.wave import BaseWave
from fullsample.readers import notes
from fullsample.readers.columns import read_column
from fullsample.readers.table import Table


@dataclass(frozen=True, repr=False)
class RowParts:
    """Every row is a consenter, one who refused linkage, or has a weight of zero."""

    wave: BaseWave
    survey: Survey
    weightless: pl.Series
    refused: pl.Series
    of_margins: Collection[str] = ()

    @classmethod
    def of(
        cls, wave: BaseWave, survey: Survey, table: Table, of_margins: Collection[str] = ()
    ) -> "RowParts":
        weightless = refused = pl.repeat(False, len(table.rows), eager=True)
        if column := survey.weight or survey.design_weight:
            weightless = read_column(table, column, "number").eq_missing(0)
            if weightless.all():
                raise table.fault(column, None, "every weight is zero. Check the column.")
            if weightless.any():
                table.note(notes.ZERO_WEIGHTS, int(weightless.sum()))
        if survey.consent:
            refused = ~read_column(table, survey.consent, "flag").eq_missing(1) & ~weightless
            if (refused | weightless).all():
                raise table.fault(survey.consent, None, "nobody consented. Check its codes.")
        return cls(wave, survey, weightless, refused, of_margins)

    def unused(self, column: str) -> pl.Series:
        """The rows whose value of this column no section uses, and so need not be sound."""
        return self.weightless | (self.refused & (column not in self._unlinked_columns))

    def blanked(self, table: Table, columns: Collection[str]) -> Table:
        """The table without its unused values. The weightless keep their strata and clusters."""
        if not (self.weightless | self.refused).any():
            return table
        unused: dict[str, pl.Series] = {}
        design = (self.survey.strata, self.survey.psu, self.survey.fpc)
        for column in columns:  # One of the file's columns may be read under two names.
            place, of_design = table[column].name, column in design
            rows = self.unused(column) & ~(self.weightless & of_design)
            unused[place] = rows & unused.get(place, True)
        blank = (pl.when(~rows).then(table.cells[p]).alias(p) for p, rows in unused.items())
        return replace(table, cells=table.cells.with_columns(blank))

    def split(self, study: Study) -> Study:
        """From a study whose survey holds every row."""
        rows, consenting = study.survey, ~(self.weightless | self.refused)
        rate = self.survey.consent_rate or int(consenting.sum()) / int((~self.weightless).sum())
        if consenting.all():
            return replace(study, consent_rate=rate)
        uncounted = design_columns(rows.filter(self.weightless), self.survey)
        stated = {"stratum": self.survey.strata, "psu": self.survey.psu}
        return replace(
            study,
            survey=rows.filter(consenting),
            non_consenters=rows.filter(self.refused & bool(self._unlinked_columns)),
            uncounted=uncounted.drop_nulls([key for key, column in stated.items() if column]),
            consent_rate=rate,
        )

    @cached_property
    def _unlinked_columns(self) -> set[str]:
        """All that the sections which use no linkage read, or nothing if there is none."""
        wave, survey, found = self.wave, self.survey, set[str]()
        for section in wave.sections():
            if not section.uses_linkage(wave):
                found.update(section.needs(wave).survey)
        if not found:
            return found
        found.update(column for each in wave.indicators() for column, _ in each.among)
        found.update(each.weight for each in wave.indicators() if each.weight)
        steps = (each for each in wave.sections() if each.supplies(wave).survey)
        found.update(column for step in steps for column in step.needs(wave).survey)
        found.update(
            filter(
                None,
                (
                    survey.id,
                    survey.weight,
                    survey.design_weight,
                    survey.strata,
                    survey.psu,
                    survey.fpc,
                ),
            )
        )
        if wave.cells and not wave.cells.outcomes:
            found.update(wave.cells.demographics, self.of_margins)
        return found - set(wave.cells.outcomes if wave.cells else ())

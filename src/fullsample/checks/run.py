"""Run the checks on a study: gather the evidence, have it judged, and word the verdicts."""

import polars as pl

from fullsample.checks import labels, rates, table
from fullsample.checks.evidence import Evidence
from fullsample.checks.order import category_order
from fullsample.checks.sources import Sources
from fullsample.core.check_settings import CheckName
from fullsample.core.errors import CheckError, SettingsError
from fullsample.core.study import Study
from fullsample.core.tables import Tables
from fullsample.expectations.suite import SUITE, caller, validate

_COLUMNS = ("check", "status", "description", "detail", "remedy", "reason")


def check(study: Study) -> Tables:
    """Return the `checks` table, or raise CheckError with every failure and that table."""
    checks = verdicts(study)
    failed = checks.filter(status="failed").select("check", "detail", "remedy")
    if len(failed):
        error = CheckError(
            *(
                f"Check {name} failed. {detail} {remedy} If the data are right, give your reason "
                f'under [checks.overrides]: {name} = "...".'
                for name, detail, remedy in failed.iter_rows()
            )
        )
        error.table = checks
        raise error
    return {"checks": checks}


def verdicts(study: Study) -> pl.DataFrame:
    """One row for each check that applies to this wave."""
    found, rows = {name: e for name, e in gather(study).items() if len(e.values)}, []
    if found:
        broken = caller.get()(
            validate, {name: each.values.tolist() for name, each in found.items()}
        )
        for name, expected in SUITE.items():
            if name not in found:
                continue
            status, detail, remedy, reason = "passed", found[name].remark, "", None
            if broken[name]:
                detail, remedy = found[name].explain(broken[name]), expected.remedy
                reason = study.wave.checks.overrides.get(name)
                status = "overridden" if reason else "failed" if expected.stops else "warning"
            rows.append((name, status, expected.description, detail, remedy, reason))
    return pl.DataFrame(rows, schema=dict.fromkeys(_COLUMNS, pl.String), orient="row")


def gather(study: Study) -> dict[CheckName, Evidence]:
    wave, found = study.wave, dict[CheckName, Evidence]()
    population = wave.population if wave.cells and study.cells["population_rows"].sum() else None
    if wave.checks.control_totals and not population:
        raise SettingsError("checks.control_totals needs [population] and [cells]. Add them.")
    if wave.cells is None:
        return found
    if (
        population
        and study.population_count
        and not (population.weight or wave.supplied().population)
    ):
        found |= table.examine_counts(study.cells, wave.cells.columns)
    found["control_totals"] = table.control_totals(study.cells, wave.cells.columns, wave.checks)
    if (sources := Sources.of(study)) is None:
        return found
    found["labels_agree"] = labels.labels_agree(sources)
    found["category_order"] = category_order(sources)
    found["thin_cells"] = labels.thin_cells(sources)
    if population:
        counts = sources.references[0]
        found["outcomes_alike"] = rates.outcomes_alike(sources, counts)
        if not population.weight:
            found["participants_have_population"] = labels.participants_have_population(study.cells)
        if wave.survey and wave.survey.response_rate:
            linked = len(sources.weight) / len(study.survey)
            rate = wave.survey.response_rate * study.consent_rate * linked
            found["outcomes_fit_response_rate"] = rates.outcomes_fit(sources, counts, rate)
            found["demographics_fit_response_rate"] = rates.demographics_fit(sources, counts, rate)
    return found

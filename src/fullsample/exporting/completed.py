"""One scenario's completed data, laid out for R, Stata and SPSS."""

from pathlib import Path

import numpy as np
import polars as pl

from fullsample.core.errors import SettingsError
from fullsample.exporting.columns import FileColumn
from fullsample.exporting.names import legal_names, unused_stem
from fullsample.exporting.setup_lines import FileDesign, FileImputations, SetUp
from fullsample.methods.correction.tables import COMPLETED, COMPLETED_FACTORS
from fullsample.stats.replicates import ReplicateDesign
from fullsample.store.version import Version

MOST_VALUES = 200_000_000
"""Rows times replicates."""
_OURS = {
    ".imp": ("Imputation_", "Imputation, or 0 for the data as observed"),
    ".id": ("person", "The same row in every imputation"),
    ".respondent": ("respondent", "The survey's id"),
    ".participant": ("participant", "1 for a participant, 0 for a rebuilt non-participant"),
    ".stratum": ("stratum", "Stratum. The non-participants have one of their own"),
    ".psu": ("psu", "Cluster"),
    ".fpc": ("fpc", "The share of the stratum's clusters that was sampled"),
    ".weight": ("weight", "Weight in this imputation"),
}


def completed_file(
    version: Version, scenario: str, variable: str | None, out: Path
) -> tuple[list[FileColumn], SetUp]:
    survey, long = version.settings().survey, _chosen(version, scenario, variable)
    assert survey is not None
    analysis, weights = long[".analysis"][0], long[".weight"].to_numpy()
    by_imputation = weights.reshape(long[".imp"].n_unique(), -1)
    # Stata and mice take everybody's weight from imputation 0, which has no non-participant's.
    fixed = bool((by_imputation[1:] == by_imputation[1]).all())
    first = by_imputation[1] if fixed else np.nan_to_num(by_imputation[0])
    weights = np.r_[first, by_imputation[1:].ravel()]
    long = long.with_columns(pl.Series(".weight", weights), pl.col(".participant").cast(int))
    used = [each.name for each in long if each.null_count() < len(each)]
    ours = [name for name in _OURS if name in used]
    theirs = [name for name in used if name not in (*_OURS, ".analysis", ".scenario")]
    wanted = [*(_OURS[name][0] for name in ours), *(name.lstrip(".") for name in theirs)]
    names = dict(zip([*ours, *theirs], legal_names(wanted, out.suffix.lower()), strict=True))
    columns = [FileColumn(long[name].alias(names[name]), _OURS[name][1]) for name in ours]
    columns += [FileColumn(long[name].alias(names[name]), name) for name in theirs]

    purpose = f"The completed data of {analysis} under {scenario}"
    if survey.replicates:
        rows = version.table(COMPLETED_FACTORS.name).filter(analysis=analysis, scenario=scenario)
        factors = rows["factors"].list.to_array(len(rows["factors"][0])).to_numpy()
        if len(long) * factors.shape[1] > MOST_VALUES:
            raise SettingsError(
                f"The completed data would hold over {MOST_VALUES:,} replicate weights. Run the "
                "wave with fewer `imputations`, or export the corrected weight instead."
            )
        stem, scale = (
            f"{unused_stem('rep', names.values())}_",
            survey.replicates.scales(len(factors.T)),
        )
        for number, own in enumerate(factors.T, 1):
            values = pl.Series(f"{stem}{number}", weights * np.resize(own, len(weights)))
            columns.append(FileColumn(values, f"Replicate weight {number}"))
        df = ReplicateDesign.of(factors, 1).df(long[".participant"].to_numpy()[: len(factors)] > 0)
        design = FileDesign(names[".weight"], purpose, stem, scale, survey.replicates.mse, df)
    else:
        roles = {name[1:]: names[name] for name in (".psu", ".stratum", ".fpc") if name in names}
        design = FileDesign(names[".weight"], purpose, clusters=roles, lonely=survey.lonely_psu)
    imputations = FileImputations(names[".imp"], names[".id"], [names[c] for c in theirs], fixed)
    return columns, SetUp(out, [design], imputations=imputations)


def _chosen(version: Version, scenario: str, variable: str | None) -> pl.DataFrame:
    """The rows of the scenario, and of the variable or its group."""
    held = COMPLETED.name in version.table_names(restricted=True)
    long = version.table(COMPLETED.name) if held else pl.DataFrame({".scenario": [""]})
    if scenario not in long[".scenario"]:
        raise SettingsError(
            f'{version} has no completed data for "{scenario}". Add export = ["{scenario}"] to a '
            "[[correct]] section, and run the wave again."
        )
    long = long.filter(pl.col(".scenario") == scenario)
    known = long[".analysis"].unique(maintain_order=True).to_list()
    groups = {each.variable: each.group or each.variable for each in version.settings().correct}
    analysis = groups.get(variable, variable) if variable else known[0] if len(known) == 1 else None
    if analysis not in known:
        raise SettingsError(f"Choose the completed data with --variable: {', '.join(known)}.")
    return long.filter(pl.col(".analysis") == analysis).sort(".imp", ".id")

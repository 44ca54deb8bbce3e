"""The annual report's uncorrected tables with svy, from 80 replicates.

    python annual_svy.py FOLDER

svy takes whole lists of indicators, and with `drop_nulls` estimates each from those who answered.
"""

import sys
from pathlib import Path

import polars as pl
import svy

GROUPINGS = [
    [], ["sex"], ["age_group"], ["deprivation"], ["area"], ["ethnic_group"], ["tenure"],
    ["sex", "age_group"], ["sex", "deprivation"], ["sex", "area"], ["sex", "ethnic_group"],
]  # fmt: skip
YES_OR_NO = [
    "smokes", "screened", "long_illness", "hypertension", "arthritis", "back_pain", "anxiety",
    "depression", "asthma", "poor_hearing", "diabetes", "poor_sight", "angina", "cancer", "copd",
    "heart_attack", "stroke", "kidney_disease",
]  # fmt: skip


def c(name):
    """A column, with its codes for no answer as null."""
    return pl.when(pl.col(name) >= 0).then(name)


def statistics():
    """By name, the column whose mean it is."""
    bmi = c("weight_kg") / (c("height_cm") / 100) ** 2
    units = pl.when(c("drinks") == 2).then(0).otherwise(c("drink_days") * c("drink_units"))
    plain = ["cigarettes", "systolic", "portions", "gp_visits", "life_satisfaction"]
    found = {name: c(name) == 1 for name in YES_OR_NO} | {name: c(name) for name in plain}
    found |= {"units": units, "over_14": units > 14, "bmi": bmi, "obese": bmi >= 30}
    found["wellbeing"] = sum(c(f"feeling_{item}") for item in range(1, 8))
    for ends in ((0, 25), (25, 30), (30, 999)):
        found[f"bmi_{ends[0]}"] = bmi.is_between(*ends, closed="left")
    for name, levels in {"general_health": 5, "activity": 3}.items():
        found |= {f"{name}_{code}": c(name) == code for code in range(1, levels + 1)}
    return {name: column.cast(pl.Float64) for name, column in found.items()}


def main(folder):
    file, columns = svy.read_sav(Path(folder) / "survey.sav"), statistics()
    replicates = [name for name in file.columns if name.startswith("repwt")]
    groups = pl.col("stratum", "psu", *dict.fromkeys(name for by in GROUPINGS for name in by))
    data = file.select(groups.cast(pl.Int64), "weight", "nurse_weight", *replicates, **columns)
    del file
    boot = svy.BootstrapWgts(prefix="repwt", n_reps=len(replicates))
    design = svy.Design(stratum="stratum", psu="psu", wgt="weight", rep_wgts=boot)
    ratio = pl.col("nurse_weight").fill_null(0) / pl.col("weight")
    nurse = data.with_columns(pl.col("weight", *replicates) * ratio)
    figures = 0
    for frame, asked in [(data, [n for n in columns if n != "systolic"]), (nurse, ["systolic"])]:
        estimation = svy.Sample(frame, design).estimation
        for by in GROUPINGS:
            found = estimation.mean(asked, by=by or None, method="replication", drop_nulls=True)
            figures += sum(len(table.estimates) for table in found)
    print(figures, "figures")


if __name__ == "__main__":
    main(sys.argv[1])

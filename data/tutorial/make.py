"""Write the tutorial's made-up files: an SPSS survey, a population workbook and its margins."""

from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat
import xlsxwriter

HERE, PEOPLE, INVITED = Path(__file__).parent, 600_000, 5_000
rng = np.random.default_rng(2019)

male, age = rng.integers(0, 2, PEOPLE), rng.integers(16, 75, PEOPLE)
decile = rng.integers(1, 11, PEOPLE)  # 1 is the most deprived
units = rng.gamma(1.2, 6 + 7 * male) * (rng.random(PEOPLE) < 0.86)
harm = rng.random(PEOPLE) < 1 / (1 + np.exp(3 + 0.22 * decile - 0.06 * units))
answers = rng.random(PEOPLE) < (0.55 + 0.015 * decile) * np.where(harm, 0.45, 1)

rows = np.flatnonzero(answers[:INVITED] & (age[:INVITED] >= 20) & (age[:INVITED] <= 64))
in_range = ((age[:INVITED] >= 20) & (age[:INVITED] <= 64)).sum()
reported = np.where(units[rows] > 0, units[rows].round(1), -1)
pyreadstat.write_sav(
    pl.DataFrame(
        {
            "serial": rows + 10_000,
            "sex": 2 - male[rows],
            "age": age[rows],
            "simd5": 6 - (decile[rows] + 1) // 2,
            "harm": harm[rows].astype(int),
            "int19wt": (0.63 / (0.55 + 0.015 * decile[rows])).round(4),
            "units": np.where(rng.random(len(rows)) < 0.02, -9, reported),
        }
    ),
    HERE / "survey.sav",
    variable_value_labels={
        "sex": {1: "Male", 2: "Female"},
        "simd5": {1: "Least deprived", 5: "Most deprived"},
        "harm": {0: "No", 1: "Yes"},
        "units": {-1: "Not applicable", -9: "Refused"},
    },
)

with xlsxwriter.Workbook(HERE / "population.xlsx") as book:
    book.add_worksheet("Notes").write(0, 0, "Made up. Decile 1 is the most deprived.")
    sheet = book.add_worksheet("Table 1")
    sheet.write(0, 0, "People by sex, deprivation decile, alcohol-related harm and age")
    table = [["Sex", "Decile", "Harm", "All ages", *map(str, range(16, 75))]]
    for sex, codes in ("Persons", (0, 1)), ("Males", (1,)), ("Females", (0,)):
        for level in range(1, 11):
            for label, harmed in ("No", False), ("Yes", True):
                here = np.isin(male, codes) & (decile == level) & (harm == harmed)
                counts = np.bincount(age[here], minlength=75)[16:].tolist()
                table.append([sex, level, label, sum(counts), *counts])
    for number, row in enumerate([*table, [], ["Source: made up for the tutorial"]], 2):
        sheet.write_row(number, 0, row)

everybody = pl.DataFrame(
    {
        "Sex": np.where(male, "Males", "Females"),
        "Age": age,
        "Age group": np.where(age < 45, "20 to 44", "45 to 64"),
        "Decile": decile,
        "harm": harm,
    }
)
adults = everybody.filter(pl.col("Age").is_between(20, 64))
(HERE / "published").mkdir(exist_ok=True)
for name, people, by, count in (
    ("people_by_age", everybody, ["Sex", "Age"], "Population"),
    ("people_by_deprivation", adults.slice(2500), ["Decile"], "Population"),  # Of another year.
    ("patients_by_age", adults.filter("harm"), ["Sex", "Age group"], "Number"),
    ("patients_by_deprivation", adults.filter("harm"), ["Decile"], "Number"),
):
    people.group_by(by).len(count).sort(by).write_csv(HERE / f"published/{name}.csv")

truth = units[(age >= 20) & (age <= 64)].mean()
print(f"Response rate {len(rows) / in_range:.2f}; true mean at ages 20 to 64, {truth:.2f}")

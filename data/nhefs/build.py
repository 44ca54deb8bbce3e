"""Build this example from the NHEFS cohort: `python data/nhefs/build.py [FOLDER]`.

The cohort is the population and everybody in it is invited. Only who takes part is simulated.
Needs the causaldata package, which ships the cohort.
"""

import json
import sys
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

RESPONSE, SEED = 0.55, 1
UNITS_PER_DRINK = 14 / 8  # grams of ethanol in a US drink, over those in a UK unit
AGE_GROUPS = ["25-34", "35-44", "45-54", "55-74"]
CELLS = ["sex", "age_group", "education", "death"]


def cohort() -> pd.DataFrame:
    raw = pd.read_stata(distribution("causaldata").locate_file("causaldata/nhefs/nhefs.dta"))
    # Days a week at the middle of each answer. Those whose answer is unknown are left out.
    days = raw.alcoholfreq.map({0: 6.0, 1: 2.5, 2: 2.5 * 12 / 52, 3: 6 / 52, 4: 0.0})
    # People who drink under 12 times a year were not asked how much: count one drink a time.
    drinks = raw.alcoholhowmuch.mask(raw.alcoholhowmuch.isna() & (raw.alcoholfreq >= 3), 1.0)
    people = pd.DataFrame(
        {
            "id": raw.seqn.astype(int),
            "sex": raw.sex.astype(int).map({0: "male", 1: "female"}),
            "age_group": pd.cut(raw.age, [24, 34, 44, 54, 74], labels=AGE_GROUPS),
            "education": raw.education.astype(int),
            "death": raw.death.astype(int),
            "units": (days * drinks.astype(float) * UNITS_PER_DRINK).round(2),
        }
    )
    return people.dropna().sort_values("id")


def participants(people: pd.DataFrame) -> pd.DataFrame:
    """Men, the young, the less educated and those who later died take part less often."""
    score = (
        -0.5 * (people.sex == "male")
        + 0.3 * people.age_group.cat.codes
        + 0.25 * people.education
        - 1.0 * people.death
    )
    level = brentq(lambda level: expit(level + score).mean() - RESPONSE, -20, 20)
    took_part = np.random.default_rng(SEED).random(len(people)) < expit(level + score)
    reached = took_part.groupby([people.sex, people.age_group]).transform("mean")
    return people.assign(weight=(1 / reached).round(6))[took_part]


def build(folder: Path) -> None:
    people = cohort()
    survey = participants(people)
    survey.to_csv(folder / "respondents.csv", index=False)
    counts = people.astype(dict.fromkeys(CELLS, "category")).groupby(CELLS, observed=False).size()
    counts.rename("count").to_csv(folder / "population_cells.csv")
    truth = {
        "response_rate": len(survey) / len(people),
        "death": people.death.mean(),
        "units": people.units.mean(),
    }
    rounded = {name: round(float(value), 4) for name, value in truth.items()}
    (folder / "truth.json").write_text(json.dumps(rounded, indent=2) + "\n")


if __name__ == "__main__":
    build(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)

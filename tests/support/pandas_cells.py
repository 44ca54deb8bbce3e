"""The peer for population cells, and an independent check on them: plain pandas.

python tests/support/pandas_cells.py FOLDER plain|categoricals [CELLS.csv]
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd

BASELINE, END = pd.Timestamp("2003-07-01"), pd.Timestamp("2011-07-01")
DEATH = "E244 F10 G312 G621 G721 I426 K292 K70 K852 K860 Q860 R780 X45 X65 Y15"
HOSPITAL = f"{DEATH} E512 O354 P043 T510 T511 T519 Y573 Y90 Y91 Z502 Z714 Z721"
CONDITIONS = ["main_condition", *(f"other_condition_{i}" for i in range(1, 6))]


def listed(codes, prefixes):
    if isinstance(codes.dtype, pd.CategoricalDtype):
        kinds = codes.cat.categories
        return codes.isin(kinds[listed(kinds.to_series(), prefixes)])
    plain = codes.str.upper().str.replace("[^A-Z0-9]", "", regex=True)
    return plain.str.startswith(tuple(prefixes.split()), na=False).to_numpy()


def read(file, columns, categorical=()):
    options = {"read_dictionary": list(categorical), "to_pandas_kwargs": {"date_as_object": False}}
    return pd.read_parquet(file, columns=columns, **options)


def cells(folder, categoricals=False):
    episodes = read(folder / "episodes.parquet", None, CONDITIONS if categoricals else ())
    episodes = episodes[episodes["admission_date"].between(BASELINE, END, "right")]
    admitted = [episodes["person_id"][listed(episodes[c], HOSPITAL)] for c in CONDITIONS]
    deaths = read(folder / "deaths.parquet", None)
    deaths = deaths[deaths["death_date"].between(BASELINE, END, "right")]
    harmed = pd.concat([*admitted, deaths["person_id"][listed(deaths["underlying_cause"], DEATH)]])
    wanted = ["person_id", "sex", "dob", "deprivation"]
    people = read(folder / "register.parquet", wanted, ["sex"] if categoricals else ())
    born = people["dob"].dt
    age = BASELINE.year - born.year - (100 * born.month + born.day > 701)
    people = people.assign(age_group=age // 5 * 5)[age.between(20, 64)]
    people["harm"] = people["person_id"].isin(harmed).astype(int)
    people["death"] = people["person_id"].isin(deaths["person_id"]).astype(int)
    counts = people.groupby(["sex", "age_group", "deprivation", "harm", "death"]).size()
    counts = counts.reset_index(name="count")
    return counts.assign(age_group=[f"{age}-{age + 4}" for age in counts["age_group"]])


if __name__ == "__main__":
    start, cpu = time.perf_counter(), time.process_time()
    counted = cells(Path(sys.argv[1]), sys.argv[2] == "categoricals")
    cost = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - cpu}
    if sys.argv[3:]:
        counted.to_csv(sys.argv[3], index=False)
    print(json.dumps(cost))

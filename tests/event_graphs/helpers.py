import polars as pl

import fullsample

TAKES_PART = {"participated": "yes"}


def counted(variables, *rows):
    return pl.DataFrame(list(rows), schema=[*variables.split(), "count"], orient="row")


def wave(frame, **section):
    """Every column but `count` is a variable, unless the section says otherwise."""
    section.setdefault("variables", [name for name in frame.columns if name != "count"])
    if "count" in frame.columns:
        section.setdefault("count", "count")
    return {"event_graph": [{"name": "g", "file": frame, **section}]}


def analyse(frame, **section):
    return fullsample.analyse(wave(frame, **section), checks=False)


def paths(tables, name="g"):
    """Each situation's labels from the root."""
    found = {"s0": ()}
    for row in tables["event_branches"].filter(name=name).iter_rows(named=True):
        if row["child"]:
            found[row["child"]] = (*found[row["situation"]], row["label"])
    return found


def partition(tables, by="stage", variable=None, name="g"):
    """Stages or positions, as sets of paths."""
    rows, path = tables["event_situations"].filter(name=name), paths(tables, name)
    if variable:
        rows = rows.filter(variable=variable)
    return {frozenset(path[s] for s in part["situation"]) for part in rows.partition_by(by)}


def sets(*groups):
    return {frozenset(tuple(path.split()) for path in group) for group in groups}


# These tables are made to match the figures in the text of Keeble et al. (2017).
NON_PARTICIPATION = counted(
    "gender smoking disease",
    *(
        (gender, smoking, disease, people)
        for gender, smoking, *counts in [
            ("female", "non-smoker", 3, 31),
            ("female", "smoker", 1, 2),
            ("female", None, 1, 2),
            ("male", "non-smoker", 3, 19),
            ("male", "smoker", 1, 2),
            ("male", None, 2, 3),
            (None, None, 4, 26),
        ]
        for disease, people in zip(("case", "control"), counts, strict=True)
    ),
)
NO_SMOKING_WITHOUT_GENDER = [{"gender": "missing", "smoking": ["smoker", "non-smoker"]}]


def binary(variables, labels, *rows):
    """From rows that end with the counts of the last variable's two labels."""
    return counted(
        variables,
        *((*row[:-2], label, n) for row in rows for label, n in zip(labels, row[-2:], strict=True)),
    )


REMINDERS = binary(
    "mode reminder participated",
    ("no", "yes"),
    *[
        ("mail", "no", 20, 10),
        ("mail", "yes", 5, 15),
        ("web", "no", 35, 15),
        ("web", "yes", 15, 35),
    ],
)
RELIABILITY = binary(
    "gender exposed disease",
    ("case", "control"),
    *[
        ("female", "no", 24, 6),
        ("female", "yes", 16, 104),
        ("male", "no", 8, 2),
        ("male", "yes", 32, 8),
    ],
)
INFORMED = {
    "equivalent_sample_size": 50,
    "prior": [
        {"variable": "exposed", "probabilities": {"yes": 0.2, "no": 0.8}},
        {"variable": "disease", "probabilities": {"case": 0.4, "control": 0.6}},
    ],
}
TWO_PHASES = counted(
    "mode first_reply reminder late_reply",
    ("mail", "no", "no", "no", 13),
    ("mail", "no", "no", "yes", 2),
    ("mail", "no", "yes", "no", 12),
    ("mail", "no", "yes", "yes", 8),
    ("mail", "yes", "(skip)", "(skip)", 15),
    ("web", "no", "no", "no", 20),
    ("web", "no", "no", "yes", 2),
    ("web", "no", "yes", "no", 30),
    ("web", "no", "yes", "yes", 20),
    ("web", "yes", "(skip)", "(skip)", 28),
)
EITHER_REPLY = {"first_reply": "yes", "late_reply": "yes"}

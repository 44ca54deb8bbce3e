"""The survey's questions, codes and labels."""

import polars as pl

REFUSED, UNKNOWN, NOT_ASKED = -9, -8, -1
NO_ANSWER = {REFUSED: "Refused", UNKNOWN: "Don't know", NOT_ASKED: "Not applicable"}
AGE_EDGES = [16, 25, 35, 45, 55, 65, 75, 95]
CONDITIONS = [
    "long_illness", "hypertension", "arthritis", "back_pain", "anxiety", "depression", "asthma",
    "poor_hearing", "diabetes", "poor_sight", "angina", "cancer", "copd", "heart_attack", "stroke",
    "kidney_disease",
]  # fmt: skip
SCALE = [f"feeling_{item}" for item in range(1, 8)]
FOLLOWS = {"drink_days": "drinks", "drink_units": "drinks", "cigarettes": "smokes"}
CATEGORIES = {  # coded 1, 2, ... in this order
    "sex": ["Male", "Female"],
    "age_group": ["16-24", "25-34", "35-44", "45-54", "55-64", "65-74", "75+"],
    "ethnic_group": ["White", "Asian", "Black", "Mixed", "Another"],
    "tenure": ["Owned", "Private rented", "Social rented"],
    "general_health": ["Very good", "Good", "Fair", "Bad", "Very bad"],
    "activity": ["Active", "Some", "Inactive"],
    **{name: ["Yes", "No"] for name in ["smokes", "screened", *CONDITIONS]},
}
QUESTIONS = {
    "drinks": "Drinks alcohol nowadays",
    "drink_days": "Days a week with a drink",
    "drink_units": "Units on a usual drinking day",
    "smokes": "Smokes cigarettes nowadays",
    "cigarettes": "Cigarettes a day (smokers)",
    "screened": "Cervical screening is up to date (women aged 25 to 64)",
    "height_cm": "Height (cm)",
    "weight_kg": "Weight (kg)",
    "systolic": "Systolic blood pressure (mmHg, nurse visit)",
    "portions": "Portions of fruit and vegetables yesterday",
    "gp_visits": "Visits to a doctor in the last year",
    "life_satisfaction": "Life satisfaction, 0 to 10",
    "general_health": "Health in general",
    "activity": "Physical activity",
    **{name: f"Wellbeing item {name[-1]}, 1 to 5" for name in SCALE},
    **{name: f"Reports {name.replace('_', ' ')}" for name in CONDITIONS},
}
BACKGROUND = {
    "deprivation": "Deprivation fifth (1 is the most deprived)",
    "harm": "Hospital stay for alcohol, drugs or smoking in five years (linked)",
    "weight": "Interview weight, calibrated to sex by age group, area and deprivation",
    "design_weight": "Inverse of the chance of being invited",
    "nurse_weight": "Weight for the nurse visit",
}


def value_labels(frame: pl.DataFrame) -> dict[str, dict[int, str]]:
    names = dict(CATEGORIES)
    if "area" in frame.columns:
        names["area"] = [f"Area {n:02}" for n in range(1, frame["area"].to_numpy().max() + 1)]
    return {name: dict(enumerate(names[name], 1)) for name in frame.columns if name in names}


def with_labels(frame: pl.DataFrame) -> pl.DataFrame:
    """Categories as text, and no answer as null. `drinks` keeps the codes that [derive] reads."""
    asked = [name for name in QUESTIONS if name in frame.columns]
    frame = frame.with_columns(pl.when(pl.col(name) >= 0).then(name) for name in asked)
    return frame.with_columns(
        pl.col(name).replace_strict(labels, return_dtype=pl.String)
        for name, labels in value_labels(frame).items()
    )

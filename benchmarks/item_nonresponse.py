"""Stepwise selection of both models and four estimators, beside the same in R's survey package.

R runs the small case to the end. At the paper's size it would take over an hour, so it times a
sample of its fits along a path of our selected terms, and reports the projected total.
"""

import json
from pathlib import Path

import fullsample
from benchmarks.harness import Case, Peer, Size
from tests.support.item_survey import CANDIDATES, simulate, wave

_SURVEYS = {
    "small": {"people": 5000, "strata": 20, "clusters": 400, "outcome_shift": 2},
    "usual": {},
    "large": {"people": 497_200, "clusters": 38_500},
}
_WAVE = """name = "item"

[survey]
file = "survey.csv"
weight = "weight"
strata = "stratum"
psu = "psu"

[[item_nonresponse]]
variable = "y"
candidates = {}
by = [["unmarried"]]
"""


def cases(size: Size, seed: int, folder: Path) -> list[Case]:
    folder = folder / "item_nonresponse"
    folder.mkdir(parents=True, exist_ok=True)
    rows = simulate(seed=seed, **_SURVEYS[size]).drop("chance")
    rows.write_csv(folder / "survey.csv")
    candidates = CANDIDATES[:40] if size == "small" else CANDIDATES
    (folder / "wave.toml").write_text(_WAVE.format(json.dumps(candidates)))

    script = ["Rscript", str(Path(__file__).parent / "peers" / "item_baseline.R"), str(folder)]
    terms: dict[str, object] = {"candidates": candidates}
    peer = Peer("R survey", script)
    if size != "small":
        terms["path"] = _path(rows)
        peer = Peer("R survey (projected)", [*script, "--project"])
    (folder / "terms.json").write_text(json.dumps(terms))
    return [Case("item non-response", folder / "wave.toml", [peer])]


def _path(rows: object) -> dict[str, list[str]]:
    tables = fullsample.analyse(wave(rows, candidates=CANDIDATES, nonlinear=False), checks=False)
    columns = tables["item_models"].filter(tables["item_models"]["column"].is_in(CANDIDATES))
    models = {"answered": "response", "y": "outcome"}
    return {key: columns.filter(model=name)["column"].to_list() for key, name in models.items()}

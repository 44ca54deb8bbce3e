"""The main job, Table 4 of Gray et al., beside R's mice, survey and mitools."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Case, Peer, Size
from fullsample.simulation import PAPER_INVITED
from fullsample.wave import load_wave
from tests.support.wave_folders import write_wave

INVITED = {"small": PAPER_INVITED // 4, "usual": PAPER_INVITED, "large": 10 * PAPER_INVITED}
_SECTION = """
[[correct]]
variable = "{variable}"
within = ["sex"]
by = [["sex", "age_group", "deprivation"], ["age_group"]]
calls = "calls"
scenarios = "paper"
custom = [{{ name = "expert", shifts = [{{ where = {{ harm = 1 }}, delta = 20 }}] }}]
"""


def cases(size: Size, seed: int, folder: Path) -> list[Case]:
    wave = write_wave(folder / "one", seed=seed, invited=INVITED[size])
    found = [Case("correction", wave, [_peer("R mice + survey", wave)])]
    if size == "large":
        usual = write_wave(folder / "usual", seed=seed)
        many = _twenty_variables(
            write_wave(folder / "many", seed=seed, invited=INVITED[size]), seed
        )
        name = "correction, 20 variables x 12 scenarios x 100 domains"
        found.append(Case(name, many, [_peer("R, 1 variable, a tenth of the rows", usual)]))
    return found


def _peer(name: str, wave: Path) -> Peer:
    survey = load_wave(wave).survey
    script = Path(__file__).parent / "peers" / "correction.R"
    response = survey.response_rate * survey.consent_rate
    return Peer(name, ["Rscript", str(script), str(wave.parent), str(response)])


def _twenty_variables(wave: Path, seed: int) -> Path:
    rng, file = np.random.default_rng(seed), wave.with_name("respondents.csv")
    people = pl.read_csv(file)
    answers = {
        f"amount_{i}": (people["units"] * pl.Series(rng.lognormal(0, 0.5, len(people)))).round(1)
        for i in range(20)
    }
    people.with_columns(**answers).write_csv(file)
    head = wave.read_text().partition("[[correct]]")[0]
    wave.write_text(head + "".join(_SECTION.format(variable=name) for name in answers))
    return wave

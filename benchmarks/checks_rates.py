"""How often the checks stop a sound wave, and how often they catch a reversed scale.

python -m benchmarks.checks_rates [--waves 1000] [--only made-up]
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fullsample import pipeline
from fullsample.simulation import Universe, made_up
from tests.support.check_rates import stops
from tests.support.cohorts import INVITED, available, cohort


def designs() -> Iterator[tuple[str, Universe, int, bool]]:
    for name in available():
        yield name, cohort(name), INVITED[name], False
    plain, invited = cohort("made-up"), INVITED["made-up"]
    yield "made-up, MNAR", made_up(mechanism="mnar"), invited, False
    yield "made-up, a tenth of the size", plain, invited // 10, False
    yield "made-up, ten times the size", plain, invited * 10, False
    yield "made-up, 5% response", made_up(response=0.05), invited, False
    yield "made-up, 99% response", replace(made_up(response=0.99), consent=1), invited, False
    yield "made-up, very unequal weights", replace(plain, rate=plain.rate**2.5), invited, False
    for name in available():
        yield f"{name}, a register and no population", cohort(name), INVITED[name], True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waves", type=int, default=1000)
    parser.add_argument("--only", default="", help="the designs whose name holds this")
    options = parser.parse_args()
    pipeline.blas().limit(limits=1)
    print("| Design | Sound waves stopped | By | Reversals caught |\n|---|---|---|---|")
    for name, universe, invited, register in designs():
        if options.only in name:
            sound = stops(universe, invited, options.waves, register=register)
            turned = stops(universe, invited, options.waves // 2, True, register)
            causes = Counter(check for wave in sound for check in wave)
            caught = np.sum(["category_order" in wave for wave in turned])
            print(
                f"| {name} | {sum(map(bool, sound))} of {len(sound)} | {', '.join(causes)} "
                f"| {caught} of {len(turned)} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

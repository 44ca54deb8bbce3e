"""How often the indices' ranges and intervals cover the true bias, with and without weights.

Run `python -m benchmarks.selection_bias_coverage [RUNS]`. One auxiliary has correlation 0.5 with
the outcome, and the binary outcome has prevalence 0.3. About 500 of 20,000 people take part.
"""

import sys

import numpy as np

from tests.support.selection_bias_studies import against_gibbs, covered, slope_covered

MECHANISMS = [(0.3, 0.0, 0.0), (0.15, 0.15, 0.5), (0.0, 0.3, 1.0), (0.3, -0.3, None)]
"""Log odds of taking part on the proxy and on the outcome, and the phi that they amount to."""
DESIGNS = ["volunteers", "weights", "weights and clusters"]


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    columns = ["range", "prior", "true phi", "adjusted"]
    names = [f"{index} {column}" for index in ("SMUB", "MUBP") for column in columns]
    print(f"| Sample | Log odds (proxy, outcome) | {' | '.join(names)} |\n{'|---' * 10}|")
    for design in DESIGNS:
        for mechanism in MECHANISMS:
            hits = np.array([covered(seed, design, mechanism) for seed in range(runs)], float)
            cells = ["" if np.isnan(share) else f"{share:.0%}" for share in hits.mean(axis=0)]
            print(
                f"| {design} | {mechanism[0]}, {mechanism[1]} | {' | '.join(cells)} |", flush=True
            )
    print("\n| Sample | True phi | Linear slope | Probit slope |\n|---|---|---|---|")
    for design in DESIGNS:
        for mechanism in MECHANISMS[0:3:2]:
            hits = np.mean([slope_covered(seed, design, mechanism) for seed in range(runs)], axis=0)
            print(f"| {design} | {mechanism[2]:g} | {hits[0]:.0%} | {hits[1]:.0%} |", flush=True)
    print("\n| Participants | Largest difference from Gibbs sampling |\n|---|---|")
    for rows in (50, 100, 300, 1000, 3000):
        gaps = [against_gibbs(rows, 20_000, seed) for seed in range(3)]
        print(f"| {rows:,} | {max(gaps):.1%} of the interval's width |")

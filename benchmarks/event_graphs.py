"""Speed of chain event graphs, beside cegpy."""

import sys
from pathlib import Path

from benchmarks.harness import Case, Peer, Size
from tests.support.event_trees import simulate

SITUATIONS = {"small": (31, 31), "usual": (117, 117), "large": (2187, 55)}
"""Ours and cegpy's. It does not finish a large tree, so there it gets one of 55 situations."""


def cases(size: Size, seed: int, folder: Path) -> list[Case]:
    ours, theirs = SITUATIONS[size]
    for situations in (theirs, ours):
        people = simulate(situations, seed)
        people.write_csv(folder / f"events-{situations}.csv")
    wave = folder / f"events-{ours}.toml"
    wave.write_text(
        f'[[event_graph]]\nfile = "events-{ours}.csv"\nvariables = {people.columns}\n'
        'outcome = { participated = "yes" }\nequivalent_sample_size = 4\n'
    )
    script = Path(__file__).parents[1] / "tests/support/cegpy_graph.py"
    command = [sys.executable, str(script), str(folder / f"events-{theirs}.csv"), "4"]
    peer = Peer(f"cegpy, {theirs} situations", command)
    return [Case(f"event graph, {ours:,} situations", wave, [peer])]

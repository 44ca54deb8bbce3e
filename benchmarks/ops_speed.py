"""What a whole command costs beside its floor, and what many waves and versions add.

    python -m benchmarks.ops_speed [REPEATS]

The floor is the same command, flow, checks and scenarios on a wave with next to no work in it:
300 people invited, and the fewest imputations. Every run goes into a new store.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.harness import measure, middle
from fullsample.simulation.made_up import PAPER_INVITED
from fullsample.store import Store
from fullsample.store.manifest import Fingerprint
from fullsample.store.writer import writing
from tests.support.wave_folders import COMMAND, write_wave


def multiply(store: Store, wave: str, total: int) -> None:
    """Store the latest version's files again, until the wave has `total` versions."""
    last = store.open(wave)
    manifest = last.manifest
    made_from = {key: manifest[key] for key in Fingerprint.__annotations__}
    files = {name: (last.path / name).read_bytes() for name in manifest["outputs"]}
    for _ in range(total - last.version):
        with writing(store, wave, Path(manifest["run"]["wave_file"])) as writer:
            writer.log("started")
            writer.commit(made_from, manifest["checks"], files)


def main(repeats: int = 3) -> None:
    def timed(name: str, arguments: Callable[[], list[object]], times: int = repeats) -> None:
        cost = middle([measure([*COMMAND, *map(str, arguments())]) for _ in range(times)])
        line = f"{cost.seconds:6.2f} s  {cost.cpu_seconds:6.2f} s CPU  {cost.peak_mb:4.0f} MB"
        print(f"{name:34}{line}", flush=True)

    with TemporaryDirectory() as temporary:
        folder = Path(temporary)

        def afresh(*waves: Path) -> Callable[[], list[object]]:
            return lambda: ["run", *waves, "--store", mkdtemp(dir=folder)]

        usual = write_wave(folder / "usual")
        timed("the floor", afresh(write_wave(folder / "floor", invited=300, imputations=2)))
        timed("the paper's size", afresh(usual))
        timed("ten times that", afresh(write_wave(folder / "large", invited=10 * PAPER_INVITED)))
        twenty = [write_wave(folder / f"w{seed}", f"w{seed}", seed) for seed in range(20)]
        timed("20 waves in one command", afresh(*twenty), times=1)

        store = ["--store", folder / "store"]
        measure([*COMMAND, "run", str(usual), *map(str, store)])
        for total in (1, 1000):
            multiply(Store(folder / "store"), "health", total)
            for command in (["run", usual], ["show", "health"], ["versions"]):
                name = "unchanged run" if command[0] == "run" else command[0]
                timed(f"{name}, with {total} stored", lambda c=command: [*c, *store])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

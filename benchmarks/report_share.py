"""What the report adds to the whole command on the demo: `python -m benchmarks.report_share`.

Its cost is that of importing its modules and drawing it, in a process that has not yet done so.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import fullsample.pipeline  # noqa: F401  A run has loaded this before it needs the report.
from benchmarks.harness import measure
from fullsample.core.view import View
from fullsample.store import Store
from tests.support.wave_folders import COMMAND


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name) / "demo"
        measure([*COMMAND, "demo", str(folder)])
        store = Store(Path(name) / "store")
        whole = measure([*COMMAND, "run", str(folder / "wave.toml"), "--store", str(store.root)])
        version = store.open(store.waves()[0])
        wave, tables = version.settings(), version.tables(restricted=True)

        start = time.process_time()
        from fullsample.report import charts, files, render  # noqa: F401

        cost = time.process_time() - start
        wave.methods()
        start = time.process_time()
        page = render.render(drawn := View.of(wave, tables), version.manifest)
        files.files(drawn)
        cost += time.process_time() - start

        out = ["--store", str(store.root), "--out", f"{name}/out"]
        release = measure([*COMMAND, "release", version.wave, *out])
    print(f"run: {whole.seconds:.2f} s, {whole.cpu_seconds:.2f} s of CPU")
    print(f"report: {cost:.3f} s of CPU, {len(page) / 1000:.0f} kB")
    print(f"adds {cost / (whole.seconds - cost):.1%} to the time, and", end=" ")
    print(f"{cost / (whole.cpu_seconds - cost):.1%} to the CPU")
    print(f"release: {release.seconds:.2f} s, {release.cpu_seconds:.2f} s of CPU")


if __name__ == "__main__":
    main()

"""Write the small store that every later release must open and verify.

    python -m tests.ops.make_store

Once a format is released, its store never changes. A new format gets a store of its own.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import fullsample
from benchmarks.ops_waves import write_wave
from fullsample.store.manifest import FORMAT

if __name__ == "__main__":
    kept = Path(__file__).with_name(f"store_format_{FORMAT}")
    with TemporaryDirectory() as folder:
        for seed in (1, 2):
            wave = write_wave(Path(folder), "first", seed, 600, imputations=5, scenarios='["MAR"]')
            wave.write_text(wave.read_text().replace(', ["sex", "deprivation"]', ""))
            version = fullsample.run(wave)
        shutil.rmtree(kept, ignore_errors=True)
        shutil.copytree(version.path.parent, kept / "first", ignore=shutil.ignore_patterns(".*"))
    (kept / ".gitattributes").write_text("* -text\n")

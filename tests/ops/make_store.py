"""Write the small store that every later release must open and verify. Needs Linux.

    python -m tests.ops.make_store

Once a format is released, its store never changes. A new format gets a store of its own.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import fullsample
from fullsample.store.manifest import FORMAT
from tests.support.wave_folders import write_wave

# In namespaces of its own, so that the manifests name a made-up host, user and folder.
DISGUISE = 'hostname example && mount -t tmpfs none /srv && LOGNAME=analyst "$@"'


def make(folder):
    kept = Path(__file__).with_name(f"store_format_{FORMAT}")
    inputs = kept.with_name(f"{kept.name}_inputs")
    for seed in (1, 2):
        wave = write_wave(folder, "first", seed, 600, imputations=5, scenarios='["MAR"]')
        wave.write_text(wave.read_text().replace(', ["sex", "deprivation"]', ""))
        version = fullsample.run(wave)
        # Kept, since another processor would make weights that differ in their last digit.
        (inputs / f"v{seed}").mkdir(parents=True, exist_ok=True)
        for file in folder.glob("*.csv"):
            shutil.copy(file, inputs / f"v{seed}")
    shutil.rmtree(kept, ignore_errors=True)
    shutil.copytree(version.path.parent, kept / "first", ignore=shutil.ignore_patterns(".*"))
    for each in (kept, inputs):
        (each / ".gitattributes").write_text("* -text\n")


if __name__ == "__main__":
    if sys.argv[1:]:
        make(Path(sys.argv[1]))
    else:
        again = [sys.executable, "-m", "tests.ops.make_store", "/srv/surveys"]
        private = ["unshare", "--map-root-user", "--uts", "--mount"]
        subprocess.run([*private, "sh", "-c", DISGUISE, "sh", *again], check=True)

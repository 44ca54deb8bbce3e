import json
import shutil
import subprocess

import pytest


@pytest.fixture
def r():
    """Run R lines in a folder, and return the last one's value."""
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")

    def run(folder, *lines):
        *first, last = lines
        script = "\n".join([*first, f'cat("\\n", jsonlite::toJSON({last}, digits = I(14)))'])
        (folder / "test.R").write_text(script)
        done = subprocess.run(["Rscript", "test.R"], cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout.splitlines()[-1])

    return run

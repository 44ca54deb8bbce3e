"""Kill a run, fill its disk or race it, and see that the store is still sound."""

import json
import re
import shlex
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock

from fullsample.store import Store
from fullsample.store.verify import verify
from tests.support.wave_folders import COMMAND

VICTIMS = ("the command", "its host", "a helper", "every process")


def start(wave: Path, store: Path) -> subprocess.Popen[str]:
    command = [*COMMAND, "run", str(wave), "--store", str(store), "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(run: subprocess.Popen[str]) -> dict[str, object]:
    output, messages = run.communicate()
    assert run.returncode == 0, messages
    return json.loads(output)


def reseed(wave: Path, seed: int, to: Path | None = None) -> Path:
    (to or wave).write_text(re.sub(r"seed = \d+", f"seed = {seed}", wave.read_text()))
    return to or wave


def left_running(store: Path, patience: float = 10) -> list[psutil.Process]:
    """The host and its helpers all work in a folder of the store."""
    deadline = time.monotonic() + patience
    while True:
        everyone = psutil.process_iter(["cwd"])
        found = [p for p in everyone if Path(p.info["cwd"] or "/").is_relative_to(store)]
        if not found or time.monotonic() > deadline:
            return found
        time.sleep(0.05)


def assert_sound(store: Path) -> None:
    assert not left_running(store), "a process outlived its command"
    for lock in store.rglob("*.lock"):
        with FileLock(lock, timeout=5):  # A killed process takes a moment to end.
            pass
    held = Store(store)
    for wave in held.waves() if store.exists() else ():
        assert sorted(store.glob(f"{wave}/v*")) == [v.path for v in held.versions(wave)]
        if held.versions(wave):
            verify(held, wave)


def kill_one(wave: Path, store: Path, victim: str, after: str, delay: float) -> None:
    """Kill `delay` seconds after the run prints `after`."""
    with start(wave, store) as run:
        assert run.stderr
        any(after in line for line in run.stderr)
        time.sleep(delay)
        family = [psutil.Process(run.pid)]
        family += family[0].children(recursive=True)
        chosen = dict(zip(VICTIMS, (family[:1], family[1:2], family[2:][-1:], family), strict=True))
        for process in chosen[victim]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        run.communicate(timeout=300)
    assert_sound(store)


def four_writers(wave: Path, store: Path) -> list[object]:
    """The version that each of four commands, with four seeds for one wave, was given."""
    files = [reseed(wave, seed, wave.with_name(f"writer{seed}.toml")) for seed in range(4)]
    versions = [finish(run)["version"] for run in [start(file, store) for file in files]]
    assert_sound(store)
    return versions


def full_disk(wave: Path, disk: Path, kilobytes_free: int) -> list[str]:
    """Run on a nearly full disk, then with room. Returns what the first run said, and its status.

    The disk is a small one in a mount namespace of its own, which Linux lets any user make.
    """
    disk.mkdir(exist_ok=True)
    run = shlex.join([*COMMAND, "run", str(wave), "--store", "store", "--json"])
    script = f"""
        mount -t tmpfs -o size=16m none "$1" && cd "$1" || exit
        head -c {16 * 1024 - kilobytes_free}K /dev/zero > filler
        {run} 2>&1; echo "status $?"
        rm filler
        {run} >&2 && {shlex.join(COMMAND)} verify "$(ls store)" --store store >&2
    """
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", str(disk)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not left_running(disk)
    return done.stdout.splitlines()

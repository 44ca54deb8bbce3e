"""Start the host, hear what it says, and see that it and its helpers end."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import IO

from fullsample.flows.request import RunRequest
from fullsample.runner.environment import for_host

_MAIN = "from fullsample.runner.host import main; main()"


@contextmanager
def hosted(request: RunRequest) -> Iterator[Iterator[object]]:
    """The host's messages: progress as text, an outcome for each wave, or what stopped it."""
    with (
        TemporaryDirectory(prefix="fullsample-") as scratch,
        subprocess.Popen(
            [sys.executable, "-P", "-c", _MAIN, scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=for_host(request)
            | {"TMPDIR": scratch},  # So that a killed run leaves no spilt rows.
            process_group=0,
        ) as host,
    ):
        assert host.stdin and host.stdout
        try:
            host.stdin.write(pickle.dumps(request))
            host.stdin.flush()
            yield _messages(host.stdout)
        except BaseException:
            host.terminate()  # It logs the run as stopped, or pauses its schedules.
            with suppress(subprocess.TimeoutExpired):
                host.wait(20 if request.schedule else 4)
            raise
        finally:
            _kill(host)


def _messages(pipe: IO[bytes]) -> Iterator[object]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)


def _kill(host: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        host.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(host.pid, signal.SIGKILL)

"""The process in which flows run.

It reads a request from its input and reports on its output. Its argument is its temporary folder.
"""

import gc
import operator
import os
import pickle
import secrets
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module, metadata
from multiprocessing.connection import Connection
from pathlib import Path

from fullsample.core.errors import SettingsError
from fullsample.core.redaction import debugging, is_failure, made_safe
from fullsample.expectations import suite
from fullsample.flows import context
from fullsample.flows.loopback import LOOPBACK
from fullsample.flows.request import RunRequest
from fullsample.runner import environment
from fullsample.runner.helper import Helper

Send = Callable[[object], None]


def main() -> None:
    gc.disable()  # Imports make no garbage, and looking for it costs a third of their time.
    request: RunRequest = pickle.load(sys.stdin.buffer)
    os.chdir(request.home)  # Prefect reads .env and prefect.toml from the working folder.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=_end_with_caller, daemon=True).start()
    send = _take_output()
    try:
        with ExitStack() as stack:
            _work(request, send, stack)
    except BaseException as error:
        if is_failure(error):
            send(made_safe(error))
    finally:
        os._exit(0)  # Nothing is left to save, and taking the imports apart costs a second.


def _work(request: RunRequest, send: Send, stack: ExitStack) -> None:
    context.progress.set(send)
    checker = None
    if (
        not request.schedule
        and not request.options.dask
        and any(each.has_checks for each in request.targets)
    ):
        checker = _start(stack, "Great Expectations", _validate)
        suite.caller.set(lambda *call: checker.ask(call))
    server = None if request.options.prefect_url else _start_server(request, stack)

    from fullsample.flows import session

    if not request.schedule:
        session.preload(request)
    gc.freeze()
    gc.enable()
    if server:
        server.answer()
        server.watch(partial(_give_up, send))  # Prefect would keep calling it for minutes.
        if request.schedule:  # Otherwise `connected` sees that nothing is left to save.
            stack.callback(server.ask, "stop")
    with session.connected(request):
        if request.schedule:
            from fullsample.flows.schedule import serve

            serve(request, request.schedule)
        else:
            session.run(request, send)
        if checker:
            checker.kill()


def _start(stack: ExitStack, name: str, main: Callable[..., None], *arguments: object) -> Helper:
    helper = Helper(name, main, *arguments)
    stack.callback(helper.join)
    stack.callback(helper.kill)
    return helper


def _start_server(request: RunRequest, stack: ExitStack) -> Helper:
    port = request.schedule.port if request.schedule else 0
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise SettingsError(f"Cannot listen on port {port} of loopback: {reason}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply waits 40 ms.
    credential = f"fullsample:{secrets.token_urlsafe(24)}"
    # A database to each release of Prefect, so that none is ever migrated.
    database = Path(metadata.version("prefect"), "prefect.db")
    os.environ.update(environment.for_own_server(listener.getsockname()[1], credential, database))
    from fullsample.flows.server import serve  # And so Prefect's core, which the fork inherits.

    with listener:
        return _start(stack, "Prefect's server", serve, listener, database, bool(request.schedule))


def _validate(pipe: Connection) -> None:
    """Load Great Expectations, then make the calls that arrive."""
    if sys.platform != "win32":
        os.nice(3)  # The server is needed first. Any more would starve this on a busy machine.
    import_module("fullsample.expectations.validation")
    gc.freeze()
    gc.enable()
    while True:
        try:
            pipe.send(operator.call(*pipe.recv()))
        except EOFError:
            return
        except Exception as error:
            pipe.send(made_safe(error))


def _take_output() -> Send:
    """Keep the caller's pipe for our messages. What a library prints may quote data: drop it."""
    channel, turn = os.fdopen(os.dup(1), "wb"), threading.Lock()
    if not debugging():
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    os.dup2(2, 1)

    def send(message: object) -> None:
        with turn, suppress(BrokenPipeError):
            channel.write(pickle.dumps(message))
            channel.flush()

    return send


def _give_up(send: Send, error: Exception) -> None:
    send(error)
    _end_all()


def _end_with_caller() -> None:
    os.read(0, 1)  # The input closes however the caller ends.
    shutil.rmtree(sys.argv[1], ignore_errors=True)
    _end_all()


def _end_all() -> None:
    """This process leads a group of its own."""
    if sys.platform != "win32":
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)

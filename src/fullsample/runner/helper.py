"""A child process that cannot outlive its parent."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from fullsample.core.redaction import InternalError, made_safe


class Helper:
    """Runs `main(pipe, *arguments)`. Start it before any library has started a thread."""

    def __init__(self, name: str, main: Callable[..., None], *arguments: object) -> None:
        # A fork inherits the imports so far, which is the point; only on Linux is that safe.
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self._name, self._turn, self._killed = name, threading.Lock(), False
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_live, args=(main, theirs, *arguments))
        self._process.start()
        theirs.close()

    def ask(self, question: object) -> Any:
        with self._turn:
            with suppress(OSError):  # If it has ended, it may have said why.
                self._pipe.send(question)
            return self.answer()

    def answer(self) -> Any:
        try:
            answer = self._pipe.recv()
        except (EOFError, OSError):
            raise self._gone() from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def watch(self, alarm: Callable[[Exception], object]) -> None:
        """Raise the alarm, from another thread, if the process ends before `kill`."""

        def keep_watch() -> None:
            wait([self._process.sentinel])
            if not self._killed:
                alarm(self._gone())

        threading.Thread(target=keep_watch, daemon=True).start()

    def kill(self) -> None:
        self._killed = True
        self._process.kill()

    def join(self) -> None:
        self._process.join()

    def _gone(self) -> Exception:
        return InternalError(f"The process for {self._name} ended early. Memory may have run out.")


def _live(main: Callable[..., None], pipe: Connection, *arguments: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The parent decides when.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        main(pipe, *arguments)
    except Exception as error:
        pipe.send(made_safe(error))
    finally:
        os._exit(0)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)

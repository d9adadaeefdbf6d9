"""Work that may block, such as connecting or writing, done on another thread so that ingestion never waits for it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

Spawn = Callable[..., Future[Any]]  # takes a function and its arguments


def spawner(wake: Callable[[], None]) -> Spawn:
    """Each job gets a thread of its own which, unlike a pool's, cannot keep the process from ending."""

    def spawn(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()

        def work() -> None:
            nonlocal arguments
            try:
                result = function(*arguments)
                arguments = ()  # a checkpoint's copy of the models must be gone before the next is made
                future.set_result(result)
            except Exception as error:
                future.set_exception(error)
            wake()

        threading.Thread(target=work, daemon=True).start()
        return future

    return spawn


def disk_problem(job: Future[Any]) -> str | None:
    """Why a finished write failed, if it did. Anything but an OSError is a bug, and is raised."""
    error = job.exception()
    if isinstance(error, OSError):
        error.__traceback__ = None  # it holds on to all that was to be written
        return error.strerror or str(error)
    job.result()
    return None

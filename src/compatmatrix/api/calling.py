"""Calls a job on behalf of a program.

The job runs in a thread of its own, where it installs no signal handler. The caller's thread waits
for it and receives its events, so a callback needs no lock, and a notebook shows what it prints in
the right cell.
"""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from compatmatrix.api.events import Event, EventObserver
from compatmatrix.errors import NoVerdictError

T = TypeVar("T")
OnEvent = Callable[[Event], object]

# On Windows, Ctrl-C does not end a wait that has no timeout.
_WAKE_SECONDS = 0.2


def call_job(
    job: Callable[[EventObserver], T], cancel: threading.Event, on_event: OnEvent | None
) -> T:
    """Return the job's result.

    If the caller is interrupted, or `on_event` raises, the job is cancelled and its processes are
    ended before the exception goes on.
    """
    events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
    with ThreadPoolExecutor(1, thread_name_prefix="compatmatrix") as executor:
        try:
            future = executor.submit(job, EventObserver(events.put))
            future.add_done_callback(lambda _: events.put(None))
            _deliver(events, on_event)
        except BaseException:
            cancel.set()
            raise
    try:
        return future.result()
    except OSError as error:
        raise NoVerdictError(str(error)) from error


def _deliver(events: "queue.SimpleQueue[Event | None]", on_event: OnEvent | None) -> None:
    """Pass on events until the None that follows the last of them."""
    while True:
        try:
            event = events.get(timeout=_WAKE_SECONDS)
        except queue.Empty:
            continue
        if event is None:
            return
        if on_event:
            on_event(event)

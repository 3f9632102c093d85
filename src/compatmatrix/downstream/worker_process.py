"""Starts the worker for one dependent, and passes on what it says."""

import logging
import queue
import sys
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

import msgspec

from compatmatrix.downstream.answer import Dependent
from compatmatrix.downstream.task import Concluded, Doing, Logged, Message, Said, Task
from compatmatrix.errors import CancelledError, NoVerdictError
from compatmatrix.processes.tree import POLL_SECONDS, Tree

_SECONDS_TO_STOP = 5
_log = logging.getLogger(__name__)


class Observer(Protocol):
    def note(self, text: str) -> None:
        """Hear of a step that has ended."""

    def progress(self, name: str, doing: str, /) -> None:
        """Hear what is being done for a dependent."""


def run_worker(
    task: Task, variables: Mapping[str, str], observer: Observer, cancel: threading.Event
) -> Dependent:
    """Return what the worker concludes. `variables` are all that it and its children get."""
    task_file = Path(task.work, "task.json")
    task_file.write_bytes(msgspec.json.encode(task))
    argv = [sys.executable, "-P", "-m", "compatmatrix.downstream.worker"]
    argv += [str(task_file), str(_log.getEffectiveLevel())]
    concluded = None
    last_words = "it printed nothing"
    for line in _lines_of(argv, variables, cancel):
        try:
            message: Message = msgspec.json.decode(line, type=Message)
        except ValueError:  # Such as a traceback.
            last_words = line.decode(errors="replace")
            _log.debug("%s", last_words)
            continue
        match message:
            case Doing():
                observer.progress(task.dependent.name, message.text)
            case Said():
                observer.note(f"{task.dependent.name} {message.text}")
            case Logged():
                _log.log(message.level, "%s", message.text)
            case Concluded():
                concluded = message.dependent
    if concluded is None:
        raise NoVerdictError(f"the process that was testing it ended early: {last_words}")
    return concluded


def _lines_of(
    argv: list[str], variables: Mapping[str, str], cancel: threading.Event
) -> Iterator[bytes]:
    """Yield each line of a command's output as it comes, in the caller's own thread."""
    chunks: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    unfinished = b""

    def whole_lines() -> list[bytes]:
        nonlocal unfinished
        while not chunks.empty():
            unfinished += chunks.get()
        *lines, unfinished = unfinished.split(b"\n")
        return lines

    with Tree(argv, Path.cwd(), variables, chunks.put) as tree:
        while not tree.ended_within(POLL_SECONDS):
            if cancel.is_set():
                # Only the worker knows the daemons that its tests have left.
                tree.process.terminate()
                tree.ended_within(_SECONDS_TO_STOP)
                raise CancelledError("interrupted")
            yield from whole_lines()
    yield from whole_lines()

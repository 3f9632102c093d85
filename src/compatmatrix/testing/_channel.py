"""What passes between the runner and one pytest process: orders in, events out.

Events are JSON lines, appended unbuffered, so that they survive a crash. Under xdist each worker
writes its own. Marks on standard error cut the process's uncaptured output into one piece a test.
"""

import contextlib
import io
import json
import os
import sys
import time
from typing import Any, Dict

from ..shared.protocol import ORDERS_VARIABLE


class Channel:
    def __init__(self) -> None:
        with open(os.environ[ORDERS_VARIABLE], encoding="utf-8") as file:
            self.orders: Dict[str, Any] = json.load(file)
        # All bound now, and where freezegun and pyfakefs do not look, because tests patch them.
        flags = os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self._events = io.FileIO(os.open(self.orders["events"], flags), "w", closefd=False)
        self.stderr = io.FileIO(os.dup(2), "w", closefd=False)
        self._encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
        self._getpid = os.getpid
        self._clock = time.monotonic
        self._steps = 0
        self._step_started = 0.0
        self.in_step = False
        self.step_failed = False

    def emit(self, event: str, **fields: Any) -> None:
        line = self._encode(dict(fields, event=event, pid=self._getpid()))
        self._events.write((line + "\n").encode("utf-8", "replace"))

    def start_step(self, event: str, **fields: Any) -> None:
        """Say that a test, or the collection of a file, begins."""
        self._steps += 1
        self._step_started = self._clock()
        self.in_step = True
        self.step_failed = False
        self.emit(event, piece=self._piece(), **fields)

    def finish_step(self) -> None:
        self.mark("=" if self.step_failed else "-")
        self.in_step = False
        self.emit("finish", seconds=self._clock() - self._step_started)

    def mark(self, action: str) -> None:
        """Start a piece of output ("+"), or end it and keep ("=") or drop ("-") it."""
        for stream in (sys.__stdout__, sys.__stderr__):
            with contextlib.suppress(AttributeError, OSError, ValueError):  # A test closed it.
                stream.flush()  # type: ignore[union-attr]
        self.stderr.write("\0{}{}{}\0".format(self.orders["mark"], action, self._piece()).encode())

    def _piece(self) -> str:
        return "{}.{}".format(self._getpid(), self._steps)

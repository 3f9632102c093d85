"""Keeps what pytest has captured where the runner can still read it after a crash.

pytest captures into files that have no name, or into memory, and both vanish with the process.
The capture mode stays the user's: only the place where the bytes lie changes. Each process has
three files. PID.out and PID.err hold the phase that is running, and PID.earlier holds the
finished phases of the same test.
"""

import io
import os
import sys
from typing import Any, List

from ..shared.protocol import FLOOD_BYTES, HEAD_BYTES, TAIL_BYTES


class KeptCapture:
    """Works on open files alone, since a test may patch `os` and `open`."""

    def __init__(self, folder: str) -> None:
        self._stem = os.path.join(folder, str(os.getpid()))
        self._earlier = self._open("earlier")
        self._captures: List[io.FileIO] = []
        self._copies: List[io.FileIO] = []

    def attach(self, mode: str) -> None:
        """Call it while pytest's capture is on, before anything has been printed."""
        for name, stream, number in (("out", sys.stdout, 1), ("err", sys.stderr, 2)):
            if mode == "fd":
                self._give_a_name(name, stream, number)
            elif mode == "sys":
                self._copy_writes(name, stream)
        # A terminal would get each line at once, and a pipe gets none of them before a crash.
        if mode in ("no", "tee-sys") and hasattr(sys.__stdout__, "reconfigure"):
            sys.__stdout__.reconfigure(line_buffering=True)  # type: ignore[union-attr]

    def end_phase(self) -> None:
        """Call it just before pytest reads what it captured."""
        for file in self._captures:
            size = file.seek(0, os.SEEK_END)
            if size > FLOOD_BYTES:
                file.seek(size - TAIL_BYTES)
                tail = file.read(TAIL_BYTES)
                file.seek(HEAD_BYTES)
                file.truncate()
                left_out = size - HEAD_BYTES - TAIL_BYTES
                file.write("\n[{:,} bytes left out]\n".format(left_out).encode() + tail)

    def hold(self, output: str) -> None:
        """Keep `output` as all that the running test has printed so far."""
        for file in (self._earlier, *self._copies):
            if file.tell():
                file.seek(0)
                file.truncate()
        if output:
            self._earlier.write(output.encode("utf-8", "replace"))

    def _open(self, name: str) -> io.FileIO:
        flags = os.O_RDWR | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0)
        return io.FileIO(os.open("{}.{}".format(self._stem, name), flags), "r+", closefd=False)

    def _give_a_name(self, name: str, stream: Any, number: int) -> None:
        try:
            unnamed = stream.fileno()
        except (OSError, AttributeError):  # Another plugin has put its own stream there.
            return
        if unnamed != number and os.path.sameopenfile(unnamed, number):
            file = self._open(name)
            os.dup2(file.fileno(), unnamed, inheritable=False)
            os.dup2(file.fileno(), number)
            self._captures.append(file)

    def _copy_writes(self, name: str, stream: Any) -> None:
        file = self._open(name)
        write = stream.write

        def write_twice(text: str) -> Any:
            written = write(text)
            file.write(text.encode("utf-8", "replace"))
            return written

        stream.write = write_twice
        self._copies.append(file)

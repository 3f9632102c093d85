"""A child process together with everything that it starts."""

import contextlib
import functools
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO, Protocol, Self

import psutil

from compatmatrix.errors import CancelledError
from compatmatrix.processes.commands import log_command
from compatmatrix.processes.members import TOKEN_VARIABLE, Members

POLL_SECONDS = 0.1
_reaper_lock = threading.Lock()


class Process(Protocol):
    """What a tree needs of its first process. `subprocess.Popen` has it."""

    pid: int
    stdout: IO[bytes] | None

    @property
    def returncode(self) -> int: ...
    def wait(self) -> int: ...
    def terminate(self) -> None: ...


class Tree:
    """This class starts a command, and feeds both of its output streams to `sink`.

    Leaving the `with` block ends the command and every process that it started.
    """

    unseen_memory = 0
    """Bytes that the first process uses, and that the system does not count as its own."""

    def __init__(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        sink: Callable[[bytes], object],
    ) -> None:
        self.members = Members(os.urandom(8).hex(), set(psutil.pids()))
        # The reaper learns the token first, in case we are killed before we know the child's id.
        _tell_reaper(self.members.token, "0")
        log_command(argv, cwd, env)
        self.process = self._spawn(argv, cwd, {**env, TOKEN_VARIABLE: self.members.token})
        self.members.leader = self.process.pid
        _tell_reaper(self.members.token, str(self.process.pid))
        # Threads, because Popen.wait(timeout) polls, and so adds up to 50 ms to every process.
        self._waiter = threading.Thread(target=self.process.wait, daemon=True)
        self._reader = threading.Thread(
            target=_drain, args=(self.process.stdout, sink), daemon=True
        )
        self._waiter.start()
        self._reader.start()

    def _spawn(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Process:
        return subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.members.kill()
        self._waiter.join()
        # Something out of reach, such as a daemon of another user, may still hold the pipe.
        self._reader.join(2)
        _tell_reaper(self.members.token, "-")

    def ended_within(self, seconds: float) -> bool:
        self._waiter.join(seconds)
        return not self._waiter.is_alive()


def run_to_end(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], cancel: threading.Event
) -> tuple[int, str]:
    """Return the exit code and the output of a tool that is trusted to print little."""
    chunks: list[bytes] = []
    with Tree(argv, cwd, env, chunks.append) as tree:
        while not tree.ended_within(POLL_SECONDS):
            if cancel.is_set():
                raise CancelledError("interrupted")
    return tree.process.returncode, b"".join(chunks).decode(errors="replace")


def _drain(pipe: IO[bytes], sink: Callable[[bytes], object]) -> None:
    with pipe, contextlib.suppress(OSError):  # A pseudo-terminal ends in an error.
        while chunk := os.read(pipe.fileno(), 1 << 16):
            sink(chunk)


@functools.cache
def _reaper() -> subprocess.Popen[bytes]:
    argv = [sys.executable, "-P", "-m", "compatmatrix.processes.reaper"]
    log_command(argv)
    return subprocess.Popen(
        argv,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        bufsize=0,
        start_new_session=True,
    )


def _tell_reaper(token: str, leader: str) -> None:
    with _reaper_lock, contextlib.suppress(BrokenPipeError):
        pipe = _reaper().stdin
        assert pipe is not None
        pipe.write(f"{token} {leader}\n".encode())

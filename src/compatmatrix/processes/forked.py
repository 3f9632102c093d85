"""A process that forks on request, and the trees of its children. See `warm.forking`."""

import json
import os
import signal
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

from compatmatrix.processes.tree import Process, Tree

Sink = Callable[[bytes], object]


class ForkError(Exception):
    """The parent did not answer with a child."""


class ParentTree(Tree):
    """A tree whose first process has the other end of `socket` for its input."""

    def _spawn(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Process:
        self.socket, theirs = socket.socketpair()
        with theirs:
            return subprocess.Popen(
                argv,
                cwd=cwd,
                env=env,
                stdin=theirs.fileno(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self.socket.close()


class ForkedTree(Tree):
    """A tree whose first process is forked from a parent, and behaves as if `argv` had been run."""

    def __init__(
        self,
        parent: ParentTree,
        request: Callable[[Mapping[str, str]], object],
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        sink: Sink,
    ) -> None:
        """`request` takes the child's variables, and returns what the parent is to be told."""
        self._parent = parent
        self._request = request
        super().__init__(argv, cwd, env, sink)

    def _spawn(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Process:
        return _Forked(self._parent.socket, self._request(env))


class _Forked:
    """A process that is not our own child, so that its exit code comes on a socket."""

    _LOST = 255
    _PATIENCE = 30.0

    def __init__(self, parent: socket.socket, request: object) -> None:
        ours, theirs = socket.socketpair()
        output, their_output = os.pipe()
        self.stdout: IO[bytes] | None = os.fdopen(output, "rb")
        self.returncode = self._LOST
        self._answers = ours.makefile("rb")
        try:
            with ours:
                with theirs, os.fdopen(their_output, "wb"):
                    socket.send_fds(parent, [b"."], [theirs.fileno(), their_output])
                ours.settimeout(self._PATIENCE)
                ours.sendall(json.dumps(request).encode() + b"\n")
                self.pid = int(self._answers.readline())
                ours.settimeout(None)
        except (OSError, ValueError):
            self._answers.close()
            self.stdout.close()
            raise ForkError from None

    def terminate(self) -> None:
        os.kill(self.pid, signal.SIGTERM)

    def wait(self) -> int:
        with self._answers:
            self.returncode = int(self._answers.readline() or self._LOST)
        return self.returncode

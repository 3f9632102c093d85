"""A child process that has the user's keyboard, and a screen."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from compatmatrix.processes.tree import Tree

_TERMINAL_VARIABLES = ("TERM", "TERMINFO", "COLORTERM", "NO_COLOR", "COLUMNS", "LINES")


def terminal_variables() -> dict[str, str]:
    return {name: os.environ[name] for name in _TERMINAL_VARIABLES if name in os.environ}


class AttachedTree(Tree):
    """A tree that stays in our process group, since only there may it read the terminal."""

    def _spawn(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        ours, theirs = _screen()
        env = terminal_variables() | dict(env)
        try:
            process = subprocess.Popen(argv, cwd=cwd, env=env, stdout=theirs, stderr=theirs)
        finally:
            os.close(theirs)
        process.stdout = os.fdopen(ours, "rb")
        return process


def _screen() -> tuple[int, int]:
    """Open a pipe. Where we have a terminal, open a pseudo-terminal, for colours and editing."""
    if sys.platform == "win32" or not sys.stdout.isatty():
        return os.pipe()
    import termios
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    termios.tcsetwinsize(theirs, termios.tcgetwinsize(sys.stdout))
    return ours, theirs

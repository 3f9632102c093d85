"""Whether a process may be forked, once it has imported the modules."""

import contextlib
import os
import sys
import time
from typing import List, Set

from .files import file_of, is_installed

_THREAD_PATIENCE = 0.2
_SHAREABLE = {"/dev/null", "/dev/random", "/dev/urandom"}


class UnfitError(Exception):
    """The message says why a child would not behave as a new process does."""


def check(own_modules: List[str], files_before: Set[str]) -> None:
    """Raise UnfitError unless a child can do all that a new process could."""
    _check_modules(own_modules)
    if sys.gettrace() or "coverage.collector" in sys.modules:
        raise UnfitError("coverage or another tracer starts with Python")
    with contextlib.suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
        raise UnfitError("an import started a process, which the cells would share")
    for name in open_files() - files_before - _SHAREABLE:
        raise UnfitError("an import left {} open, which the cells would share".format(name))
    if has_threads():
        raise UnfitError("an import started a thread, which a forked process would lack")


def open_files() -> Set[str]:
    files = set()
    for number in os.listdir("/proc/self/fd"):
        with contextlib.suppress(OSError):  # One is the listing's own.
            files.add(os.readlink("/proc/self/fd/" + number))
    return files


def _check_modules(own_modules: List[str]) -> None:
    for name, module in list(sys.modules.items()):
        path = file_of(module)
        is_elsewhere = os.path.isabs(path) and not is_installed(path)
        if name in own_modules or is_elsewhere:
            raise UnfitError(
                "it would import {}, and your own code is never preloaded".format(name)
            )


def has_threads() -> bool:
    """Return whether there are other threads. A child would lack them, and wait for them for ever.

    Some libraries, such as OpenBLAS, end their threads for a fork and start them again when they
    are needed. So the threads are counted after a fork.
    """
    pid = os.fork()
    if pid == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    deadline = time.monotonic() + _THREAD_PATIENCE
    while len(os.listdir("/proc/self/task")) > 1:
        if time.monotonic() > deadline:
            return True
        time.sleep(0.005)
    return False

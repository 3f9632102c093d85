"""Which processes descend from a child, even after they leave its session or lose their parent."""

import contextlib
import os
import signal
import sys

import psutil

TOKEN_VARIABLE = "COMPATMATRIX_TREE"
# What psutil raises for a process that is gone or is not ours to read. On macOS, release 7.2.2 can
# raise SystemError in place of AccessDenied: https://github.com/giampaolo/psutil/pull/2854
OUT_OF_REACH = (psutil.Error, OSError, SystemError)


class Members:
    """The processes of one tree. `strangers` are the ids of those known to be outside it.

    Each process of the machine is looked at only once, so that polling stays cheap.
    """

    def __init__(self, token: str, strangers: set[int]) -> None:
        self.token = token
        self.leader = 0
        self._seen = strangers
        self._members: dict[int, psutil.Process] = {}

    def current(self) -> list[psutil.Process]:
        pids = set(psutil.pids())
        self._members = {pid: process for pid, process in self._members.items() if pid in pids}
        for pid in sorted(pids - self._seen):
            with contextlib.suppress(*OUT_OF_REACH):
                process = psutil.Process(pid)
                if self._belongs(process):
                    self._members[pid] = process
        self._seen = pids
        return list(self._members.values())

    def kill(self) -> None:
        killed: set[psutil.Process] = set()
        # Found first, while parents are alive; and again, for what was being forked meanwhile.
        while fresh := set(self.current()) - killed:
            for process in fresh:
                with contextlib.suppress(*OUT_OF_REACH):
                    process.kill()
            killed |= fresh
        if self.leader and sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.leader, signal.SIGKILL)

    def _belongs(self, process: psutil.Process) -> bool:
        if process.pid == self.leader or process.ppid() in self._members:
            return True
        if self.leader and sys.platform != "win32" and os.getsid(process.pid) == self.leader:
            return True
        return process.environ().get(TOKEN_VARIABLE) == self.token

"""A process that psutil cannot read must not end the run."""

import os
import sys

import psutil
import pytest

from compatmatrix.processes.members import Members
from compatmatrix.processes.memory import memory_by_process
from compatmatrix.processes.tree import Tree


@pytest.mark.parametrize("error", [SystemError, PermissionError, psutil.AccessDenied])
def test_a_tree_is_watched_and_ended_beside_unreadable_processes(tmp_path, monkeypatch, error):
    def refuse(_):
        raise error()

    monkeypatch.setattr(psutil.Process, "environ", refuse)
    monkeypatch.setattr(psutil.Process, "memory_info", refuse)
    sleeper = [sys.executable, "-c", "import time; time.sleep(600)"]
    with Tree(sleeper, tmp_path, os.environ, lambda _: None) as tree:
        # This test's own process is the stranger whose variables get asked for.
        watcher = Members("token", set(psutil.pids()) - {os.getpid(), tree.process.pid})
        watcher.leader = tree.process.pid
        assert memory_by_process(watcher.current(), cap=1) == {tree.process.pid: 0}
    assert tree.process.returncode != 0

"""A long watch holds no more than a short one, in the host and in its warm processes."""

import shutil
import sys
import time

import psutil
import pytest
from support.watching import Watching

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="counts in /proc"),
]

EDITS = 200
SETTLING_EDITS = 40
ALLOWED_GROWTH = 2 * 2**20


def holdings(watch):
    """Return the open files and threads of each process, and the memory of each."""
    time.sleep(1)
    processes = [psutil.Process(watch.process.pid), *watch.descendants()]
    counts = {process.pid: (process.num_fds(), process.num_threads()) for process in processes}
    return counts, {process.pid: process.memory_info().rss for process in processes}


def test_200_edits_leak_no_process_file_memory_or_record(project, index):
    index.add("lib", "1", "import os; importer = os.getpid()")
    index.add("lib", "2", "import os; importer = os.getpid()")
    project.matrix('preload = ["lib"]\naxes.lib = ["1", "2"]')

    def edit(number, then="pass"):
        project.tests(f"""
            import lib, os, time
            def test_is_warm(): assert lib.importer != os.getpid(), {number}
            def test_then(): {then}
        """)

    edit(0)
    with Watching(project) as watch:
        assert "passed: 2 cells" in watch.until()
        for number in range(1, EDITS + 1):
            if number % 10 == 3:  # It is cancelled by the next edit, at one moment or another.
                edit(number, "time.sleep(600)")
                watch.until("running 2 cells")
                time.sleep(number / EDITS / 2)
                continue
            if number % 10 == 5:  # Other folders are to be watched from now on.
                shutil.rmtree(project.root / f"folder{number - 10}", ignore_errors=True)
                (project.root / f"folder{number}").mkdir()
            is_red = number % 10 == 7
            edit(number, "assert False" if is_red else "pass")
            assert f"{'failed' if is_red else 'passed'}: 2 cells" in watch.until()
            if number == SETTLING_EDITS:
                counts_before, memory_before = holdings(watch)
        counts, memory = holdings(watch)
    growth = {pid: memory[pid] - before for pid, before in memory_before.items() if pid in memory}
    print(f"files and threads: {counts_before} -> {counts}; memory: {memory_before} + {growth}")
    assert counts == counts_before
    assert max(growth.values()) < ALLOWED_GROWTH
    assert len(list(project.root.glob(".compatmatrix/runs/*"))) == 2
    assert list(watch.temp.iterdir()) == []

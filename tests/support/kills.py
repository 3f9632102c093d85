"""SIGKILL for the runner at a chosen moment of a cold run, and what must hold afterwards."""

import contextlib
import shutil
import signal
import subprocess
import threading

import psutil

from support.project import Project, wait_for

PHASES = ("lock", "install", "test", "record")
EXPECTED = {"m-lib1.0": "passed", "m-lib2.0": "failed", "m-lib3.0": "passed"}
RUN = ("run", "--json", "-j", "2", "--bundle", "../run.zip", "--html", "../run.html")
# The last cell stops for good in the phase whose `hold-` file exists.
CONFTEST = """
import os, time
import pytest
CELL = os.environ["COMPATMATRIX_CELL"]
def hold(phase):
    if CELL == "m-lib3.0" and os.path.exists("../hold-" + phase):
        open("../held", "w").close()
        time.sleep(600)
def pytest_runtest_teardown():
    hold("test")
def pytest_unconfigure():
    open("../ended-" + CELL, "w").close()
    hold("record")
"""


class Kills:
    """A project of three cells, whose run can be killed again and again from a cold start."""

    tests = """
import subprocess, sys, time, lib
def test_leaves_a_daemon():
    subprocess.Popen([sys.executable, "-Sc", "import time; time.sleep(600)"], start_new_session=True)
def test_version(): assert lib.__version__ != "2.0"
"""

    def __init__(self, folder, index, env, preload=()):
        self.preload = list(preload)
        self.folder = folder.resolve()
        self.index = index
        index._server.handle_error = lambda *_: None  # A killed client drops its connection.
        for name in EXPECTED:
            index.add("lib", name.removeprefix("m-lib"))
        places = {"COMPATMATRIX_CACHE_DIR": "cache", "UV_CACHE_DIR": "uv", "TMPDIR": "."}
        self.env = env | {name: str(self.folder / place) for name, place in places.items()}
        with self.start() as runner:
            self.watch_rehearsal(runner)
        assert runner.returncode == 1, self._output()
        self.whole_locks = self._locks()

    def watch_rehearsal(self, runner):
        """Follow the one run that is not killed."""
        runner.wait()

    def start(self, hold=None):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.project = Project(self.folder / "project", self.env)
        self.project.matrix(f'preload = {self.preload}\naxes.lib = {{ range = ">=1" }}')
        self.project.tests(self.tests)
        self.project.tests(CONFTEST, "conftest.py")
        if hold:
            (self.folder / f"hold-{hold}").touch()
        self.index.requests.clear()
        with (self.folder / "output").open("w") as output:
            return self.project.start(*RUN, stdout=subprocess.DEVNULL, stderr=output)

    def kill_in(self, phase, finished):
        """Hold the last cell in a phase, and kill the run once the cells `finished` have ended."""
        released = threading.Event()

        def hold_download(handler):
            if "files/lib-3.0" not in handler.path:
                return False
            # uv fetches the wheel once to resolve, and once more to install.
            doing = "install" if any("lib3.0" in name for name in self._locks()) else "lock"
            if doing != phase:
                return False
            (self.folder / "held").touch()
            return released.wait()

        self.index.fault = hold_download
        with self.start(hold=phase) as runner:
            try:
                wait_for((self.folder / "held").exists)
                wait_for(lambda: self._announced() >= set(finished))
            finally:
                runner.kill()
        assert runner.returncode == -signal.SIGKILL
        try:
            self.wait_for_children()  # They are still held, so only the product can end them.
        finally:
            self.index.fault = None
            released.set()
            (self.folder / f"hold-{phase}").unlink()

    def wait_for_children(self):
        try:
            wait_for(lambda: not self._survivors(), 30)
        finally:
            for process in self._survivors():
                with contextlib.suppress(psutil.Error):
                    process.kill()

    def phase(self):
        """Return the phase of the cell that is furthest behind."""
        if not self.index.requests:
            return None
        marks = ("project/locks/*/*/*.txt", "cache/envs/*/*/ready", "ended-*")
        for phase, mark in zip(PHASES, marks, strict=False):
            with contextlib.suppress(FileNotFoundError):  # A folder went while it was being listed.
                if len(list(self.folder.glob(mark))) == len(EXPECTED):
                    continue
            return phase
        return "record"

    def kept_results(self):
        """Check that what the killed run left is whole, and return its finished cells' statuses."""
        assert self._locks().items() <= self.whole_locks.items(), "a lock is half written"
        finished = {}
        if any(self.project.root.glob(".compatmatrix/runs/*/run.json")):
            shown = self.project.cli("show", "--json", code=0)
            assert shown.json["status"] in ("running", "failed")
            finished = {i: status for i, status in shown.statuses.items() if status != "cancelled"}
        assert finished.items() <= EXPECTED.items()
        assert self._announced() <= finished.keys(), "an announced result is lost"
        if (self.folder / "run.zip").exists():
            bundled = self.project.cli("show", "--json", "--run", "../run.zip", code=0)
            assert bundled.statuses == EXPECTED
        return finished

    def check_next_run(self):
        assert self.project.cli(*RUN, code=1).statuses == EXPECTED
        assert self._locks() == self.whole_locks

    def _output(self):
        return (self.folder / "output").read_text()

    def _announced(self):
        """Return the cells whose result the runner has printed."""
        starts = [line.split()[:2] for line in self._output().splitlines()]
        return {cell for cell, status in EXPECTED.items() if [status, cell] in starts}

    def _survivors(self):
        """Return the processes that work in this folder, as all that the runner starts does."""
        processes = psutil.process_iter(["cwd"])
        return [p for p in processes if f"{p.info['cwd']}/".startswith(f"{self.folder}/")]

    def _locks(self):
        return {path.name: path.read_text() for path in self.project.root.glob("locks/*/*/[!.]*")}

"""SIGKILL for the runner at a chosen moment of a cold run, and what must hold afterwards."""

import contextlib
import shutil
import signal
import subprocess
import time

import psutil

from support.project import Project, wait_for

PHASES = ("lock", "install", "test", "record")
EXPECTED = {"m-lib1.0": "passed", "m-lib2.0": "failed", "m-lib3.0": "passed"}
RUN = ("run", "--json", "-j", "2", "--bundle", "../run.zip", "--html", "../run.html")
TESTS = """
import subprocess, sys, time, lib
def test_leaves_a_daemon():
    subprocess.Popen([sys.executable, "-Sc", "import time; time.sleep(600)"], start_new_session=True)
    time.sleep(0.6)
def test_version(): assert lib.__version__ != "2.0"
"""
CONFTEST = (
    "import os\ndef pytest_unconfigure(): open('../ended-' + os.environ['COMPATMATRIX_CELL'], 'w')"
)


class Kills:
    def __init__(self, folder, index, env):
        self.folder, self.index = folder.resolve(), index
        index._server.handle_error = lambda *_: None  # A killed client drops its connection.
        for name in EXPECTED:
            index.add("lib", name.removeprefix("m-lib"))
        places = {"COMPATMATRIX_CACHE_DIR": "cache", "UV_CACHE_DIR": "uv", "TMPDIR": "."}
        self.env = env | {name: str(self.folder / place) for name, place in places.items()}
        self._rehearse()

    def kill(self, phase, fraction):
        """Aims that far into the phase. Returns the phase it hit, and how long children lived on."""
        while not self._killed(phase, fraction * self.seconds[phase]):
            fraction /= 2  # The run had ended by itself.
        landed, killed_at = self._phase(), time.monotonic()
        try:
            wait_for(lambda: not self._survivors(), 30)
        finally:
            for process in self._survivors():
                with contextlib.suppress(psutil.Error):
                    process.kill()
        lingered = time.monotonic() - killed_at
        self._check_what_is_left()
        assert self.project.cli(*RUN, code=1).statuses == EXPECTED
        assert self._locks() == self.locks
        return landed, lingered

    def _rehearse(self):
        """A whole run, for the length of each phase and the locks that it should write."""
        began = {}
        with self._start() as runner:
            while runner.poll() is None:
                began.setdefault(self._phase(), time.monotonic())
                time.sleep(0.002)
        assert runner.returncode == 1, (self.folder / "output").read_text()
        end, self.seconds = time.monotonic(), {}
        for phase in reversed(PHASES):
            self.seconds[phase], end = end - began.get(phase, end), began.get(phase, end)
        self.locks = self._locks()

    def _start(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.project = Project(self.folder / "project", self.env)
        self.project.matrix('axes.lib = { range = ">=1" }')
        self.project.tests(TESTS)
        self.project.tests(CONFTEST, "conftest.py")
        self.index.requests.clear()
        with (self.folder / "output").open("w") as output:
            return self.project.start(*RUN, stdout=subprocess.DEVNULL, stderr=output)

    def _killed(self, phase, delay):
        with self._start() as runner:
            while runner.poll() is None and self._phase() not in PHASES[PHASES.index(phase) :]:
                time.sleep(0.002)
            time.sleep(delay)
            runner.kill()
        return runner.returncode == -signal.SIGKILL

    def _phase(self):
        """Cells overlap, so this is the phase of the one that is furthest behind."""
        if not self.index.requests:
            return None
        marks = ("project/locks/*/*/*.txt", "cache/envs/*/*/ready", "ended-*")
        for phase, mark in zip(PHASES, marks, strict=False):
            with contextlib.suppress(FileNotFoundError):  # A folder went while it was being listed.
                if len(list(self.folder.glob(mark))) == len(EXPECTED):
                    continue
            return phase
        return "record"

    def _survivors(self):
        """All that the runner starts works in this folder."""
        processes = psutil.process_iter(["cwd"])
        return [p for p in processes if f"{p.info['cwd']}/".startswith(f"{self.folder}/")]

    def _locks(self):
        return {path.name: path.read_text() for path in self.project.root.glob("locks/*/*/[!.]*")}

    def _check_what_is_left(self):
        assert self._locks().items() <= self.locks.items(), "a lock is half written"
        if not any(self.project.root.glob(".compatmatrix/runs/*/run.json")):
            return
        shown = self.project.cli("show", "--json", code=0)
        finished = {i: status for i, status in shown.statuses.items() if status != "cancelled"}
        assert finished.items() <= EXPECTED.items()
        assert shown.json["status"] in ("running", "failed")
        said = (self.folder / "output").read_text().splitlines()
        for cell, status in EXPECTED.items():
            announced = any(cell in line and status in line for line in said)
            assert cell in finished or not announced, f"the result of {cell} is lost"
        if (self.folder / "run.zip").exists():
            bundled = self.project.cli("show", "--json", "--run", "../run.zip", code=0)
            assert bundled.statuses == EXPECTED

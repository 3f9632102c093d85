"""One warm parent, from its start to its end. `compatmatrix.warm` is the code that it runs."""

import contextlib
import functools
import json
import select
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
import psutil

from compatmatrix.errors import CancelledError
from compatmatrix.execute.command_run.exit_code import death_by
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import PIECE_BYTES, HeadAndTail
from compatmatrix.execute.result_cache.doubts import describes_the_machine
from compatmatrix.execute.result_cache.reads import Record, begin_log, parse_log, private_folders
from compatmatrix.execute.temp_folder import temp_folder
from compatmatrix.execute.warm.libraries import RememberedLibraries
from compatmatrix.processes.forked import ForkedTree, ParentTree, Sink
from compatmatrix.processes.members import OUT_OF_REACH
from compatmatrix.processes.tree import POLL_SECONDS
from compatmatrix.warm.files import changed_files, state_of
from compatmatrix.warm.variables import differing, is_bookkeeping


class _Report(msgspec.Struct, frozen=True):
    """What the parent says once it has imported the modules."""

    read: frozenset[str] = frozenset()
    read_all: bool = False
    libraries: tuple[str, ...] = ()


class Parent:
    """It starts when it is made, with the variables of the first cell that needs it."""

    def __init__(self, launch: Launch, env: Mapping[str, str]) -> None:
        self.lock_name = launch.job.cell.lock_name
        self.refusal = ""
        """Why it forks for no cell."""
        self.records: list[Record] | None = []
        """What its imports used, or None if that could not all be recorded."""
        self.cell_variables = dict(env)
        self._report: _Report | None = None
        self._files: dict[str, str] = {}
        self._output = HeadAndTail(PIECE_BYTES)
        self._waiting = threading.Lock()
        with contextlib.ExitStack() as stack:
            self._folder = stack.enter_context(temp_folder())
            self._env = self.cell_variables | self._own_variables(launch)
            tree = ParentTree(self._command(launch), launch.root, self._env, self._output.write)
            self._tree = stack.enter_context(tree)
            self._started = time.monotonic()
            self.close = stack.pop_all().close

    def _own_variables(self, launch: Launch) -> dict[str, str]:
        tmp = self._folder / "own" / "tmp"
        tmp.mkdir(parents=True)
        begin_log(self._folder / "reads", [*private_folders(launch), self._folder])
        return {
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP", "COMPATMATRIX_CELL_TMP"), str(tmp)),
            "XDG_CACHE_HOME": str(self._folder / "own" / "cache"),
            "COMPATMATRIX_READS": str(self._folder / "reads"),
        } | {name: value for name, value in launch.job.env.items() if is_bookkeeping(name)}

    def _command(self, launch: Launch) -> list[str]:
        orders = {
            "modules": launch.job.preload,
            "own_modules": sorted(launch.own_modules),
            "folder": str(self._folder),
            "argv": [f"{launch.environment.contents.site}/pytest/__main__.py"],
        }
        (self._folder / "orders").write_text(json.dumps(orders))
        python = [str(launch.environment.python), *launch.job.cell.python_args]
        return [*python, "-m", "compatmatrix.warm", str(self._folder / "orders")]

    def wait_until_ready(self, launch: Launch) -> None:
        """Wait for its imports, under the cell's limits. It then has a report or a refusal."""
        with self._waiting:
            while not (self._report or self.refusal):
                if launch.cancel.is_set():
                    raise CancelledError("interrupted")
                answers = select.poll()
                answers.register(self._tree.socket, select.POLLIN)
                if answers.poll(POLL_SECONDS * 1000):
                    self._take_report(launch.cache.path)
                elif time.monotonic() - self._started > launch.job.test_timeout:
                    self.refusal = "the imports went over the test-timeout"
                elif self.memory() > launch.memory_cap:
                    self.refusal = "the imports went over the memory cap"

    def _take_report(self, cache: Path) -> None:
        with self._tree.socket.makefile("rb") as file:
            line = file.readline()
        if not line:
            self.close()
            code = self._tree.process.returncode
            last_line = self._output.text().strip().rpartition("\n")[2][:300]
            self.refusal = f"in the imports, {death_by(-code)}" if code < 0 else last_line
            self.refusal = self.refusal or f"the imports exited with code {code}"
            return
        self.records = parse_log(self._folder / "reads")
        used = [record for record in self.records or () if record.kind in ("read", "look")]
        self._files = {record.subject: state_of(record.subject) for record in used}
        self._own_files = self._list_own_files()
        self._report = msgspec.json.decode(line, type=_Report)
        self._libraries = RememberedLibraries(self._report.libraries, cache)

    def objections(self, env: Mapping[str, str]) -> list[str]:
        """Return the variables of a cell that differ from the parent's, and could have mattered."""
        assert self._report is not None
        programs = [record.subject for record in self.records or () if record.kind == "run"]
        saw_all = self._report.read_all or not all(map(describes_the_machine, programs))
        return [
            name
            for name in differing(self.cell_variables, env)
            if name in self._report.read
            or (not is_bookkeeping(name) and (saw_all or self._libraries.may_read(name)))
        ]

    def is_outdated(self) -> bool:
        """Return whether it has died, or a file that its imports read has changed since."""
        is_ready = self._report is not None
        return is_ready and (self._tree.ended_within(0) or bool(changed_files(self._files)))

    def was_written_in(self) -> bool:
        """Return whether a cell has used the temporary folder that the imports saw."""
        return self._list_own_files() != self._own_files

    def _list_own_files(self) -> dict[str, str]:
        paths = (self._folder / "own").rglob("*")
        return {str(path): state_of(str(path)) for path in paths}

    def memory(self) -> int:
        with contextlib.suppress(*OUT_OF_REACH):
            return int(psutil.Process(self._tree.process.pid).memory_info().rss)
        return 0

    def fork(
        self,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        sink: Sink,
        request: Mapping[str, object],
    ) -> ForkedTree:
        """Return the tree of a child, or raise ForkError. `request` is for `warm.hidden`."""
        whole = functools.partial(self._request, request)
        tree = ForkedTree(self._tree, whole, argv, cwd, env, sink)
        with contextlib.suppress(*OUT_OF_REACH):
            # A child is charged for a library's pages only when it touches them again.
            tree.unseen_memory = psutil.Process(self._tree.process.pid).memory_info().shared
        return tree

    def _request(self, request: Mapping[str, object], env: Mapping[str, str]) -> dict[str, object]:
        changes = {name: env.get(name) for name in differing(self._env, env)}
        return {**request, "variables": changes, "files": self._files}

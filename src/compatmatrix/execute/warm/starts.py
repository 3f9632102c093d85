"""The warm starts of one cell."""

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from compatmatrix.execute.launch import Launch
from compatmatrix.execute.result_cache.reads import add_to_log, startup_folder
from compatmatrix.execute.warm.confirming import PlainStartNeededError
from compatmatrix.execute.warm.parent import Parent
from compatmatrix.processes.forked import ForkError, Sink
from compatmatrix.processes.tree import Tree


class WarmStarts:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._used: set[Parent] = set()
        self.confirmed = launch.parents.confirmed
        self.refusal = _why_impossible(launch)
        """Why the cell's processes start plainly after all."""

    @property
    def has_forked(self) -> bool:
        return bool(self._used)

    @contextlib.contextmanager
    def start(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], sink: Sink
    ) -> Iterator[Tree]:
        """Start pytest as `Tree` does, but by a fork where that is safe."""
        if not self.refusal:
            env = self._with_startup(env)
            with self._launch.parents.parent_for(self._launch, env) as parent:
                self.refusal = parent.refusal
                if not self.refusal:
                    with self._fork(parent, argv, cwd, env, sink) as tree:
                        yield tree
                    self._check(parent)
                    return
        with Tree(argv, cwd, env, sink) as tree:
            yield tree

    def _with_startup(self, env: Mapping[str, str]) -> Mapping[str, str]:
        """A parent logs what it reads even if the cell does not, and their paths must agree."""
        if "COMPATMATRIX_READS" in env:
            return env
        startup = startup_folder(self._launch)
        return {**env, "PYTHONPATH": f"{startup}{os.pathsep}{env['PYTHONPATH']}"}

    def _fork(
        self, parent: Parent, argv: Sequence[str], cwd: Path, env: Mapping[str, str], sink: Sink
    ) -> Tree:
        launch = self._launch
        if parent not in self._used and "COMPATMATRIX_READS" in env:
            add_to_log(Path(env["COMPATMATRIX_READS"]), parent.records)
        self._used.add(parent)
        request = {
            "arguments": argv[argv.index("pytest") + 1 :],
            "difference": str(launch.temp / "difference"),
            "installed_first": launch.under_test.installed_first(use_checkout=True),
        }
        try:
            return parent.fork(argv, cwd, env, sink, request)
        except ForkError:
            raise PlainStartNeededError("the process that had imported the modules died") from None

    def _check(self, parent: Parent) -> None:
        difference = self._launch.temp / "difference"
        if difference.exists():
            raise PlainStartNeededError(difference.read_text("utf-8", "replace"))
        if parent.was_written_in():
            parent.refusal = "a module uses the temporary folder that it saw when it was imported"
            raise PlainStartNeededError(parent.refusal)


def _why_impossible(launch: Launch) -> str:
    if sys.platform != "linux":
        return "only on Linux is it safe to fork"
    if launch.recipe.python.kind == "pypy":
        return "it needs CPython"
    if launch.ignores_variables:
        return "Python runs with -I or -E"
    return "the cell has an environment of its own" if launch.environment.private else ""

"""Trial runs in the release that fails. One worker does them all, unless it hangs."""

import contextlib
import json
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, Dict, List, Optional

import psutil

from ..arrays import load_arrays, save_arrays
from ..comparison import compare
from . import worker
from .case import Case
from .symptom import Symptom

_POLL_SECONDS = 0.1


class OutOfTimeError(Exception):
    pass


class Trials:
    def __init__(self, fault: Dict[str, Any], symptom: Symptom, memory: int, deadline: float):
        self.runtime: str = fault["runtime"]
        self.requirements = fault["requirements"]
        self.seen_on: str = fault["seen_on"]
        self.symptom = symptom
        self.patience: float = fault["patience"]
        """The seconds after which a run counts as hung."""
        self.count = 0
        self._python = fault["python"]
        self._memory = memory
        self._deadline = deadline
        self._folder = tempfile.TemporaryDirectory()
        self._reader = ThreadPoolExecutor(1)
        self._worker: Any = None

    def __enter__(self) -> "Trials":
        return self

    def __exit__(self, *_: object) -> None:
        self._end_worker()
        self._reader.shutdown()
        self._folder.cleanup()

    def shows(self, case: Case) -> bool:
        """Return whether the case fails as the user's model does."""
        seen = self.run(case)
        return seen is not None and seen.is_like(self.symptom)

    def run(self, case: Case, optimise: bool = True) -> Optional[Symptom]:
        """Return how the case fails, or None if it works."""
        if time.monotonic() > self._deadline:
            raise OutOfTimeError
        self.count += 1
        folder = Path(self._folder.name)
        save_arrays(folder / "inputs.npz", case.inputs)
        order = {
            "runtime": self.runtime,
            "model": case.path,
            "folder": str(folder),
            "optimise": optimise,
        }
        symptom = self._ask(order)
        if symptom or not case.expected:
            return symptom
        outputs = list(load_arrays(folder / "outputs.npz").values())
        fault = compare(outputs, case.expected, case.rules).fault
        return Symptom("wrong", fault) if fault else None

    def _ask(self, order: Dict[str, Any]) -> Optional[Symptom]:
        if self._worker is None:
            self._worker = psutil.Popen(
                [self._python, "-m", worker.__name__, self.runtime],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
            )
        self._worker.stdin.write(json.dumps(order).encode() + b"\n")
        reply = self._reader.submit(self._worker.stdout.readline)
        hangs_at = time.monotonic() + self.patience
        while not wait([reply], _POLL_SECONDS).done:
            if time.monotonic() > self._deadline:
                raise OutOfTimeError
            if time.monotonic() > hangs_at:
                self._end_worker()
                return Symptom("hung")
            if self._memory_used() > self._memory:
                self._end_worker()
                return Symptom("crashed")
        if not reply.result():
            self._end_worker()
            return Symptom("crashed")
        answer = json.loads(reply.result())
        return Symptom(**answer) if answer else None

    def _memory_used(self) -> int:
        with contextlib.suppress(psutil.Error):
            return int(max(process.memory_info().rss for process in self._processes()))
        return 0

    def _processes(self) -> List[Any]:
        return [self._worker, *self._worker.children()]

    def _end_worker(self) -> None:
        if self._worker is not None:
            with self._worker:
                for process in self._processes():
                    with contextlib.suppress(psutil.Error):
                        process.kill()
            self._worker = None

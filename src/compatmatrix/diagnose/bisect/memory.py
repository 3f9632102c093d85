"""Runs a probe, or recalls it. Unlike a run's cache this keeps failures, so a search resumes."""

import contextlib
import os
import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from compatmatrix.envs.tools import Tools
from compatmatrix.errors import CancelledError, NoVerdictError
from compatmatrix.execute.cell import recipe_for, run_cell
from compatmatrix.execute.job import Job, Progress
from compatmatrix.execute.result_cache import CacheEntry
from compatmatrix.files import write_whole
from compatmatrix.results.record import CellResult


def run_probe(job: Job, tools: Tools, progress: Progress, recall: bool) -> CellResult:
    path = _place(job, tools)
    if path and recall:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            result = msgspec.msgpack.decode(path.read_bytes(), type=CellResult)
            os.utime(path)
            return replace(result, cached=True)
    with tempfile.TemporaryDirectory(prefix="cm-probe-", ignore_cleanup_errors=True) as folder:
        result = run_cell(job, tools, Path(folder), progress)
    if result.status == "cancelled" or tools.cancel.is_set():
        raise CancelledError("interrupted")
    # An error may be the index's or the disk's, and gone by the next try.
    if path and result.status != "error":
        write_whole(path, msgspec.msgpack.encode(result))
    return result


def _place(job: Job, tools: Tools) -> Path | None:
    try:
        key = CacheEntry(job, recipe_for(job, tools)).key
    except NoVerdictError:  # `run_cell` will meet it too, and report it.
        return None
    return tools.cache / "probes" / key if key else None

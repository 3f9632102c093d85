"""How near a repeat comes to the recorded cell: before it runs, and afterwards."""

import shlex
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.diagnose.recorded import with_recorded_arguments
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, blank_result
from compatmatrix.execute.provenance import commit_of
from compatmatrix.execute.selecting import selecting
from compatmatrix.redaction import HIDDEN, is_secret
from compatmatrix.results.causes import causes
from compatmatrix.results.record import CellResult, Run
from compatmatrix.shared.pythons import is_instance, parse_python


def on_recorded_python(
    job: CellJob, engine: Engine, recorded: CellResult
) -> tuple[CellJob, list[str]]:
    """Return the job on the recorded patch release of Python, or a warning if that is not here."""
    if job.lock.conflict or not is_instance(recorded.python, job.lock.python):
        return job, []
    usual = engine.recipes.of(job.cell, job.lock).python.name
    if recorded.python in (usual, job.lock.python):
        return job, []
    is_version = parse_python(recorded.python).version.replace(".", "").isdecimal()
    if is_version and engine.interpreters.find(recorded.python):
        return replace(job, lock=replace(job.lock, python=recorded.python)), []
    return job, [f"Python was {recorded.python}, and is {usual} here"]


def differences(job: CellJob, engine: Engine, run: Run, recorded: CellResult) -> list[str]:
    """Return what is different here, and so may make the cell behave otherwise than it did."""
    found = []
    if recorded.platform != engine.platform:
        found.append(f"the platform was {recorded.platform}, and is {engine.platform} here")
    commit, dirty = commit_of(engine.root)
    if run.commit and run.commit != commit:
        here = f"is {commit[:12]} here" if commit else "this folder has none"
        found.append(f"the commit was {run.commit[:12]}, and {here}")
    elif run.commit and dirty:
        found.append("this checkout has uncommitted changes")
    if run.dirty:
        found.append("that run had uncommitted changes, which are not recorded")
    return found + variable_differences(job, recorded)


def variable_differences(job: CellJob, recorded: CellResult) -> list[str]:
    found = []
    for name in recorded.secrets:
        if name not in job.env:
            found.append(f"{name} was set to a secret, which was not recorded; set it here too")
    env = blank_result(job).env
    for name in sorted(env.keys() | recorded.env.keys()):
        if HIDDEN in recorded.env.get(name, ""):
            continue  # Today's value may hold the secret, with nothing here to mask it by.
        is_secret_now = name in job.env and name not in env
        if env.get(name) != recorded.env.get(name) and not is_secret_now:
            was = _shown(recorded.env.get(name))
            now = _shown(env.get(name))
            found.append(f"{name} was {was}, and is {now} here")
    for name, value in job.cell.env.items():
        if job.env.get(name) != value and name != "PYTHONHASHSEED" and not is_secret(name, value):
            found.append(f"{name} is as recorded, not {value!r} as in the matrix file now")
    return found


def _shown(value: str | None) -> str:
    return "not set" if value is None else repr(value)


def with_arguments(
    job: CellJob, given: tuple[str, ...], run: Run, trusted: bool, root: Path
) -> tuple[CellJob, list[str]]:
    """Return the job with the user's pytest arguments, or else the recorded ones, and warnings.

    Those of a bundle are not taken, since they could load any plugin.
    """
    if given or not run.pytest_args:
        return selecting(job, given, root), []
    if trusted:
        return with_recorded_arguments(job, run.pytest_args, root), []
    return job, [
        f"that run gave pytest `{shlex.join(run.pytest_args)}`, which is not taken from a bundle; "
        "if you trust it, add it after --"
    ]


def reproduced(job: CellJob, recorded: CellResult, result: CellResult) -> bool | None:
    """Return whether a recorded failure came back, or None if there was none or it was not run."""
    before = {cause.key for cause in causes([recorded], job.bugs, job.aliases)}
    now = {cause.key for cause in causes([result], job.bugs, job.aliases)}
    if before & now:
        return True
    if not before or result.status in ("error", "cancelled"):
        return None
    failing = {test.id for cause in causes([recorded]) for test in cause.cells[recorded.id]}
    left_out = result.partial and failing.isdisjoint(test.id for test in result.tests)
    return None if left_out else False

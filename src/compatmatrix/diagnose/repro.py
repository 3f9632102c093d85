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


def on_recorded_python(
    job: CellJob, engine: Engine, recorded: CellResult
) -> tuple[CellJob, list[str]]:
    """With the very patch release if it is installed here, and else with a warning."""
    if job.lock.conflict or not recorded.python.startswith(f"{job.lock.python}."):
        return job, []
    usual = engine.recipes.of(job.cell, job.lock).python.version
    if usual == recorded.python:
        return job, []
    if recorded.python.replace(".", "").isdecimal() and engine.interpreters.find(recorded.python):
        return replace(job, lock=replace(job.lock, python=recorded.python)), []
    return job, [f"Python was {recorded.python}, and is {usual} here"]


def differences(job: CellJob, engine: Engine, run: Run, recorded: CellResult) -> list[str]:
    """What may make it behave otherwise than it did."""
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
    for name in recorded.secrets:
        if name not in job.env:
            found.append(f"{name} was set to a secret, which was not recorded; set it here too")
    env = blank_result(job).env
    for name in sorted(env.keys() | recorded.env.keys()):
        if HIDDEN in recorded.env.get(name, ""):
            continue  # Today's value may hold the secret, with nothing here to mask it by.
        if env.get(name) != recorded.env.get(name) and (name in env or name not in job.env):
            was, now = (repr(e[name]) if name in e else "not set" for e in (recorded.env, env))
            found.append(f"{name} was {was}, and is {now} here")
    for name, value in job.cell.env.items():
        if job.env.get(name) != value and name != "PYTHONHASHSEED" and not is_secret(name, value):
            found.append(f"{name} is as recorded, not {value!r} as in the matrix file now")
    return found


def with_arguments(
    job: CellJob, given: tuple[str, ...], run: Run, trusted: bool, root: Path
) -> tuple[CellJob, list[str]]:
    """The user's pytest arguments replace the recorded ones. A bundle's could load any plugin."""
    if given or not run.pytest_args:
        return selecting(job, given, root), []
    if trusted:
        return with_recorded_arguments(job, run.pytest_args, root), []
    return job, [
        f"that run gave pytest `{shlex.join(run.pytest_args)}`, which is not taken from a bundle; "
        "if you trust it, add it after --"
    ]


def reproduced(job: CellJob, recorded: CellResult, result: CellResult) -> bool | None:
    """Whether one of its failures came back. None if it had none, or nothing can be said."""
    before = {cause.key for cause in causes([recorded], job.bugs, job.aliases)}
    now = {cause.key for cause in causes([result], job.bugs, job.aliases)}
    if before & now:
        return True
    if not before or result.status in ("error", "cancelled"):
        return None
    failing = {test.id for c in causes([recorded]) for test in c.cells[recorded.id]}
    left_out = result.partial and failing.isdisjoint(test.id for test in result.tests)
    return None if left_out else False

"""The `env` job: a lasting environment of one cell, for an editor or a debugger."""

from collections.abc import Callable
from pathlib import Path

import msgspec

from compatmatrix.environments.install import python_in
from compatmatrix.environments.lasting import can_read_toml, check_replaceable, make_lasting
from compatmatrix.environments.recipe import Recipe
from compatmatrix.execute.job import CellJob, blank_result, make_job
from compatmatrix.execute.launch import plugin_files
from compatmatrix.execute.user_command import require_environment
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.one_cell import planned_cell
from compatmatrix.plan.selection import Selection


class EnvOptions(msgspec.Struct, frozen=True, kw_only=True):
    cell: str
    path: Path | None = None
    """With None, it is `.venv` beside the matrix file."""


class LastingEnvironment(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    cell: str
    path: str
    python: str
    """The path of its interpreter."""
    packages: dict[str, str]
    """The pins of the cell's lock."""
    editable: list[str]
    variables: dict[str, str]
    """What the matrix sets for the cell, less secrets. The environment does not set them."""
    warnings: list[str]


def make_env(
    invocation: Invocation, options: EnvOptions, note: Callable[[str], object]
) -> LastingEnvironment:
    config = invocation.config()
    path = (options.path or config.root / ".venv").expanduser().resolve()
    check_replaceable(path, config.root)
    with invocation.engine() as engine:
        cell = planned_cell(config, engine, Selection((options.cell,)), "env")
        job = make_job(config, cell, engine.locks.ensure(cell))
        require_environment(job)
        note(f"installing {cell.id}")
        recipe = engine.recipes.of(cell, job.lock)
        folders = make_lasting(recipe, path, cell.id, plugin_files(), config.root, engine.cache)
    warnings = [
        f"{name} could not be installed as editable ({reason}), so your edits will not reach it"
        for name, reason in folders.items()
        if reason
    ]
    shown = blank_result(job).env
    return LastingEnvironment(
        cell=cell.id,
        path=str(path),
        python=str(python_in(path)),
        packages=job.lock.pins,
        editable=[name for name, reason in folders.items() if reason is None],
        variables={name: value for name, value in shown.items() if name in cell.env},
        warnings=[*warnings, *_what_it_lacks(job, recipe)],
    )


def _what_it_lacks(job: CellJob, recipe: Recipe) -> list[str]:
    warnings = []
    if job.bugs and not can_read_toml(recipe):
        warnings.append("pytest will not apply your known bugs here; add tomli to `deps`")
    if job.cell.setup:
        warnings.append("the cell's `setup` was not run; `compatmatrix exec` runs it")
    if job.cell.producer:
        warnings.append(
            "tests that take `artifact` are skipped here; `compatmatrix exec` gives them those of "
            f"{job.cell.producer.id}"
        )
    return warnings

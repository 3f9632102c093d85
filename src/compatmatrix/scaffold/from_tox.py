"""A first matrix file from a project's tox environments."""

import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from compatmatrix.builds.interpreters import Interpreters
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.reports.text import Printer
from compatmatrix.scaffold import layout
from compatmatrix.scaffold.dependencies import requirement_lines
from compatmatrix.scaffold.draft import Draft, list_as_comment, matrices_text
from compatmatrix.scaffold.plain import NO_TESTS
from compatmatrix.scaffold.slow_imports import preload_line
from compatmatrix.scaffold.tox_config import ToxConfig, ask_tox
from compatmatrix.scaffold.tox_import.environment import translate
from compatmatrix.scaffold.tox_import.findings import LeftOutError, fit_to_show
from compatmatrix.scaffold.tox_import.matrix import ToxEnv, matrices_of, matrix_of
from compatmatrix.scaffold.tox_import.source import Source
from compatmatrix.words import abbreviate

_MOST_NAMES = 8
_UNLISTED = "unlisted"
_GUARDED = (
    "Some cells lack what is marked `guarded`, and end in an error until you step in.\n"
    "For each, make up for it in the matrix file, then delete its command from `setup`."
)


def draft_from_tox(root: Path) -> Draft:
    with Engine(root) as engine:
        tox = ask_tox(engine, progress=Printer(sys.stderr).line, with_others=True)
        return draft_of(Source(tox, root, engine.indexes, engine.cancel), engine.interpreters)


def draft_of(source: Source, interpreters: Interpreters) -> Draft:
    """Return the matrix file for what tox has answered."""
    tox = source.tox
    envs: list[ToxEnv] = []
    lost: dict[str, list[str]] = defaultdict(list)
    needed_variables: set[str] = set()
    has_gaps = False
    for name in tox.envs:
        try:
            cells = translate(source, name)
        except LeftOutError as reason:
            lost[f"the whole environment: {reason}"].append(name)
            continue
        for env, findings in cells:
            envs.append(env)
            for gap in findings.gaps:
                lost[f"{gap} (guarded)"].append(name)
                has_gaps = True
            for notice in findings.notices:
                lost[notice].append(name)
            needed_variables.update(findings.needed_variables)
    for name in tox.other_envs:
        if name not in tox.envs:
            lost["the whole environment: it is not in env_list"].append(name)
    not_carried = _as_lines(lost)
    listed = [env for env in envs if env.name not in tox.other_envs]
    if not listed:
        reasons = "".join(f"\n  {line}" for line in not_carried)
        raise UsageError(
            f"no environment of {tox.file} can become a cell; try plain `init`{reasons}"
        )

    matrices = matrices_of(listed, source.root)
    default = list(matrices)
    if others := [env for env in envs if env.name in tox.other_envs]:
        matrices[_UNLISTED] = matrix_of(others, source.root, keep_names=True)
    not_carried += _defaults_taken(tox, envs)
    to_do = [_GUARDED] if has_gaps else []
    if needed_variables:
        names = ", ".join(sorted(needed_variables))
        not_carried.append(f"set_env {names}: not copied, as it may be private (guarded)")
        to_do.append(f"Export {names}. Cells end in an error while one is not set.")
    has_own_paths = [bool(env.tests or env.pytest_args) for env in envs if env.has_pytest]
    if has_own_paths and not any(has_own_paths) and not layout.find_tests(source.root):
        to_do.append(NO_TESTS)
    ending = list_as_comment(f"Not carried over from {tox.file}:", not_carried)
    notes = _notes(tox, matrices, envs, interpreters)
    deps = {line for env in envs if env.has_pytest for line in env.deps}
    if preload := preload_line(requirement_lines(deps, source.root)):
        notes.append(f"For quicker runs, add `{preload}` to each matrix that imports them.")
    return Draft(
        matrices_text(matrices, default, ending),
        files=source.locked.files(),
        notes=notes,
        not_carried=not_carried,
        to_do=to_do,
    )


def _notes(
    tox: ToxConfig, matrices: Mapping[str, Any], envs: list[ToxEnv], interpreters: Interpreters
) -> list[str]:
    notes = [f"Asked {tox.asked} about {tox.file}."]
    for name, matrix in matrices.items():
        if "axes" in matrix:
            notes.append(f"The matrix {name} has the axes {', '.join(matrix['axes'])}.")
        else:
            labels = abbreviate([cell["label"] for cell in matrix["cells"]], limit=_MOST_NAMES)
            notes.append(f"The matrix {name} has the explicit cells {labels}.")
    if _UNLISTED in matrices:
        notes.append(f"Those are not in env_list, so they run only with `run -m {_UNLISTED}`.")
    pythons = dict.fromkeys(env.python for env in envs)
    if absent := [python for python in pythons if not interpreters.find(python)]:
        notes.append(f"`run` will ask uv for what is not installed: Python {', '.join(absent)}.")
    return notes


def _as_lines(lost: Mapping[str, list[str]]) -> list[str]:
    """Return each loss after the names of the environments that it concerns."""
    lines = []
    for what, repeated in lost.items():
        names = abbreviate(dict.fromkeys(repeated), limit=_MOST_NAMES)
        lines.append(f"{names}: {fit_to_show(what)}")
    return lines


def _defaults_taken(tox: ToxConfig, envs: list[ToxEnv]) -> list[str]:
    """Return a notice for each variable that tox reads from the shell, and a cell does not."""
    passed = {name for env in envs for name in env.pass_env}
    set_in_file = {name for env in tox.envs.values() for name in env.get("set_env", ())}
    notices = []
    for name in tox.outer_variables:
        reads_itself = any(line.count(name) > 1 for line in tox.text.splitlines())
        is_from_shell = reads_itself or name not in set_in_file
        is_fixed = name not in passed or any(name in env.env for env in envs)
        if is_from_shell and is_fixed and name not in ("PATH", "HOME"):
            notices.append(
                f"{{env:{name}}}: its default was taken, and cells do not read it from your shell"
            )
    return notices

"""The keys of an environment that say what tox installs before its commands."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from compatmatrix.scaffold.tox_import.commands import read_commands
from compatmatrix.scaffold.tox_import.findings import Findings
from compatmatrix.scaffold.tox_import.folders import Folders
from compatmatrix.scaffold.tox_import.install_commands import apply_install_options
from compatmatrix.scaffold.tox_import.packages import Packages
from compatmatrix.scaffold.tox_import.source import Source

_KNOWN_RUNNERS = ("virtualenv", "uv-venv-runner", "uv-venv-lock-runner")
_NO_COUNTERPART = {
    "system_site_packages": "system_site_packages: a cell sees only its own packages",
    "pylock": "pylock: put that file's versions in `deps`",
    "script": "script: put that file's requirements in `deps`",
}
_COMPILER_FLAGS = re.compile(r"(C|CXX|CPP|LD|RUST)FLAGS|CC|CXX")
_SET_BY_TOX = re.compile(r"(TOX|PIP|UV)_\w+|VIRTUAL_ENV|PYTHON(HASHSEED|IOENCODING)")


def packages_of(
    given: dict[str, Any], source: Source, folders: Folders, findings: Findings
) -> Packages:
    builder = source.tox.build_envs.get(given.get("package_env", ""), {})
    folder = given.get("package_root") or builder.get("package_root") or source.tox.package_root
    packages = Packages(folders, Path(folder).resolve(), source.name_address, findings)
    findings.gaps += [gap for key, gap in _NO_COUNTERPART.items() if given.get(key)]
    if given["runner"] not in _KNOWN_RUNNERS:
        findings.gaps.append(f"the runner {given['runner']}")
    if given.get("uv_seed"):
        packages.add(["pip"])
    if given["runner"] == "uv-venv-lock-runner":
        packages.add_sync(_sync_options(given))
        return packages

    packages.add(given.get("deps", ()))
    packages.add(_constraints(given, source, findings))
    packages.add_groups(given.get("dependency_groups", ()))
    if given.get("pip_pre"):
        packages.add(["--pre"])
    if "install_command" in given:
        for command in read_commands([given["install_command"]]):
            apply_install_options(command, packages, folders, findings)
    mode = given.get("package", "skip")
    if mode == "deps-only":
        packages.add_requirements_of_project(given.get("extras", ()))
    elif mode != "skip":
        packages.add_project(given.get("extras", ()), is_editable="editable" in mode)
    if mode == "external":
        findings.gaps.append("package = external: a cell builds the project itself")
    return packages


def check_build(
    given: dict[str, Any],
    variables: Iterable[str],
    packages: Packages,
    source: Source,
    findings: Findings,
) -> None:
    """Find settings of tox's build of the project. All cells share a build, which has none."""
    if packages.project is None:
        return
    builder = source.tox.build_envs.get(given.get("package_env", ""), {})
    if isinstance(builder.get("config_settings_build_wheel"), dict):
        findings.gaps.append("config_settings_build_wheel")
    names = [name for name in builder.get("set_env", ()) if not _SET_BY_TOX.fullmatch(name)]
    # A wheel comes from the build environment. From an sdist, this environment makes its own.
    builds_elsewhere = "package_env" in given and given["package"] in ("wheel", "editable")
    if not builds_elsewhere:
        names += variables
    for name in names:
        advice = f"set_env {name} for the build of the project: export it before `run`"
        if _COMPILER_FLAGS.fullmatch(name):
            findings.notices.append(advice)
        elif source.build_reads(name, packages.folder):
            findings.gaps.append(advice)


def _sync_options(given: dict[str, Any]) -> list[str]:
    """Return the options with which tox-uv's lock runner starts `uv sync`."""
    options = [f"--extra={name}" for name in given.get("extras", ())]
    options += [f"--group={name}" for name in given.get("dependency_groups", ())]
    options += [f"--only-group={name}" for name in given.get("only_groups", ())]
    if given.get("no_default_groups"):
        options.append("--no-default-groups")
    if given.get("package") == "skip":
        options.append("--no-install-project")
    if given.get("package") in ("wheel", "uv"):
        options.append("--no-editable")
    return [*options, *given.get("uv_sync_flags", ())]


def _constraints(given: dict[str, Any], source: Source, findings: Findings) -> list[str]:
    constraints = given.get("constraints", [])
    if isinstance(constraints, list):
        return [line if line.startswith("-") else f"-c {line}" for line in constraints]
    # Some releases of tox print a placeholder here, whatever the key holds.
    if re.search(r"(?m)^\s*constraints\s*=", source.tox.text):
        findings.gaps.append('constraints, which this tox does not show: add "-c FILE" to `deps`')
    return []

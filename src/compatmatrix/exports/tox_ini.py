"""Cells as the environments of a tox.ini."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from compatmatrix.errors import UsageError
from compatmatrix.exports import suite_files
from compatmatrix.exports.export import Export, ExportedCell, is_folder
from compatmatrix.exports.pytest_command import pytest_command
from compatmatrix.exports.tox_names import environment_names
from compatmatrix.plan.commands import TEMP_FOLDER
from compatmatrix.shared.protocol import SETTINGS_VARIABLE
from compatmatrix.shared.pythons import PYPY, parse_python

# With a hyphen, so that setuptools never takes it for a package.
PLUGIN_FOLDER = "compatmatrix-plugin"
_HEADING = """\
# Written by `compatmatrix export tox`: an environment for each cell, with its locked packages.
# --no-deps keeps forced pins as they are and excluded packages out."""


def tox_ini(cells: Sequence[ExportedCell], folder: Path, may_write_beside: bool) -> Export:
    export = Export()
    names = environment_names({exported.cell.id: exported.lock.python for exported in cells})
    core = {"min_version": ["4.4"], "skip_missing_interpreters": ["false"]}
    core["env_list"] = list(names.values())
    sections = [_HEADING, _section("tox", core)]
    for exported in cells:
        with_plugin = suite_files.needs_plugin(exported, suite_files.suite_files(exported))
        if with_plugin and may_write_beside:
            files = {f"{exported.cell.id}.json": suite_files.plugin_settings(exported)}
            files |= suite_files.plugin()
            export.beside |= {f"{PLUGIN_FOLDER}/{name}": data for name, data in files.items()}
        elif with_plugin:
            export.warnings.append(
                "compatmatrix.testing and the known bugs will be missing under tox: they need a "
                "folder beside the file, which is written only with `-o tox.ini`"
            )
        keys = _environment(exported, folder, with_plugin and may_write_beside, export.warnings)
        name = names[exported.cell.id]
        if name != exported.cell.id:
            export.warnings.append(
                f"tox would misread the name {exported.cell.id}, so it is {name}"
            )
        sections.append(_section(f"testenv:{name}", keys))
    export.text = "\n\n".join(sections) + "\n"
    return export


def _environment(
    exported: ExportedCell, folder: Path, with_plugin: bool, warnings: list[str]
) -> dict[str, list[str]]:
    """Return the keys of a cell's section, each with its lines."""
    cell = exported.cell
    root = exported.config.root
    variables, passed = exported.variables(warnings)
    for name, value in list(variables.items()):
        if value != value.strip() or not value.isprintable() or value.endswith("\\"):
            warnings.append(f"a tox.ini cannot hold the value of {name}; set it before running tox")
            passed.append(name)
            del variables[name]
    # virtualenv would add setuptools on older Pythons, and hide that a package needs it.
    set_env = {"VIRTUALENV_SETUPTOOLS": "none"}
    # Here a semicolon would start a marker.
    set_env |= {name: _escaped(value).replace(";", "\\;") for name, value in variables.items()}
    if with_plugin:
        place = f"{{tox_root}}/{PLUGIN_FOLDER}"
        set_env["PYTHONPATH"] = "{:}".join(filter(None, [place, set_env.get("PYTHONPATH")]))
        set_env[SETTINGS_VARIABLE] = f"{place}/{cell.id}.json"

    deps = ["--no-deps"]
    deps += [_index_line(flag, place) for flag, place in exported.index_options(folder, warnings)]
    deps += map(_escaped, exported.pins())
    before = [list(command) for command in cell.setup]
    if paths := [exported.path_from(root, wheel.local.path) for wheel in exported.wheels()]:
        # tox's own install of a project would resolve its requirements again.
        options = [word for option in exported.index_options(root, []) for word in option if word]
        pip = ["python", "-m", "pip", "install", "--quiet", "--no-deps", "--force-reinstall"]
        before.insert(0, [*pip, "--use-pep517", *options, *paths])
        if "pip" not in exported.lock.pins:
            deps.append("pip")  # tox-uv installs none.
        passed.append("PIP_*")
    elif not exported.pins():
        deps = []  # tox refuses options with nothing to install.

    is_flat_layout = any(
        os.path.exists(root / name) or os.path.exists(root / f"{name}.py")
        for name in suite_files.project_modules(exported)
    )
    commands = []
    if cell.has_pytest:
        pytest = pytest_command(cell, with_plugin, hide_working_folder=is_flat_layout)
        commands.append(f"{_command(pytest)} {{posargs}}")
    commands += [_own_command(words, cell.id) for words in exported.commands(TEMP_FOLDER, warnings)]
    return {
        "base_python": [_base_python(exported.lock.python)],
        "skip_install": ["true"],
        "change_dir": [] if folder == root else [_escaped(exported.path_from(folder))],
        "ignore_outcome": ["true"] if cell.allow_failure else [],
        "deps": deps,
        "set_env": [f"{name} = {value}" for name, value in set_env.items()],
        "pass_env": passed,
        "allowlist_externals": [_escaped(program) for program in exported.programs()],
        "commands_pre": [_command(words) for words in before],
        "commands": commands,
        # As in the cell, a red command keeps no later one from running.
        "ignore_errors": ["true"] if len(commands) > 1 else [],
    }


def _own_command(words: list[str], cell_id: str) -> str:
    """Return one of the cell's `commands` as a line for tox."""
    if not all(word.isprintable() for word in words):
        raise UsageError(
            f"a tox.ini cannot hold a line break or a tab, and a command of {cell_id} has one; "
            "move that code to a script"
        )
    return _escaped(shlex.join(words)).replace(_escaped(TEMP_FOLDER), "{env_tmp_dir}")


def _index_line(flag: str, place: str) -> str:
    if is_folder(place):
        return f"{flag} {_command([place])}"
    return f"{flag} {_with_tox_variables(_escaped(place))}".strip()


def _command(words: list[str]) -> str:
    return _with_tox_variables(_escaped(shlex.join(words)))


def _base_python(python: str) -> str:
    return python if parse_python(python).kind == PYPY else f"python{python}"


def _escaped(text: str) -> str:
    return re.sub(r"[{}#]|\[(?=\])|(?<=\[)\]", r"\\\g<0>", text)


def _with_tox_variables(escaped: str) -> str:
    """Turn each ${NAME} of an index address into tox's {env:NAME}."""
    if "://" not in escaped and not escaped.startswith("$"):
        return escaped
    return re.sub(r"\$\\\{(\w+)\\\}", r"{env:\1}", escaped)


def _section(title: str, keys: dict[str, list[str]]) -> str:
    lines = [f"[{title}]"]
    for key, values in keys.items():
        if len(values) == 1:
            lines.append(f"{key} = {values[0]}")
        elif values:
            lines += [f"{key} =", *(f"    {value}" for value in values)]
    return "\n".join(lines)

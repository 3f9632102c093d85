"""One cell as a Dockerfile that holds its own tests, lock and project."""

import json
import os
import re
import shlex
import stat
from collections.abc import Iterator
from pathlib import Path

from compatmatrix.errors import UsageError
from compatmatrix.execute.cell_sources import PYTEST_FILES
from compatmatrix.execute.job import make_job
from compatmatrix.exports import embedding, suite_files
from compatmatrix.exports.export import Export, ExportedCell, is_folder
from compatmatrix.exports.pytest_command import pytest_command
from compatmatrix.files import read_text
from compatmatrix.locking.lockfile import Lock
from compatmatrix.redaction import without_credentials
from compatmatrix.shared.conditions import normalise
from compatmatrix.shared.protocol import SETTINGS_VARIABLE
from compatmatrix.shared.pythons import (
    FREE_THREADED,
    PYPY,
    STANDARD,
    minor_version,
    parse_python,
    program_of,
)

# It keeps the image well under Docker's limit on layers.
MAX_BYTES = 3 * 2**20
_PIP = "pip install --no-cache-dir"
_PACKAGE_FILE = re.compile(r"(?P<name>.+?)-(?P<version>\d[^-]*?)(-.*\.whl|\.tar\.gz|\.zip)$")
# Docker's names for processors, where they differ from those of `platform.machine()`.
_PROCESSORS = {"x86_64": "amd64", "aarch64": "arm64", "armv7l": "arm/v7", "i686": "386"}


def dockerfile(exported: ExportedCell) -> Export:
    export = Export()
    cell = exported.cell
    lock = exported.lock
    if not lock.platform.startswith("linux"):
        export.warnings.append(f"the pins are those of {lock.platform}; some may not suit Linux")
    if parse_python(lock.python).kind == FREE_THREADED:
        export.warnings.append(
            f"no image is chosen for Python {lock.python}; name one with --build-arg BASE=IMAGE"
        )
    suite = suite_files.suite_files(exported)
    root = exported.config.root
    if elsewhere := [path for path in suite if path.drive != root.drive]:
        raise UsageError(f"{elsewhere[0]} is on another drive than the matrix file; move it there")
    top = Path(os.path.commonpath([root, *suite]))
    tests = {f"/work/{path.relative_to(top).as_posix()}": path for path in suite}
    packages, to_install = _local_packages(exported)
    options, linked = _index_options(exported, export.warnings)
    _check_files(tests | packages | linked)

    variables, passed = exported.variables(export.warnings)
    variables["PYTHONHASHSEED"] = str(make_job(exported.config, cell, lock).hash_seed)
    plugin = {}
    if suite_files.needs_plugin(exported, suite):
        plugin = {f"/plugin/{name}": data for name, data in suite_files.plugin().items()}
        plugin["/plugin/settings.json"] = suite_files.plugin_settings(exported)
        variables["PYTHONPATH"] = ":".join(filter(None, ["/plugin", variables.get("PYTHONPATH")]))
        variables[SETTINGS_VARIABLE] = "/plugin/settings.json"

    pins = exported.pins() if lock.urls else lock.lines()
    parts = [
        _heading(cell.id, passed),
        _base_image(lock, options),
        [
            "# The packages. --no-deps keeps forced pins as they are and excluded packages out.",
            *embedding.instructions({"/lock.txt": "\n".join([*pins, ""]).encode()}),
            *_embedded(packages | linked),
            "RUN " + " \\\n && ".join(_install_commands(lock, options, to_install)),
        ],
        ["# The tests.", *_embedded(tests)],
    ]
    if plugin:
        parts.append(["# Version conditions and known bugs.", *embedding.instructions(plugin)])
    parts.append(
        [
            f"WORKDIR {_quoted(Path('/work', root.relative_to(top)).as_posix())}",
            *_variables(variables, export.warnings),
            *(f"RUN {json.dumps(command)}" for command in cell.setup),
            "ENTRYPOINT []",
            f"CMD {json.dumps(_main_command(exported, bool(plugin), export.warnings))}",
        ]
    )
    export.text = "\n\n".join("\n".join(part) for part in parts) + "\n"

    held = "the tests and the project's code" if to_install else "the tests"
    if cell.commands:
        held = "the matrix file's folder, less hidden files that `inputs` does not name"
    export.warnings.append(f"the Dockerfile holds {held}; read it before you publish it")
    programs = ", ".join(program for program in exported.programs() if "/" not in program)
    if programs and cell.commands:
        export.warnings.append(f"the cell runs {programs}, which its packages or BASE must have")
    elif programs:
        export.warnings.append(f"setup runs {programs}, which BASE must have")
    return export


def _main_command(exported: ExportedCell, with_plugin: bool, warnings: list[str]) -> list[str]:
    """Return what the image runs. As in the cell, a red command keeps no later one from running."""
    commands = exported.commands("/tmp", warnings)
    if exported.cell.has_pytest:
        commands.insert(0, pytest_command(exported.cell, with_plugin))
    if len(commands) == 1:
        return commands[0]
    steps = [f"{shlex.join(command)} || code=1" for command in commands]
    return ["sh", "-c", "; ".join(["code=0", *steps, "exit $code"])]


def _heading(cell_id: str, passed: list[str]) -> list[str]:
    lines = [
        f"# The cell {cell_id}. This file needs no other:",
        "#   docker build -t cell - < Dockerfile && docker run --rm cell",
    ]
    if passed:
        lines.append(f"# Give `docker run` these with -e: {', '.join(passed)}")
    return lines


def _base_image(lock: Lock, options: list[str]) -> list[str]:
    """Return the instructions up to the first RUN. A variable in an index option is an ARG."""
    named = dict.fromkeys(re.findall(r"\$\{?(\w+)", " ".join(options)))
    version, kind = parse_python(lock.python)
    images = {STANDARD: f"python:{version}", PYPY: f"pypy:{minor_version(version)}"}
    python = program_of(lock.python)
    return [
        f"# Any image with {python} on PATH, and a compiler if a package has no wheel.",
        f"ARG BASE={images[kind]}" if kind in images else "ARG BASE",
        "# The pins were resolved for this processor. Docker emulates it on any other.",
        f"ARG PLATFORM={_docker_platform(lock.platform)}",
        "FROM --platform=${PLATFORM} ${BASE}",
        *(f"ARG {name}" for name in named),
        "ENV PATH=/venv/bin:$PATH LANG=C.UTF-8",
    ]


def _install_commands(lock: Lock, options: list[str], local_packages: list[str]) -> list[str]:
    commands = [f"{program_of(lock.python)} -m venv /venv"]
    if minor_version(lock.python) in ("3.6", "3.7", "3.8") and "--no-index" not in options:
        commands.append(f"{_PIP} --upgrade pip")  # Theirs may be too old for today's wheel tags.
    pip = " ".join([_PIP, "--no-deps", *options])
    commands.append(f"{pip} -r /lock.txt")
    if local_packages:
        commands.append(f"{pip} {shlex.join(local_packages)}")
    if "setuptools" not in lock.pins:
        # venv adds it on older Pythons, which would hide that a package needs it.
        commands.append("pip uninstall --yes --quiet setuptools")
    return commands


def _docker_platform(platform: str) -> str:
    processor = platform.partition("-")[2]
    return f"linux/{_PROCESSORS.get(processor, processor)}"


def _local_packages(exported: ExportedCell) -> tuple[dict[str, Path], list[str]]:
    """Return the local packages' files by their paths in the image, and the paths to install.

    A wheel is taken where it fits any machine. Otherwise the sources are built in the image.
    """
    files = {}
    to_install = []
    for wheel in exported.wheels():
        if any(without_credentials(line) != line for line in wheel.requires):
            raise UsageError(f"a requirement of {wheel.name} has credentials; remove them from it")
        if wheel.path.name.endswith("-any.whl"):
            source = wheel.path
        else:
            source = (exported.config.root / wheel.local.path).resolve()
        if source.is_file():
            place = f"/packages/{source.name}"
            files[place] = source
        else:
            place = f"/packages/{wheel.name}"
            for path in _files_to_build(exported, source):
                files[f"{place}/{path.relative_to(source).as_posix()}"] = path
        to_install.append(place)
    return files, list(dict.fromkeys(to_install))


def _files_to_build(exported: ExportedCell, source: Path) -> Iterator[Path]:
    for path in suite_files.files_in(exported, [source]):
        top = path.relative_to(source).parts[0]
        is_matrix_file = path == exported.config.path and path.name != "pyproject.toml"
        is_built = top in ("build", "dist") or path.suffix in (".so", ".o")
        if not (is_matrix_file or is_built or path.name.startswith("Dockerfile")):
            yield path


def _index_options(
    exported: ExportedCell, warnings: list[str]
) -> tuple[list[str], dict[str, Path]]:
    """Return the index options as shell words, and the files to copy from their folders."""
    root = exported.config.root
    words = []
    files = {}
    for flag, place in exported.index_options(root, warnings):
        if is_folder(place):
            for path in sorted((root / place).rglob("*")):
                if _is_locked(path, exported.lock):
                    files[f"/wheels/{path.name}"] = path
            words += ["--find-links", "/wheels"]
        elif not place:
            words.append(flag)
        elif re.fullmatch(r"[\w${}:/.@%+-]+", place):
            words += [flag, f'"{place}"']  # In double quotes, the shell fills in a variable.
        else:
            words += [flag, shlex.quote(place)]
    return words, files


def _is_locked(path: Path, lock: Lock) -> bool:
    file = _PACKAGE_FILE.match(path.name)
    return file is not None and lock.pins.get(normalise(file["name"])) == file["version"]


def _check_files(files: dict[str, Path]) -> None:
    if odd := [name for name in files if not name.isprintable()]:
        raise UsageError(f"a Dockerfile cannot name {odd[0]!r}; rename that file")
    sizes = {path: path.stat().st_size for path in files.values()}
    if sum(sizes.values()) > MAX_BYTES:
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
        raise UsageError(
            f"the cell's files come to {sum(sizes.values()) / 2**20:.1f} MiB, and a Dockerfile "
            f"holds {MAX_BYTES >> 20} (the largest: {', '.join(path.name for path in largest)}); "
            "narrow the cell's `tests`, or start from `compatmatrix export requirements`"
        )


def _embedded(files: dict[str, Path]) -> list[str]:
    def content(path: Path) -> bytes:
        # pytest shares these files with tools that keep index addresses in them.
        if path.name in PYTEST_FILES and path.suffix != ".py":
            return without_credentials(read_text(path)).encode()
        return path.read_bytes()

    programs = [name for name, path in files.items() if path.stat().st_mode & stat.S_IXUSR]
    return embedding.instructions({name: content(path) for name, path in files.items()}, programs)


def _variables(variables: dict[str, str], warnings: list[str]) -> list[str]:
    instructions = []
    for name, value in variables.items():
        if name == "PATH" or not value.isprintable():
            warnings.append(f"the image does not set {name}; give it with `docker run -e`")
        else:
            instructions.append(f"ENV {name}={_quoted(value)}")
    return instructions


def _quoted(text: str) -> str:
    plain = re.fullmatch(r"[\w/.:-]+", text)
    return text if plain else '"' + re.sub(r'["$\\]', r"\\\g<0>", text) + '"'

"""One cell as a Dockerfile that holds its own tests, lock and project."""

import json
import os
import re
import shlex
from pathlib import Path

from compatmatrix.errors import UsageError
from compatmatrix.execute.cell_sources import PYTEST_FILES
from compatmatrix.execute.job import make_job
from compatmatrix.exports import embedding, suite_files
from compatmatrix.exports.export import Export, ExportedCell, is_folder
from compatmatrix.exports.pytest_command import pytest_command
from compatmatrix.files import read_text
from compatmatrix.redaction import without_credentials
from compatmatrix.shared.conditions import normalise
from compatmatrix.shared.protocol import SETTINGS_VARIABLE

# It keeps the image well under Docker's limit on layers.
MAX_BYTES = 3 * 2**20
_PIP = "pip install --no-cache-dir"
# Docker's names for processors, where they differ from those of `platform.machine()`.
_PROCESSORS = {"x86_64": "amd64", "aarch64": "arm64", "armv7l": "arm/v7", "i686": "386"}


def dockerfile(exported: ExportedCell) -> Export:
    export, cell, lock = Export(), exported.cell, exported.lock
    if not lock.platform.startswith("linux"):
        export.warnings.append(f"the pins are those of {lock.platform}; some may not suit Linux")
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

    minor = ".".join(lock.python.split(".")[:2])
    pins = "\n".join([*(exported.pins() if lock.urls else lock.lines()), ""]).encode()
    install = [f"python{minor} -m venv /venv"]
    if int(minor.split(".")[1]) < 9 and "--no-index" not in options:
        install.append(f"{_PIP} --upgrade pip")  # Theirs may be too old for today's wheel tags.
    pip = " ".join([_PIP, "--no-deps", *options])
    install.append(f"{pip} -r /lock.txt")
    install += [f"{pip} {shlex.join(to_install)}"] if to_install else []
    # venv adds it on older Pythons, which would hide that a package needs it.
    install += [] if "setuptools" in lock.pins else ["pip uninstall --yes --quiet setuptools"]
    named = dict.fromkeys(re.findall(r"\$\{?(\w+)", " ".join(options)))
    parts = [
        [
            f"# The cell {cell.id}. This file needs no other:",
            "#   docker build -t cell - < Dockerfile && docker run --rm cell",
            *([f"# Give `docker run` these with -e: {', '.join(passed)}"] if passed else []),
        ],
        [
            f"# Any image with python{minor} on PATH, and a compiler if a package has no wheel.",
            f"ARG BASE=python:{lock.python}",
            "# The pins were resolved for this processor. Docker emulates it on any other.",
            f"ARG PLATFORM={_docker_platform(lock.platform)}",
            "FROM --platform=${PLATFORM} ${BASE}",
            *(f"ARG {name}" for name in named),
            "ENV PATH=/venv/bin:$PATH LANG=C.UTF-8",
        ],
        [
            "# The packages. --no-deps keeps forced pins as they are and excluded packages out.",
            *embedding.instructions({"/lock.txt": pins}),
            *_embedded(packages | linked),
            "RUN " + " \\\n && ".join(install),
        ],
        ["# The tests.", *_embedded(tests)],
        ["# Version conditions and known bugs.", *embedding.instructions(plugin)] if plugin else [],
        [
            f"WORKDIR {_quoted(Path('/work', root.relative_to(top)).as_posix())}",
            *_variables(variables, export.warnings),
            *(f"RUN {json.dumps(command)}" for command in cell.setup),
            "ENTRYPOINT []",
            f"CMD {json.dumps(pytest_command(cell, with_plugin=bool(plugin)))}",
        ],
    ]
    export.text = "\n\n".join("\n".join(part) for part in parts if part) + "\n"
    held = "the tests" + " and the project's code" * bool(to_install)
    export.warnings.append(f"the Dockerfile holds {held}; read it before you publish it")
    if programs := sorted({c[0] for c in cell.setup if "/" not in c[0]} - {"python"}):
        export.warnings.append(f"setup runs {', '.join(programs)}, which BASE must have")
    return export


def _docker_platform(platform: str) -> str:
    processor = platform.partition("-")[2]
    return f"linux/{_PROCESSORS.get(processor, processor)}"


def _local_packages(exported: ExportedCell) -> tuple[dict[str, Path], list[str]]:
    """A wheel where it fits any machine; else the sources, to be built in the image."""
    files, to_install = {}, []
    for wheel in exported.wheels():
        if any(without_credentials(line) != line for line in wheel.requires):
            raise UsageError(f"a requirement of {wheel.name} has credentials; remove them from it")
        source = (exported.config.root / wheel.local.path).resolve()
        place = f"/packages/{wheel.name}"
        if wheel.path.name.endswith("-any.whl") or source.is_file():
            source = wheel.path if wheel.path.name.endswith("-any.whl") else source
            place = f"/packages/{source.name}"
            files[place] = source
        else:
            for path in suite_files.files_in(exported, [source]):
                inside = path.relative_to(source)
                ours = path == exported.config.path and path.name != "pyproject.toml"
                built = inside.parts[0] in ("build", "dist") or path.suffix in (".so", ".o")
                if not (ours or built or path.name.startswith("Dockerfile")):
                    files[f"{place}/{inside.as_posix()}"] = path
        to_install.append(place)
    return files, list(dict.fromkeys(to_install))


def _index_options(
    exported: ExportedCell, warnings: list[str]
) -> tuple[list[str], dict[str, Path]]:
    """As shell words; and the locked packages' files from the matrix's own folders."""
    words, files, root = [], {}, exported.config.root
    for flag, place in exported.index_options(root, warnings):
        if is_folder(place):
            for path in sorted((root / place).rglob("*")):
                stem = re.match(r"(.+?)-(\d[^-]*?)(-.*\.whl|\.tar\.gz|\.zip)$", path.name)
                if stem and exported.lock.pins.get(normalise(stem[1])) == stem[2]:
                    files[f"/wheels/{path.name}"] = path
            words += ["--find-links", "/wheels"]
        else:
            quoted = f'"{place}"' if re.fullmatch(r"[\w${}:/.@%+-]+", place) else shlex.quote(place)
            words += [flag, quoted] if place else [flag]
    return words, files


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

    programs = [name for name, path in files.items() if path.stat().st_mode & 0o100]
    return embedding.instructions({name: content(path) for name, path in files.items()}, programs)


def _variables(variables: dict[str, str], warnings: list[str]) -> list[str]:
    unfit = [n for n, value in variables.items() if n == "PATH" or not value.isprintable()]
    warnings += [f"the image does not set {name}; give it with `docker run -e`" for name in unfit]
    return [f"ENV {name}={_quoted(v)}" for name, v in variables.items() if name not in unfit]


def _quoted(text: str) -> str:
    plain = re.fullmatch(r"[\w/.:-]+", text)
    return text if plain else '"' + re.sub(r'["$\\]', r"\\\g<0>", text) + '"'

"""How uv is started for one matrix, and what uv says its settings then are.

uv reads its own files and variables. The matrix's index options are added to those, and pip's
stand in where uv has no index settings at all.
"""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from compatmatrix.config.uv_project import as_address
from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.indexes import uv_report
from compatmatrix.indexes.index_settings import IndexSettings
from compatmatrix.indexes.pip_settings import is_true, pip_settings, user_config_folder
from compatmatrix.indexes.project_settings import ProjectSettings
from compatmatrix.processes.commands import run_command
from compatmatrix.redaction import Redactor

Options = Sequence[tuple[str, str]]

_DROPPED = re.compile(
    # These name another Python, project or environment, or say how to make one.
    r"PYTHON.*|VIRTUAL_ENV|CONDA_PREFIX|PIP_(TARGET|PREFIX|USER)"
    r"|UV_(PYTHON|PYTHON_(PREFERENCE|SEARCH_PATH)|(NO_)?MANAGED_PYTHON|SYSTEM_PYTHON|PROJECT.*"
    r"|WORKING_DIR.*|ISOLATED|VENV_.*|COMPILE_BYTECODE|NO_BUILD_ISOLATION|REQUIRE_HASHES"
    # These would change a shared lock from one shell, and leave no trace in the project.
    r"|OVERRIDE|CONSTRAINT|EXCLUDE|RESOLUTION|PRERELEASE|FORK_STRATEGY"
    # These change the output, or turn a check off.
    r"|HIDE_BUILD_OUTPUT|INTERNAL__.*|NO_VERIFY_HASHES)|RUST_LOG"
)
_PLACE_VARIABLES = (
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "UV_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
)


class Setup(msgspec.Struct, frozen=True):
    variables: dict[str, str]
    flags: list[str]
    """The flags for every command that fetches packages."""
    pip_flags: list[str]
    """The flags for `uv pip` alone."""
    index: IndexSettings


def outer_variables() -> dict[str, str]:
    """Return the variables of this process that uv may see."""
    return {
        name: value
        for name, value in os.environ.items()
        # uv refuses some of its own when they are empty, which is how a CI file unsets one.
        if not _DROPPED.fullmatch(name) and (value or not name.startswith("UV_"))
    }


def set_up(options: Options, root: Path, project: ProjectSettings) -> Setup:
    """Return how to start uv for a matrix.

    `options` are the matrix's, as a requirements file spells them, with paths from `root`.
    """
    outer = outer_variables()
    variables = dict(outer)
    own = _ask_uv(variables, [], project)
    options = [(flag, os.path.expandvars(value)) for flag, value in options]
    replaces_indexes = any(flag in ("--index-url", "--no-index") for flag, _ in options)
    if replaces_indexes:
        for name in _PLACE_VARIABLES:
            variables.pop(name, None)
    elif is_true(outer.get("UV_NO_INDEX", "")):
        options.append(("--no-index", ""))
    if not _names_an_index(own):
        pip = pip_settings(os.environ)
        variables = _unless_set(pip.transport, variables)
        if not replaces_indexes:
            options += pip.options

    variables |= _as_variables(options, root, variables, ahead=replaces_indexes)
    flags = ["--no-index"] if ("--no-index", "") in options else []
    flags += [f"--allow-insecure-host={host}" for host in _values(options, "--trusted-host")]
    pip_flags = list(_pip_flags(options))
    is_changed = variables != outer or flags or pip_flags
    index = _ask_uv(variables, flags + pip_flags, project) if is_changed else own
    if index.links_by_default:
        # Linked files share disk space and modification times, and so their bytecode.
        variables.setdefault("UV_LINK_MODE", "hardlink")
    return Setup(variables | {"UV_NO_WRAP": "1"}, flags, pip_flags, index)


def with_links(variables: Mapping[str, str], addresses: Sequence[str]) -> dict[str, str]:
    """Return the variable that adds these find-links addresses to those that are set."""
    escaped = [address.replace(",", "%2C") for address in addresses]
    joined = ",".join(filter(None, [*escaped, variables.get("UV_FIND_LINKS")]))
    return {"UV_FIND_LINKS": joined} if joined else {}


def _values(options: Options, wanted: str) -> list[str]:
    return [value for flag, value in options if flag == wanted]


def _names_an_index(settings: IndexSettings) -> bool:
    general = [index for index in settings.indexes if index.default or not index.explicit]
    return bool(general or settings.find_links or settings.no_index)


def _unless_set(defaults: Mapping[str, str], variables: dict[str, str]) -> dict[str, str]:
    present = {name.upper() for name in variables}
    return variables | {name: value for name, value in defaults.items() if name not in present}


def _as_variables(
    options: Options, root: Path, variables: Mapping[str, str], ahead: bool
) -> dict[str, str]:
    """Return the index options as variables, since the whole machine can see a command line.

    With `ahead`, the default index is also asked before the indexes of uv's files.
    """

    def addresses(flag: str) -> list[str]:
        return [as_address(place, root) for place in _values(options, flag)]

    added = with_links(variables, addresses("--find-links"))
    first = addresses("--extra-index-url")
    if first:
        # A nightly index holds the same names as the main one, and both are wanted.
        added["UV_INDEX_STRATEGY"] = "unsafe-best-match"
    if defaults := addresses("--index-url"):
        added["UV_DEFAULT_INDEX"] = defaults[-1]
        if ahead:
            first.append(defaults[-1])
    if first:
        added["UV_INDEX"] = " ".join([*first, *variables.get("UV_INDEX", "").split()])
    return added


def _pip_flags(options: Options) -> Iterator[str]:
    for flag, value in options:
        if flag in ("--only-binary", "--no-binary"):
            yield from (f"{flag}={name.strip()}" for name in value.split(","))
    if ("--pre", "") in options:
        yield "--prerelease=allow"


def _ask_uv(
    variables: Mapping[str, str], flags: list[str], project: ProjectSettings
) -> IndexSettings:
    from uv import find_uv_bin

    command = [find_uv_bin(), "pip", "compile", "-", "--show-settings", "--color=never"]
    done = run_command(
        [*command, f"--project={project.folder}", *flags],
        # The report would spell out every certificate.
        env={name: value for name, value in variables.items() if not name.startswith("SSL_CERT_")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    written = list(_written_addresses(variables, project))
    # uv only warns of a pyproject.toml that it cannot read, and goes on without its indexes.
    if done.returncode or "Failed to parse" in done.stderr:
        where = project.file or "uv.toml"
        complaint = Redactor(variables, written)(done.stderr.strip())
        raise UsageError(f"uv refuses its settings (in {where}, or a UV_ variable):\n{complaint}")
    try:
        report = uv_report.parse(done.stdout)
        elsewhere = uv_report.settings_for_elsewhere(report)
        settings = uv_report.index_settings(report, written)
    except (LookupError, ValueError):
        raise NoVerdictError(
            f"the settings that {command[0]} reports cannot be read; reinstall compatmatrix, to "
            "get a release of uv that it is tested with"
        ) from None
    if elsewhere:
        raise UsageError(
            f"your uv.toml sets {elsewhere[0]}, which cannot hold for a cell; remove it, or set "
            "UV_NO_CONFIG=1"
        )
    return settings


def _written_addresses(variables: Mapping[str, str], project: ProjectSettings) -> Iterator[str]:
    """Yield the addresses with a login in uv's variables and files, in order of precedence."""
    texts = [variables.get(name, "") for name in _PLACE_VARIABLES]
    texts += variables.get("UV_FIND_LINKS", "").split(",")
    system = variables.get("XDG_CONFIG_DIRS", "/etc/xdg").split(os.pathsep)
    folders = [str(user_config_folder()), *system, "/etc", variables.get("PROGRAMDATA", "/etc")]
    files: list[str | Path | None] = [variables.get("UV_CONFIG_FILE"), project.file]
    files += [Path(folder, "uv", "uv.toml") for folder in folders]
    for file in files:
        if file and os.path.isfile(file) and os.access(file, os.R_OK):
            texts.append(Path(file).read_text(encoding="utf-8", errors="replace"))
    for text in texts:
        yield from re.findall(r"""\w+://[^\s"'/\[\]]+@[^\s"']+""", os.path.expandvars(text))

"""`deps` lines and the requirements files they lead to, flattened into one value."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec

from compatmatrix.config import values
from compatmatrix.errors import UsageError
from compatmatrix.files import read_package_list, relative_path

_OPTION = re.compile(r"(--[a-z-]+|-[a-z])[\s=]*(.*)")
_LONG = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-f": "--find-links",
    "-i": "--index-url",
}
PLACE_OPTIONS = ("--index-url", "--extra-index-url", "--find-links", "--no-index")
CHOICE_OPTIONS = ("--pre", "--only-binary", "--no-binary")
_INDEX_OPTIONS = (*PLACE_OPTIONS, *CHOICE_OPTIONS, "--trusted-host")
_WITHOUT_VALUE = ("--no-index", "--pre")
# uv ignores the first too. Hashes are the business of the key `hashes`.
_IGNORED_OPTIONS = ("--prefer-binary", "--require-hashes")
_ARCHIVES = (".whl", ".tar.gz", ".zip")


class Local(msgspec.Struct, frozen=True, order=True):
    """A project folder or archive on disk, relative to the matrix file."""

    path: str
    extras: tuple[str, ...] = ()
    editable: bool = False


class Deps(msgspec.Struct):
    requirements: list[str] = []
    constraints: list[str] = []
    locals: list[Local] = []
    index_options: list[tuple[str, str]] = []


def read_deps(lines: Iterable[str], root: Path) -> Deps:
    """Return what the lines ask for, with each `-r` and `-c` file read in its place."""
    deps = Deps()
    for line in lines:
        _add(deps, line.strip(), root, here=root, into=deps.requirements, trail=())
    return deps


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, joined at backslashes, without comments and hashes."""
    held: list[str] = []
    first = 1
    for number, line in enumerate([*text.splitlines(), ""], 1):
        line = re.sub(r"(^|\s)#.*", "", line).rstrip()
        held.append(line.removesuffix("\\"))
        if line.endswith("\\"):
            continue
        if whole := re.sub(r"\s--hash[= ]\S+", "", " ".join(held)).strip():
            yield first, whole
        held = []
        first = number + 1


def local(text: str, root: Path) -> Local | None:
    """Return the path in "./x[extra]", "x.whl" or "name @ file:x", or None if there is none."""
    named = re.fullmatch(r"[\w.-]+\s*(?:\[(?P<extras>.*?)\])?\s*@\s*(?P<place>\S.*)", text)
    parts = named or re.fullmatch(r"(?P<place>.*)\[(?P<extras>.*)\]", text)
    place = parts["place"] if parts else text
    extras = parts["extras"] if parts else None
    if place.startswith("file:"):
        place = unquote(urlsplit(place).path)
        place = re.sub(r"^/(?=[A-Za-z]:)", "", place)  # On Windows, file:///C:/x is C:/x.
    elif "://" in place or not (named or _looks_like_path(place)):
        return None
    if not (root / place).exists():
        raise UsageError(f"{place!r} does not exist; paths are relative to the matrix file")
    wanted = sorted(extra.strip() for extra in (extras or "").split(",") if extra.strip())
    return Local(Path(relative_path(root / place, root)).as_posix(), tuple(wanted))


def project(text: str, root: Path) -> Local:
    """Return the folder or archive that a matrix's `project` names."""
    is_path = text.startswith(".") or os.path.isabs(text)
    found = local(text if is_path else f"./{text}", root)
    if found is None:
        raise UsageError(f"{text!r} is not a path; put a remote requirement in deps")
    folder = root / found.path
    can_be_built = (folder / "pyproject.toml").is_file() or (folder / "setup.py").is_file()
    if folder.is_dir() and not can_be_built:
        raise UsageError(f"{text!r} has no pyproject.toml or setup.py; name the project's folder")
    return found


def project_folder(text: str | None, root: Path) -> Path:
    """Return the folder of a matrix's `project`, or the matrix file's where there is none."""
    if text is None:
        return root
    return Path(os.path.normpath(root / project(text, root).path))


def _looks_like_path(text: str) -> bool:
    return text.startswith(".") or os.path.isabs(text) or text.endswith(_ARCHIVES)


def _add(
    deps: Deps, line: str, root: Path, here: Path, into: list[str], trail: tuple[Path, ...]
) -> None:
    """Add one line to `deps`.

    `here` is the folder of the line's file, and `trail` has the files that led to it. A plain
    requirement goes `into` the requirements or the constraints.
    """
    flag, text = _split_option(line)
    if flag in ("--requirement", "--constraint"):
        if "://" in text:
            raise UsageError(f"{text} is an address; save the file beside the matrix file")
        path = Path(os.path.realpath(here / text))
        if path in trail:
            raise UsageError(f"{text} includes itself; remove that line")
        target = into if flag == "--requirement" else deps.constraints
        for number, inner in logical_lines(read_package_list(path)):
            try:
                _add(deps, inner, root, path.parent, target, (*trail, path))
            except UsageError as error:
                raise UsageError(f"{text}, line {number}: {error}") from None
    elif flag in _INDEX_OPTIONS:
        _check_value(flag, text)
        if flag == "--find-links" and "://" not in text:
            text = relative_path(here / text, root)
        deps.index_options.append((flag, text))
    elif flag in _IGNORED_OPTIONS:
        return
    elif flag not in ("", "--editable"):
        raise UsageError(f"the option {flag} is not supported; remove it")
    elif found := local(text, root):
        deps.locals.append(msgspec.structs.replace(found, editable=flag == "--editable"))
    else:
        into.append(_remote_requirement(text))


def _split_option(line: str) -> tuple[str, str]:
    """Return an option's long flag and its value, or "" and the line if it is not an option."""
    option = _OPTION.fullmatch(line)
    if not option:
        return "", line
    flag, value = option.groups()
    return _LONG.get(flag, flag), value.strip("'\"")


def _check_value(flag: str, value: str) -> None:
    if value and flag in _WITHOUT_VALUE:
        raise UsageError(f"the option {flag} takes no value; give each option its own line")
    if not value and flag not in _WITHOUT_VALUE:
        raise UsageError(f"the option {flag} needs a value")


def _remote_requirement(text: str) -> str:
    """Return a valid requirement, with pip's `ADDRESS#egg=NAME` spelt as `NAME @ ADDRESS`."""
    if egg := re.fullmatch(r"(\w+\+\w+://[^#]+)#egg=([\w.-]+)(?:&(.*))?", text):
        address, name, fragment = egg.groups()
        text = f"{name} @ {address}"
        if fragment:
            text += f"#{fragment}"
    try:
        values.requirement(text)
    except ValueError as error:
        raise UsageError(str(error)) from None
    return text

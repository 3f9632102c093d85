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
_LONG = {"-r": "--requirement", "-c": "--constraint", "-e": "--editable"}
_LONG |= {"-f": "--find-links", "-i": "--index-url"}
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
    deps = Deps()
    for line in lines:
        _add(deps, line.strip(), root, root, deps.requirements, ())
    return deps


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """A requirements file's numbered lines, joined at backslashes, less comments and hashes."""
    held: list[str] = []
    first = 1
    for number, line in enumerate([*text.splitlines(), ""], 1):
        line = re.sub(r"(^|\s)#.*", "", line).rstrip()
        held.append(line.removesuffix("\\"))
        if line.endswith("\\"):
            continue
        if whole := re.sub(r"\s--hash[= ]\S+", "", " ".join(held)).strip():
            yield first, whole
        held, first = [], number + 1


def local(text: str, root: Path) -> Local | None:
    """The path in "./x[extra]", "x.whl" or "name @ file:x"; None for any other requirement."""
    named = re.fullmatch(r"[\w.-]+\s*(?:\[(.*?)\])?\s*@\s*(\S.*)", text)
    extras, place = (named[1], named[2]) if named else (None, text)
    if not named and (suffix := re.fullmatch(r"(.*)\[(.*)\]", place)):
        place, extras = suffix[1], suffix[2]
    if place.startswith("file:"):
        place = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(urlsplit(place).path))
    elif "://" in place or not (
        named or place.startswith(".") or os.path.isabs(place) or place.endswith(_ARCHIVES)
    ):
        return None
    if not (root / place).exists():
        raise UsageError(f"{place!r} does not exist; paths are relative to the matrix file")
    wanted = sorted(extra.strip() for extra in (extras or "").split(",") if extra.strip())
    return Local(Path(relative_path(root / place, root)).as_posix(), tuple(wanted))


def project(text: str, root: Path) -> Local:
    found = local(text if text.startswith(".") or os.path.isabs(text) else f"./{text}", root)
    if found is None:
        raise UsageError(f"{text!r} is not a path; put a remote requirement in deps")
    folder = root / found.path
    if folder.is_dir() and not any((folder / n).is_file() for n in ("pyproject.toml", "setup.py")):
        raise UsageError(f"{text!r} has no pyproject.toml or setup.py; name the project's folder")
    return found


def project_folder(text: str | None, root: Path) -> Path:
    """Return the folder of a matrix's `project`, or the matrix file's where there is none."""
    return root if text is None else Path(os.path.normpath(root / project(text, root).path))


def _add(
    deps: Deps, line: str, root: Path, here: Path, into: list[str], trail: tuple[Path, ...]
) -> None:
    option = _OPTION.fullmatch(line)
    flag, text = (_LONG.get(option[1], option[1]), option[2].strip("'\"")) if option else ("", line)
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
        if bool(text) == (flag in _WITHOUT_VALUE):
            problem = "takes no value; give each option its own line" if text else "needs a value"
            raise UsageError(f"the option {flag} {problem}")
        is_folder = flag == "--find-links" and "://" not in text
        deps.index_options.append((flag, relative_path(here / text, root) if is_folder else text))
    elif flag in _IGNORED_OPTIONS:
        return
    elif flag not in ("", "--editable"):
        raise UsageError(f"the option {flag} is not supported; remove it")
    elif found := local(text, root):
        deps.locals.append(msgspec.structs.replace(found, editable=flag == "--editable"))
    else:
        if egg := re.fullmatch(r"(\w+\+\w+://[^#]+)#egg=([\w.-]+)(?:&(.*))?", text):
            text = f"{egg[2]} @ {egg[1]}" + (f"#{egg[3]}" if egg[3] else "")
        try:
            values.requirement(text)
        except ValueError as error:
            raise UsageError(str(error)) from None
        into.append(text)

"""Where a dependent comes from, as read from the argument that names it."""

import os
import re
from pathlib import Path
from urllib.parse import parse_qs, unquote

import msgspec
from packaging.requirements import InvalidRequirement, Requirement

from compatmatrix.errors import UsageError
from compatmatrix.redaction import Redactor, without_credentials
from compatmatrix.shared.conditions import normalise

SDIST_SUFFIXES = (".tar.gz", ".zip")
_FORMS = "give a name such as jinja2 or 'jinja2==3.1.6', a folder, an sdist or a git address"
_NAME_BEFORE_ADDRESS = re.compile(r"^[\w.-]+\s*@\s*(?=[\w+]+://)")
_GIT_ADDRESS = re.compile(r"(git\+)?(?P<server>(https?|ssh|git|file)://[^/]*)(?P<path>/.+)")
_SCP_ADDRESS = re.compile(r"(?P<server>\w[\w.-]*@\w[\w.-]*:)(?P<path>.+)")


class Published(msgspec.Struct, frozen=True):
    """A release on the index, whose sdist is used."""

    name: str
    specifier: str = ""
    extras: tuple[str, ...] = ()


class OnDisk(msgspec.Struct, frozen=True):
    """A folder or an sdist on this machine."""

    name: str
    path: Path


class Repository(msgspec.Struct, frozen=True):
    name: str
    address: str
    revision: str = ""
    subdirectory: str = ""


Origin = Published | OnDisk | Repository
"""Its `name` serves until the dependent's own metadata has been read."""


def read_origin(given: str) -> Origin:
    address = _NAME_BEFORE_ADDRESS.sub("", given)
    if _is_path(given):
        return _on_disk(given)
    if "://" in address or _SCP_ADDRESS.fullmatch(address):
        return _repository(address)
    if "/" in given or os.sep in given or given.startswith(".") or given.endswith(SDIST_SUFFIXES):
        raise UsageError(f"{given!r} does not exist")
    try:
        requirement = Requirement(given)
    except InvalidRequirement:
        raise _not_a_project(given) from None
    if requirement.url or requirement.marker:
        raise _not_a_project(given)
    extras = tuple(sorted(map(normalise, requirement.extras)))
    return Published(normalise(requirement.name), str(requirement.specifier), extras)


def shown(given: str) -> str:
    """Return an argument without its login, and with any token in its query masked."""
    return Redactor({})(without_credentials(given))


def _is_path(given: str) -> bool:
    """A bare word that names a folder is that folder, so that no namesake on the index is run."""
    return bool(given) and os.path.exists(os.path.expanduser(given))


def _on_disk(given: str) -> OnDisk:
    path = Path(given).expanduser().resolve()
    if not path.is_dir() and not path.name.endswith(SDIST_SUFFIXES):
        raise UsageError(f"{given!r} is neither a folder nor an sdist; {_FORMS}")
    return OnDisk(path.name, path)


def _repository(given: str) -> Repository:
    """Read an address as git or pip spells it, with pip's `@REVISION` and `#subdirectory=`."""
    address, _, fragment = given.partition("#")
    parts = _GIT_ADDRESS.fullmatch(address) or _SCP_ADDRESS.fullmatch(address)
    if parts is None:
        raise _not_a_project(given)
    path, _, revision = parts["path"].partition("@")
    name = unquote(path).rstrip("/").rpartition("/")[2].removesuffix(".git")
    if not name or name.endswith((*SDIST_SUFFIXES, ".whl")) or revision.startswith("-"):
        raise _not_a_project(given)
    subdirectory = parse_qs(fragment).get("subdirectory", [""])[0]
    return Repository(name, parts["server"] + path, revision, subdirectory)


def _not_a_project(given: str) -> UsageError:
    return UsageError(f"{shown(given)!r} names no project; {_FORMS}")

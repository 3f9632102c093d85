"""The name of the package at a bare address. pip needs none, and a lock does."""

import re
import tempfile
from collections.abc import Collection
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from compatmatrix.errors import UsageError
from compatmatrix.files import read_text
from compatmatrix.indexes.access import Indexes
from compatmatrix.indexes.uv import Uv
from compatmatrix.shared.conditions import normalise

_BARE_ADDRESS = re.compile(r"(?:(?:-e|--editable)[\s=]*)?([a-z][\w+]*://\S+)(\s+;.*)?")


class AddressNames:
    """This class names the packages at addresses, and asks uv about each at most once."""

    def __init__(self, indexes: Indexes) -> None:
        self._indexes = indexes
        self._answers: dict[str, str | UsageError] = {}

    def with_name(self, line: str, known: Collection[str]) -> str:
        """Return a bare address as `name @ address`, and any other line as it is.

        `known` are the packages that the project names elsewhere. If the address names one of
        them, nothing is downloaded. uv checks the name when it locks the cell.
        """
        bare = _BARE_ADDRESS.fullmatch(line)
        if not bare or bare[1].startswith("file:"):
            return line
        address, _, fragment = bare[1].partition("#")
        marker = bare[2] or ""
        others = [part for part in fragment.split("&") if part and not part.startswith("egg=")]
        whole = f"{address}#{'&'.join(others)}" if others else address
        name = _stated_name(address, fragment, known) or self._name_from_uv(whole)
        return f"{name} @ {whole}{marker}"

    def _name_from_uv(self, address: str) -> str:
        if address not in self._answers:
            try:
                self._answers[address] = _ask_uv(address, self._indexes.uv())
            except UsageError as error:  # Each further try would wait out uv's retries again.
                self._answers[address] = error
        answer = self._answers[address]
        if isinstance(answer, UsageError):
            raise answer
        return answer


def _stated_name(address: str, fragment: str, known: Collection[str]) -> str | None:
    fields = parse_qs(fragment)
    if egg := re.match(r"[\w.-]+(\[.*\])?", fields.get("egg", [""])[0]):
        return egg[0]
    parts = unquote(urlsplit(address).path).strip("/").split("/")
    if parts[-1].endswith(".whl"):
        return parts[-1].partition("-")[0]
    if "subdirectory" in fields:
        return None
    if address.startswith("git+"):
        stem = "/".join(parts).partition("@")[0].rpartition("/")[2].removesuffix(".git")
    elif forge := re.search(r"([^/]+)/(-/)?(archive|tarball|zipball)/", "/".join(parts)):
        stem = forge[1]
    else:
        stem = parts[-1].rpartition("-")[0]
    # The repository of jinja2 is jinja, and that of djangorestframework is django-rest-framework.
    letters = normalise(stem).replace("-", "")
    matches = [name for name in known if name.replace("-", "").rstrip("0123456789") == letters]
    if normalise(stem) in known:
        return normalise(stem)
    return matches[0] if len(matches) == 1 else None


def _ask_uv(address: str, uv: Uv) -> str:
    with tempfile.TemporaryDirectory(prefix="compatmatrix-") as name:
        wanted = Path(name) / "wanted.txt"
        wanted.write_text(address, encoding="utf-8")
        found = Path(name) / "found.txt"
        arguments = ["compile", "--no-deps", "--no-header", "--no-annotate", "--quiet"]
        reply = uv.pip([*arguments, wanted, f"--output-file={found}"])
        if not reply.ok:
            raise UsageError(f"write it as `NAME @ {address}`; uv could not read it: {reply.error}")
        return read_text(found).split()[0]

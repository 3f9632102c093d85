"""Running uv with our index settings, and none of the user's other ones."""

import os
import re
import signal
import threading
from collections.abc import Sequence
from pathlib import Path

import msgspec

from compatmatrix.envs.index_settings import IndexSettings
from compatmatrix.redaction import Redactor

_KEPT = re.compile(
    r"UV_(CACHE_DIR|NO_CACHE|OFFLINE|HTTP_.*|CONCURRENT_.*|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST"
    r"|KEYRING_PROVIDER|CREDENTIALS_DIR|INDEX_.*_(USERNAME|PASSWORD)|LINK_MODE|LOCK_TIMEOUT"
    r"|PYTHON_(DOWNLOADS.*|INSTALL_DIR|INSTALL_MIRROR))"
)
_DROPPED = re.compile(r"UV_.*|PYTHON.*|VIRTUAL_ENV|CONDA_PREFIX|PIP_(TARGET|PREFIX|USER)|RUST_LOG")
_OUTSIDE_FAULT = re.compile(
    r"Failed to (fetch|download `|extract archive)|Received some unexpected|Hash mismatch"
    r"|could not be queried|40[13] (Unauthorized|Forbidden)|network (was|is) disabled"
    r"|Network connectivity is disabled|not found in the cache|needs to be downloaded"
    r"|invalid package format|No space left on device|File too large|quota exceeded"
    r"|uv was ended by signal"
)


class Reply(msgspec.Struct, frozen=True):
    ok: bool
    output: str

    @property
    def error(self) -> str:
        """uv's error and its causes on one line, less warnings, advice and build output."""
        text = self.output[max(0, self.output.find("error: ")) :].removeprefix("error: ")
        lines = [line.strip() for line in text.split("\n\n")[0].splitlines()]
        # To uv an index that refuses a login has no packages, and only a hint tells the truth.
        hints = re.findall(r"^hint: (.*(?:could not be queried|403 Forbidden).*)", text, re.M)
        return " ".join([*lines, *hints]).replace(" cause: ", ": ")

    @property
    def is_outside_fault(self) -> bool:
        """Whether the index, the network or the disk failed, which says nothing of a package."""
        return bool(_OUTSIDE_FAULT.search(self.output))


class Uv:
    def __init__(self, index: IndexSettings, cancel: threading.Event) -> None:
        self.index, self._cancel = index, cancel
        outer = {
            n: v for n, v in os.environ.items() if _KEPT.fullmatch(n) or not _DROPPED.fullmatch(n)
        }
        # Addresses go by variable, since a command line is visible to the whole machine.
        addresses = {"UV_DEFAULT_INDEX": index.default, "UV_INDEX": " ".join(index.extra)}
        self._env = {
            # Linked files share disk space and modification times, and so their bytecode.
            "UV_LINK_MODE": "hardlink",
            **dict(index.transport),
            **outer,
            **{name: value for name, value in addresses.items() if value},
            "UV_INDEX_STRATEGY": index.strategy,
            "UV_NO_WRAP": "1",
        }
        self.redact = Redactor(outer, index.addresses)

    def run(self, arguments: Sequence[str | Path], cwd: Path, links: Sequence[str] = ()) -> Reply:
        from uv import find_uv_bin

        from compatmatrix.processes.tree import run_to_end

        argv = [
            find_uv_bin(),
            "--no-config",
            "--color=never",
            "--no-progress",
            *map(str, arguments),
        ]
        env = self._env | ({"UV_FIND_LINKS": ",".join(links)} if links else {})
        code, output = run_to_end(argv, cwd, env, self._cancel)
        if code < 0:  # Out of memory, say. It has had no chance to give a reason.
            output += f"\nerror: uv was ended by signal {-code} ({signal.strsignal(-code)})\n"
        # An answer is read, not kept, and a path in it may well hold a word that is a password.
        return Reply(code == 0, (self.redact if code else Redactor({}))(output))

    def with_index(self, arguments: Sequence[str | Path], cwd: Path, *links: Path) -> Reply:
        """For the commands that fetch packages. `links` are further folders of wheels."""
        places = [*map(str, links), *self.index.find_links]
        # As addresses, because uv splits this setting at commas and spaces.
        places = [(p if "://" in p else Path(p).as_uri()).replace(",", "%2C") for p in places]
        options = ["--no-index"] * self.index.no_index
        return self.run([*arguments, *options, "--no-python-downloads"], cwd, places)

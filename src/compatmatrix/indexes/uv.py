"""Running uv, with its own settings and the matrix's."""

import re
import signal
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from compatmatrix.indexes.index_settings import IndexSettings
from compatmatrix.indexes.project_settings import ProjectSettings
from compatmatrix.indexes.uv_setup import Options, Setup, outer_variables, set_up, with_links
from compatmatrix.once import Once
from compatmatrix.redaction import Redactor

Arguments = Sequence[str | Path]

_OUTSIDE_FAULT = re.compile(
    r"Failed to (fetch|download `|extract archive)|Received some unexpected|Hash mismatch"
    r"|could not be queried|40[13] (Unauthorized|Forbidden)|network (was|is) disabled"
    r"|Network connectivity is disabled|not found in the cache|needs to be downloaded"
    r"|invalid package format|No space left on device|File too large|quota exceeded"
    r"|uv was ended by signal|Git operation failed|Missing credentials"
)


class Reply(msgspec.Struct, frozen=True):
    ok: bool
    output: str

    @property
    def error(self) -> str:
        """uv's error and its causes on one line, less warnings, advice and build output."""
        error_starts = max(0, self.output.find("error: "))
        text = self.output[error_starts:].removeprefix("error: ")
        lines = [line.strip() for line in text.split("\n\n")[0].splitlines()]
        # To uv an index that refuses a login has no packages, and only a hint tells the truth.
        hints = re.findall(r"^hint: (.*(?:could not be queried|403 Forbidden).*)", text, re.M)
        return " ".join([*lines, *hints]).replace(" cause: ", ": ")

    @property
    def is_outside_fault(self) -> bool:
        """Whether the index, the network or the disk failed, which says nothing of a package."""
        return bool(_OUTSIDE_FAULT.search(self.output))

    @property
    def is_build_fault(self) -> bool:
        """Whether a package's own build failed, or asked for what cannot be had."""
        is_build = re.match(r"Failed to (download and )?build `", self.error)
        return bool(is_build) and not self.is_outside_fault


class Uv:
    """uv, with the index settings of one matrix.

    It is started in our own working directory, so that a relative path in one of its variables
    means what it means in the user's shell. Paths among the arguments must be absolute.
    """

    def __init__(
        self, options: Options, root: Path, project: ProjectSettings, cancel: threading.Event
    ) -> None:
        self.project = project
        self._options = options
        self._root = root
        self._cancel = cancel
        self._once = Once()

    @property
    def index(self) -> IndexSettings:
        return self._setup.index

    @property
    def variables(self) -> Mapping[str, str]:
        return self._setup.variables

    @property
    def redact(self) -> Redactor:
        return self._once.get("redact", lambda: Redactor(outer_variables(), self.index.addresses))

    def command(self, arguments: Arguments) -> list[str]:
        from uv import find_uv_bin

        project = f"--project={self.project.folder}"
        return [find_uv_bin(), project, "--color=never", "--no-progress", *map(str, arguments)]

    def run(self, arguments: Arguments, links: Sequence[Path] = ()) -> Reply:
        """Run a uv command. `links` are further folders of wheels."""
        from compatmatrix.processes.tree import run_to_end

        addresses = [link.as_uri() for link in links]
        env = {**self.variables, **with_links(self.variables, addresses)}
        code, output = run_to_end(self.command(arguments), Path.cwd(), env, self._cancel)
        if code < 0:  # Out of memory, say. It has had no chance to give a reason.
            output += f"\nerror: uv was ended by signal {-code} ({signal.strsignal(-code)})\n"
        # An answer is read, not kept, and a path in it may well hold a word that is a password.
        redact = Redactor({}) if code == 0 else self.redact
        return Reply(code == 0, redact(output))

    def with_index(self, arguments: Arguments, links: Sequence[Path] = ()) -> Reply:
        """Run a command that fetches packages."""
        return self.run([*arguments, *self._setup.flags, "--no-python-downloads"], links)

    def pip(self, arguments: Arguments, links: Sequence[Path] = ()) -> Reply:
        """Run a `uv pip` command that fetches packages."""
        return self.with_index(["pip", *arguments, *self._setup.pip_flags], links)

    @property
    def _setup(self) -> Setup:
        return self._once.get("setup", lambda: set_up(self._options, self._root, self.project))

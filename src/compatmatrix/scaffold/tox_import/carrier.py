"""A command of tox's as a list of arguments for `setup` or `commands`."""

import re
import shlex
from pathlib import Path

from compatmatrix.plan.commands import TEMP_FOLDER
from compatmatrix.redaction import is_secret
from compatmatrix.scaffold.tox_config import is_masked
from compatmatrix.scaffold.tox_import.commands import Command
from compatmatrix.scaffold.tox_import.findings import Findings, Words, fit_to_show
from compatmatrix.scaffold.tox_import.folders import Folders
from compatmatrix.scaffold.tox_import.uv_sync import split_run_options

# A cell's commands have no working directory and no marks, so these stand in for them.
_IN_FOLDER = "import subprocess, sys; code = subprocess.call(sys.argv[2:], cwd=sys.argv[1])"
_EXIT_FOR_MARK = {"": "; sys.exit(code)", "-": "", "!": "; sys.exit(not code)"}
_INSTALLED_FILES = r"[/\\](bin|Scripts|lib|lib64|Lib)\b"


class Carrier:
    """This class rewrites the commands of the environment `name`. One that it cannot is a gap."""

    def __init__(self, name: str, folders: Folders, findings: Findings, tox_text: str) -> None:
        self._name = name
        self._folders = folders
        self._findings = findings
        self._tox_text = tox_text

    def for_setup(self, command: Command) -> list[Words]:
        """Return the command as a list of one, or an empty list if it is lost."""
        return self._carried(command, self._words(command))

    def for_commands(self, command: Command) -> list[Words]:
        """Do the same for `commands`, which can write to the cell's own temporary folder."""
        folders = self._folders
        if folders.current != folders.root and not folders.runs_in_a_project_folder:
            self.add_gap(command, ", which runs in a folder that only tox makes")
            return []
        return self._carried(command, list(map(self._in_temp_folder, self._words(command))))

    def unmasked(self, words: Words) -> list[str]:
        """Return the words, with what tox masked in them. A secret is left out, as a gap."""
        kept = []
        for word in words:
            clear = _unmasked_word(word, self._tox_text)
            if clear is None:
                option = word.partition("=")[0]
                self._findings.gaps.append(f"the value of `{option}`, which may be secret")
            else:
                kept.append(clear)
        return kept

    def add_gap(self, command: Command, reason: str = "") -> None:
        words = [re.sub(r"^(--[\w-]+=).+", _without_secret, word) for word in command.words]
        shown = shlex.join(self._folders.relative(word) for word in words)
        self._findings.gaps.append(f"the command `{shown}`{reason}")

    def _words(self, command: Command) -> list[str]:
        words = _without_runner(command)
        if self._folders.is_private(words[0]):  # The cell's own scripts are first on its PATH.
            words[0] = Path(words[0]).name.removesuffix(".exe")
        return words

    def _in_temp_folder(self, word: str) -> str:
        """Move the paths in `.tox` to the cell's folder, unless they are of installed files."""
        work = re.escape(self._folders.work)
        own = rf"{work}[/\\]{re.escape(self._name)}"
        if re.search(own + _INSTALLED_FILES, word):
            return word
        scratch = rf"({own}([/\\](tmp|log))?|{work}([/\\]\.tmp)?)(?![\w.-])"
        return re.sub(scratch, lambda _: TEMP_FOLDER, word)

    def _carried(self, command: Command, words: list[str]) -> list[Words]:
        folders = self._folders
        if any(map(folders.is_private, words)):
            if command.program != "mkdir":
                self.add_gap(command, ", which uses tox's own folders")
            return []
        folder = folders.current if folders.runs_in_a_project_folder else folders.root
        words = self.unmasked(tuple(words))
        words[0] = folders.relative(words[0], folder, prefix="./")
        words[1:] = [self._argument(word, folder) for word in words[1:]]
        if command.mark or folder != folders.root:
            script = _IN_FOLDER + _EXIT_FOR_MARK[command.mark]
            words = ["python", "-c", script, folders.from_root(str(folder)), *words]
        return [tuple(words)]

    def _argument(self, word: str, folder: Path) -> str:
        """Return an argument of a command that will run in `folder`."""
        if word.startswith("..") and folder != self._folders.current:
            return self._folders.from_root(word)
        return self._folders.relative(word, folder)


def _without_runner(command: Command) -> list[str]:
    """Return a command without the `uv run`, `poetry run` or `pdm run` around it."""
    words = list(command.words)
    if command.sync_options is None and words[:2] not in (["poetry", "run"], ["pdm", "run"]):
        return words
    at = words.index("run")
    _, inner = split_run_options(words[at + 1 :])
    if inner[0].endswith(".py"):
        inner.insert(0, "python")
    variables = words[: at - 1] if words[0] == "env" else []
    return [*variables, *inner]


def _unmasked_word(word: str, tox_text: str) -> str | None:
    """Return an argument as the tox file has it, or None if it may hold a secret.

    tox masks the value of an option such as `--api-version` because of the name alone.
    """
    option, _, value = word.partition("=")
    if value and re.fullmatch(r"--[\w-]+", option):
        if is_secret(option.replace("-", "_"), value):
            return None
        if is_masked(value):
            of_that_length = rf"""{option}=([^\s"'{{]{{{len(value)}}})(?![^\s"'])"""
            written = set(re.findall(of_that_length, tox_text))
            if len(written) != 1:
                return None
            word = f"{option}={written.pop()}"
    return word if fit_to_show(word) == word else None


def _without_secret(option: re.Match[str]) -> str:
    name = option[1].removesuffix("=").replace("-", "_")
    return f"{option[1]}..." if is_secret(name, "") else option[0]

"""One tox environment in a matrix's terms, and what of it has no place there."""

import os
import re
import shlex
from pathlib import Path
from typing import Any

import msgspec

from compatmatrix.files import relative_path
from compatmatrix.redaction import is_secret
from compatmatrix.scaffold import dependencies, layout
from compatmatrix.scaffold.first_axes import HOST
from compatmatrix.scaffold.plain import usable_deps
from compatmatrix.scaffold.tox_config import ToxConfig
from compatmatrix.shared.conditions import normalise

_SET_BY_TOX = re.compile(
    r"TOX_\w+|PYTHON(HASHSEED|IOENCODING)|PIP_(DISABLE_PIP_VERSION_CHECK|USER)"
)
_PYTEST = re.compile(r"(.*[/\\])?(pytest|py\.test)(\.exe)?")
# These decide which tests run and whether they pass. The others only shape pytest's output.
_CARRIED = {"-k", "-m", "-W", "-p", "-c", "-o", "--ignore", "--ignore-glob", "--deselect"}
_CARRIED |= {"--import-mode", "--doctest-glob"}
_CARRIED_FLAGS = {"--doctest-modules", "--strict-markers", "--strict-config", "--runxfail"}
_WITH_VALUE = _CARRIED | {"--cov", "--cov-config", "--cov-report", "--junitxml", "--junit-xml"}
_WITH_VALUE |= {"--basetemp", "--rootdir", "--confcutdir", "-n", "-r", "--tb", "--durations"}
_UNMATCHED = {
    "commands_post": "commands_post",
    "platform": "platform; a rule with `exclude = true` can stand in for it",
    "pip_pre": 'pip_pre; the axis value "pre" takes pre-releases of one package',
    "uv_resolution": 'uv_resolution; a range with pick = "oldest" can stand in for it',
}


class ToxEnv(msgspec.Struct, frozen=True):
    name: str
    python: str
    project: str | None = None
    deps: tuple[str, ...] = ()
    env: dict[str, str] = {}
    pass_env: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    setup: tuple[tuple[str, ...], ...] = ()
    allow_failure: bool = False


class Translation:
    """`lost` gathers what could not be carried over."""

    def __init__(self, tox: ToxConfig, name: str, root: Path) -> None:
        self._tox, self._name, self._root = tox, name, root
        self._given: dict[str, Any] = tox.envs[name]
        self.lost: list[str] = []

    def result(self) -> ToxEnv | None:
        given = self._given
        for key, value in given.items():
            if isinstance(value, dict) and set(value) == {"error"}:
                self.lost.append(f"the whole environment: tox cannot give {key}: {value['error']}")
                return None
        commands = [_words(line) for line in given["commands"]]
        if not (runs := [w for w in commands if any(map(_PYTEST.fullmatch, w)) or "unittest" in w]):
            self.lost.append("the whole environment: it runs neither pytest nor unittest")
            return None
        if (python := self._python()) is None:
            return None
        self.lost += [what for key, what in _UNMATCHED.items() if given.get(key)]
        if "lock" in given.get("runner", ""):
            self.lost.append("the pins of uv.lock; cells have locks of their own")
        first = commands.index(runs[0])
        before = [*map(_words, given["commands_pre"]), *commands[:first]]
        self.lost += [self._command(words) for words in commands[first:] if words not in runs]
        tests, options = self._tests(runs)
        env, passed = self._variables()
        if options:
            env["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} {shlex.join(options)}".strip()
        return ToxEnv(
            name=self._name,
            python=python,
            project=self._project(),
            deps=self._deps(),
            env=env,
            pass_env=passed,
            tests=tests,
            setup=tuple(filter(None, map(self._setup, before))),
            allow_failure=bool(given.get("ignore_outcome")),
        )

    def _python(self) -> str | None:
        base = next(iter(self._given["base_python"]), "py")
        name = Path(base).name.removesuffix(".exe")
        if match := re.fullmatch(r"(?:py|c?python)?-?3\.?(\d+)(\.\d+)?", name):
            if int(match[1]) >= 6:
                return f"3.{match[1]}{match[2] or ''}"
        elif re.fullmatch(r"(py|c?python)3?", name):
            return HOST
        self.lost.append(f"the whole environment: cells run CPython from 3.6 on, not {name}")
        return None

    def _project(self) -> str | None:
        folder = Path(self._tox.package_root)
        buildable = any((folder / name).is_file() for name in ("pyproject.toml", "setup.py"))
        if self._given.get("package", "skip") == "skip" or not buildable:
            return None
        extras = ",".join(sorted(self._given.get("extras", ())))
        return Path(relative_path(folder, self._root)).as_posix() + f"[{extras}]" * bool(extras)

    def _deps(self) -> tuple[str, ...]:
        lines = list(self._given["deps"])
        # Some releases of tox print a placeholder string here, whatever the key holds.
        if isinstance(constraints := self._given.get("constraints", []), list):
            lines += [line if line.startswith("-") else f"-c {line}" for line in constraints]
        elif re.search(r"(?m)^\s*constraints\s*=", self._tox.text):
            self.lost.append('constraints, which this tox does not show; add "-c FILE" to deps')
        if wanted := self._given.get("dependency_groups"):
            groups = dependencies.groups_of(layout.read_pyproject(self._root))
            lines += [line for name in wanted for line in groups.get(normalise(name), ())]
        relative = [self._relative(line, "./") for line in lines]
        return tuple(dict.fromkeys(usable_deps(relative, self._root, self.lost)))

    def _variables(self) -> tuple[dict[str, str], tuple[str, ...]]:
        # tox adds names of its own to both lists; only the file's are wanted.
        written = set(re.findall(r"[\w*?]+", self._tox.text))
        env, passed = {}, [name for name in self._given["pass_env"] if name in written]
        for name, value in self._given["set_env"].items():
            if _SET_BY_TOX.fullmatch(name) and (name not in written or not value):
                continue
            if self._tox.work_dir in value:
                self.lost.append(f"set_env {name}: it points into tox's own folders")
            elif name == "PATH":
                self.lost.append("set_env PATH: a cell has its own scripts, then your PATH")
            elif "HOME" in self._tox.outer_variables and str(Path.home()) in self._relative(value):
                self.lost.append(f"set_env {name}: it points into your home folder")
            elif name in self._tox.outer_variables and not value:
                passed.append(name)
            elif is_secret(name, value) or name not in written:
                self.lost.append(f"the value of {name}, which may be secret; it is in pass-env")
                passed.append(name)
            else:
                env[name] = self._relative(value)
        return env, tuple(passed)

    def _tests(self, runs: list[list[str]]) -> tuple[tuple[str, ...], list[str]]:
        folder = Path(self._given["change_dir"])
        if not folder.is_relative_to(self._root):
            folder = self._root
        if folder != Path(self._given["change_dir"]) or folder != self._root:
            self.lost.append("change_dir: tests run in the matrix file's folder")
        paths, options = list[str](), list[str]()
        for words in runs:
            at = next(n for n, w in enumerate(words) if _PYTEST.fullmatch(w) or w == "unittest")
            if "coverage" in words[:at]:
                self.lost.append("`coverage run` around the tests; pytest-cov works in cells")
            rest = words[at + 1 :]
            while rest:
                word = rest.pop(0)
                takes_value = word in _WITH_VALUE and rest and not rest[0].startswith("-")
                option = [word, rest.pop(0)] if takes_value else [word]
                if word[:1] != "-" and (folder / word.split("::")[0]).exists():
                    paths.append(Path(relative_path(folder / word, self._root)).as_posix())
                elif words[at] == "unittest":
                    continue
                elif word.split("=")[0] in _CARRIED | _CARRIED_FLAGS and len(runs) == 1:
                    options += map(self._relative, option)
                else:
                    self.lost.append(f"the pytest argument `{self._relative(' '.join(option))}`")
        if not paths and folder != self._root:
            paths = [folder.relative_to(self._root).as_posix()]
        return tuple(dict.fromkeys(paths or layout.find_tests(self._root))), options

    def _setup(self, words: list[str]) -> tuple[str, ...]:
        words = [
            re.sub(rf"^{re.escape(self._tox.work_dir)}.*[/\\]python(\.exe)?$", "python", w)
            for w in words
        ]
        text = " ".join(words)
        # A cell's packages are its lock's, and it has no pip to change them with.
        if self._tox.work_dir in text or re.search(r"\b(pip3?|uv|poetry|pdm)\b", text):
            self.lost.append(self._command(words))
            return ()
        return tuple(map(self._relative, words))

    def _command(self, words: list[str]) -> str:
        return f"the command `{self._relative(shlex.join(words))}`"

    def _relative(self, text: str, prefix: str = "") -> str:
        text = text.replace(self._tox.work_dir, ".tox").replace(f"{self._root}{os.sep}", prefix)
        return text.replace(str(self._root), ".")


def _words(command: str) -> list[str]:
    """Less tox's marks for an exit code that is ignored or inverted."""
    words = shlex.split(command)
    return words[1:] if words[:1] in (["-"], ["!"]) else words

"""tox's own account of its environments, with factors and substitutions resolved."""

import contextlib
import importlib.util
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.files import read_text
from compatmatrix.indexes.tool_commands import tool_command
from compatmatrix.processes.tree import run_to_end
from compatmatrix.redaction import Redactor, is_secret

Answer = dict[str, Any]

_FILES = {"tox.ini": "", "setup.cfg": "[tox:tox]", "pyproject.toml": "[tool.tox", "tox.toml": ""}
# Asking for every key would make tox look for each environment's interpreter, which is slow.
_KEYS = (
    *("env_list", "requires", "runner", "base_python", "platform", "system_site_packages"),
    *("package", "package_root", "package_env", "config_settings_build_wheel", "extras"),
    *("deps", "constraints", "dependency_groups", "pylock", "pip_pre", "script"),
    *("only_groups", "no_default_groups", "uv_sync_flags", "uv_resolution", "uv_seed"),
    *("set_env", "pass_env", "disallow_pass_env", "change_dir", "ignore_outcome"),
    *("extra_setup_commands", "commands_pre", "commands", "commands_post"),
)
_NEEDED_TO_START = ("PATH", "HOME", "SYSTEMROOT", "USERPROFILE")
# With these, the user's shell would choose among the environments or their Pythons.
_STEERING = ("TOXENV", "TOX_SKIP_ENV", "TOX_FACTORS", "TOX_LABELS", "UV_PYTHON", "GITHUB_ACTIONS")
_NEEDS_TOX_UV = re.compile(r"uv-venv|uv_resolution|uv_seed")
_CONFIGURES_BUILDS = re.compile(r'pkgenv|env_pkg_base|package_env|\.pkg"?\]')
_SECTION = re.compile(r'(?m)^\[(?:testenv:|(?:tool\.tox\.)?env\.)"?([\w.-]+)"?\]')
_ENVS_A_QUESTION = 100


class ToxConfig(msgspec.Struct, frozen=True):
    file: str
    text: str
    asked: str
    """Which tox answered."""
    work_dir: str
    """The temporary folder that stood in for `.tox`."""
    envs: dict[str, dict[str, Any]]
    """These are the environments that were asked about, by default what plain `tox` runs."""
    other_envs: list[str]
    """The names of the further environments that have a section."""
    package_root: str
    outer_variables: list[str]
    """The file reads these variables with `{env:NAME}`."""
    env_list: list[str] = []
    build_envs: dict[str, dict[str, Any]] = {}
    """tox builds the project in these environments, such as `.pkg`."""
    requires: list[str] = []


def find_tox_file(root: Path) -> str | None:
    """Return the name of the file that holds the project's tox configuration."""
    present = [name for name in _FILES if (root / name).is_file()]
    return next((name for name in present if _FILES[name] in read_text(root / name)), None)


def is_error(value: object) -> bool:
    """Return whether tox gave an error in place of a key's value."""
    return isinstance(value, dict) and set(value) == {"error"}


def is_masked(value: str) -> bool:
    """Return whether tox printed asterisks in place of a variable's value."""
    return set(value) == {"*"}


def ask_tox(
    engine: Engine,
    names: Sequence[str] = (),
    progress: Callable[[str], object] = lambda _: None,
    with_others: bool = False,
) -> ToxConfig:
    """Ask about the named environments, or else about those that plain `tox` runs.

    `with_others` adds the rest of those that have a section of their own.
    """
    file = find_tox_file(engine.root)
    if file is None:
        raise UsageError(
            f"{engine.root} has no tox configuration ({', '.join(_FILES)}); "
            "run plain `compatmatrix init`"
        )
    config = None
    for program in _programs(engine):
        with tempfile.TemporaryDirectory(prefix="compatmatrix-") as work:
            tox = _Tox(program, engine, file, Path(work).resolve())
            try:
                if program.is_installed and tox.lacks_tox_uv():
                    continue
                config = tox.config(names, progress, with_others)
            except _TooOldError:
                continue
            except (UsageError, NoVerdictError):
                if config is None:
                    raise
        # tox-uv can fill in `{env_python}` for a Python that is not installed, so try on.
        if names or not _lacks_an_interpreter(config):
            break
    if config is None:
        raise UsageError("no tox that has `config --format json` was found; upgrade tox")
    return config


def _lacks_an_interpreter(config: ToxConfig) -> bool:
    envs = [env for name, env in config.envs.items() if name not in config.other_envs]
    values = [value for env in envs for value in env.values()]
    return any("interpreter" in value["error"].lower() for value in values if is_error(value))


class _Program(msgspec.Struct, frozen=True):
    description: str
    argv: list[str]
    env: dict[str, str]
    is_installed: bool = True


def _programs(engine: Engine) -> Iterator[_Program]:
    if program := shutil.which("tox"):
        yield _Program(f"the tox on PATH ({program})", [program], dict(os.environ))
    if importlib.util.find_spec("tox"):
        argv = [sys.executable, "-m", "tox"]
        yield _Program("the tox beside compatmatrix", argv, dict(os.environ))
    (*uv, tool), env = tool_command(engine.indexes.uv(), "tox")
    argv = [*uv, "--with", "tox-uv", tool]
    yield _Program("the newest tox, run through uv", argv, env, is_installed=False)


class _TooOldError(Exception):
    """The tox that was asked is from before `config --format`."""


class _Tox:
    """One tox program, asked about one file. The folder `work` stands in for `.tox`."""

    def __init__(self, program: _Program, engine: Engine, file: str, work: Path) -> None:
        self._program = program
        self._root = engine.root
        self._cancel = engine.cancel
        self._file = file
        self._work = work
        self._text = read_text(engine.root / file)
        self._outer_variables = _variables_read(self._text)

    def lacks_tox_uv(self) -> bool:
        """Return whether the file needs the plugin tox-uv, and this tox does not have it."""
        return bool(_NEEDS_TOX_UV.search(self._text)) and "tox-uv" not in self._run("--version")

    def config(
        self, names: Sequence[str], progress: Callable[[str], object], with_others: bool
    ) -> ToxConfig:
        if not names:
            overview = self._ask((), ["env_list"])
            every_name = [name for name in overview["env"] if not name.startswith(".")]
            names = overview["tox"].get("env_list") or every_name
        envs: dict[str, Answer] = {}
        core: Answer = {}
        for start in range(0, len(names), _ENVS_A_QUESTION):
            if len(names) > _ENVS_A_QUESTION:
                progress(f"Asking tox about its environments: {start} of {len(names)} done")
            answer = self._ask(names[start : start + _ENVS_A_QUESTION], self._keys())
            self._unmask(answer["env"])
            envs |= answer["env"]
            core = answer["tox"]
        sections = _SECTION.findall(self._text)
        others = [name for name in sections if name not in names and name[0] != "."]
        if with_others and others:
            with contextlib.suppress(UsageError):  # Plain `tox` works without them, so we do too.
                answer = self._ask(others, self._keys())
                self._unmask(answer["env"])
                envs |= answer["env"]
        return ToxConfig(
            file=self._file,
            text=self._text,
            asked=self._program.description,
            work_dir=str(self._work),
            envs={name: envs[name] for name in (*names, *others) if name in envs},
            other_envs=others,
            package_root=core.get("package_root", str(self._root)),
            outer_variables=self._outer_variables,
            env_list=core.get("env_list") or [],
            build_envs=self._build_envs(envs),
            requires=core.get("requires", []),
        )

    def _build_envs(self, envs: dict[str, Answer]) -> dict[str, Answer]:
        """Ask about the environments that build the project, if the file configures any."""
        users = {
            str(env["package_env"]): name for name, env in envs.items() if "package_env" in env
        }
        if not users or not _CONFIGURES_BUILDS.search(self._text):
            return {}
        # tox knows such an environment only beside one that uses it.
        answer = self._ask([*users.values(), *users], self._keys())["env"]
        return {name: answer[name] for name in users if name in answer}

    def _keys(self) -> list[str]:
        # The default of this key needs the interpreter too.
        return [*_KEYS, "install_command"] if "install_command" in self._text else list(_KEYS)

    def _unmask(self, envs: dict[str, Answer]) -> None:
        """Fill in values such as that of API_VERSION, which tox masks because of the name alone.

        tox is asked to substitute them into each environment's description. A value that is secret
        by our own rule, or that comes from another file, stays masked.
        """
        masked = {name: self._masked_variables(env) for name, env in envs.items()}
        masked = {name: variables for name, variables in masked.items() if variables}
        if not masked:
            return
        overrides = []
        for name, variables in masked.items():
            template = "".join(f"<{{env:{variable}}}>" for variable in variables)
            overrides.append(f"{self._section(name)}.description={template}")
        described = self._ask(list(masked), ["description"], overrides)["env"]
        for name, variables in masked.items():
            values = envs[name]["set_env"]
            pattern = "".join(f"<(.{{{len(values[variable])}}})>" for variable in variables)
            if found := re.fullmatch(pattern, str(described[name]["description"])):
                values.update(zip(variables, found.groups(), strict=True))

    def _masked_variables(self, env: Answer) -> list[str]:
        return [
            name
            for name, value in env.get("set_env", {}).items()
            if is_masked(value) and name in self._text and not is_secret(name, "")
        ]

    def _section(self, env_name: str | None) -> str:
        """Return how an override names an environment's section, or for None their common base."""
        if not self._file.endswith(".toml") or "legacy_tox_ini" in self._text:
            return f"testenv:{env_name}" if env_name else "testenv"
        prefix = "tool.tox." if self._file == "pyproject.toml" else ""
        return f"{prefix}env.{env_name}" if env_name else f"{prefix}env_run_base"

    def _ask(
        self, names: Sequence[str], keys: Sequence[str], overrides: Sequence[str] = ()
    ) -> Answer:
        if "wheel_build_env" not in self._text:
            # To choose this for itself, tox would look for every environment's interpreter.
            overrides = [*overrides, f"{self._section(None)}.wheel_build_env=.pkg"]
        path = self._work / "answer.json"
        path.unlink(missing_ok=True)
        arguments = ["config", "-c", str(self._root / self._file), "--workdir", str(self._work)]
        arguments += ["--colored", "no", "--hashseed", "notset"]
        arguments += ["--format", "json", "-o", str(path)]
        if names:
            arguments += ["-e", ",".join(names)]
        for override in overrides:
            arguments += ["-x", override]
        output = self._run(*arguments, "--core", "-k", *keys)
        if path.is_file():
            answer: Answer = json.loads(read_text(path))
            return answer
        if "unrecognized arguments" in output:
            raise _TooOldError
        last = Redactor(os.environ)("\n".join(output.strip().splitlines()[-5:]))
        if not self._program.is_installed and output.lstrip().startswith("error: "):
            raise NoVerdictError(
                f"no tox that can read {self._file} is installed, "
                f"and uv could not fetch tox and tox-uv:\n{last}"
            )
        raise UsageError(f"{self._program.description} could not read {self._file}:\n{last}")

    def _run(self, *arguments: str) -> str:
        # tox then gives the file's defaults, and this shell's values stay out of the matrix file.
        hidden = {*self._outer_variables, *_STEERING} - set(_NEEDED_TO_START)
        env = {name: value for name, value in self._program.env.items() if name not in hidden}
        argv = [*self._program.argv, *arguments]
        return run_to_end(argv, self._root, env, self._cancel)[1]


def _variables_read(text: str) -> list[str]:
    in_ini = re.findall(r"\{env:(\w+)[:}]", text)
    in_toml = re.findall(r"""replace\s*=\s*["']env["']\s*,\s*name\s*=\s*["'](\w+)""", text)
    return sorted({*in_ini, *in_toml})

"""tox's own account of its environments, with factors and substitutions resolved."""

import importlib.util
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.files import read_text
from compatmatrix.indexes.tool_commands import tool_command
from compatmatrix.processes.tree import run_to_end
from compatmatrix.redaction import Redactor

_FILES = {"tox.ini": "", "setup.cfg": "[tox:tox]", "pyproject.toml": "[tool.tox", "tox.toml": ""}
# The others would make tox look for each environment's interpreter, which may not be installed.
_KEYS = ["base_python", "deps", "constraints", "dependency_groups", "extras", "package", "set_env"]
_KEYS += ["pass_env", "change_dir", "commands", "commands_pre", "commands_post", "ignore_outcome"]
_KEYS += ["platform", "pip_pre", "uv_resolution", "runner", "env_list", "package_root"]
_NEEDED_TO_START = ("PATH", "HOME", "SYSTEMROOT", "USERPROFILE")


class ToxConfig(msgspec.Struct, frozen=True):
    file: str
    text: str
    asked: str
    """Which tox answered."""
    work_dir: str
    """The temporary folder that stood in for `.tox`."""
    envs: dict[str, dict[str, Any]]
    """Those that plain `tox` runs."""
    other_envs: list[str]
    package_root: str
    outer_variables: list[str]
    """Those that the file reads with `{env:NAME}`."""
    env_list: list[str] = []


def find_tox_file(root: Path) -> str | None:
    """Return the name of the file that holds the project's tox configuration."""
    present = [name for name in _FILES if (root / name).is_file()]
    return next((name for name in present if _FILES[name] in read_text(root / name)), None)


def ask_tox(engine: Engine, names: Sequence[str] = ()) -> ToxConfig:
    """Ask about the named environments, or else about those that plain `tox` runs."""
    root = engine.root
    file = find_tox_file(root)
    if file is None:
        raise UsageError(
            f"{root} has no tox configuration ({', '.join(_FILES)}); run plain `compatmatrix init`"
        )
    text = read_text(root / file)
    outer = sorted(set(re.findall(r"\{env:(\w+)[:}]", text)))
    outer += re.findall(r"""replace\s*=\s*["']env["']\s*,\s*name\s*=\s*["'](\w+)""", text)
    # Hidden from tox, so that it gives their defaults and this shell's values stay out of the file.
    hidden = {*outer, "TOXENV", "TOX_SKIP_ENV"} - set(_NEEDED_TO_START)
    with tempfile.TemporaryDirectory(prefix="compatmatrix-") as name:
        work = Path(name).resolve()
        answer = work / "answer.json"
        question = ["config", "-c", str(root / file), "--workdir", str(work), "--colored", "no"]
        question += ["--hashseed", "notset", "--format", "json", "-o", str(answer), "--core"]
        question += ["-e", ",".join(names)] if names else []

        def ask(argv: list[str], env: dict[str, str], *options: str) -> tuple[Any, str]:
            answer.unlink(missing_ok=True)
            env = {n: value for n, value in env.items() if n not in hidden}
            output = run_to_end([*argv, *question, *options], root, env, engine.cancel)[1]
            return json.loads(read_text(answer) or "null") if answer.is_file() else None, output

        for asked, argv, env in _toxes(engine):  # noqa: B007 - the last one is named below
            found, output = ask(argv, env, "-k", *_KEYS)
            # A tox from before `--format` is passed over; any other complaint is the file's.
            if found or "unrecognized arguments" not in output:
                break
    if not found:
        last = Redactor(os.environ)("\n".join(output.strip().splitlines()[-5:]))
        if output.lstrip().startswith("error: "):
            raise NoVerdictError(f"tox is not installed, and uv could not fetch it:\n{last}")
        raise UsageError(f"{asked} could not read {file}:\n{last}")
    env_list = found["tox"].get("env_list") or []
    default = names or env_list or list(found["env"])
    sections = re.findall(r"(?m)^\[(?:testenv:|(?:tool\.tox\.)?env\.)\"?([\w.-]+)\"?\]", text)
    return ToxConfig(
        file=file,
        text=text,
        asked=asked,
        work_dir=str(work),
        envs={name: env for name, env in found["env"].items() if name in default},
        other_envs=[name for name in sections if name not in default and name[0] != "."],
        package_root=found["tox"].get("package_root", str(root)),
        outer_variables=outer,
        env_list=env_list,
    )


def _toxes(engine: Engine) -> Iterator[tuple[str, list[str], dict[str, str]]]:
    if program := shutil.which("tox"):
        yield f"the tox on PATH ({program})", [program], dict(os.environ)
    if importlib.util.find_spec("tox"):
        yield "the tox beside compatmatrix", [sys.executable, "-m", "tox"], dict(os.environ)
    yield "the newest tox, run through uv", *tool_command(engine.indexes.uv(), "tox")

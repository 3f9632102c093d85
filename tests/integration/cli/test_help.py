"""The examples in every --help, shell completion, and the hints for a newcomer's mistakes."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support.backend import publish_sdist, write_source_tree
from support.project import Project
from support.watching import Watching

from compatmatrix.cli.main import COMMANDS, main

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the examples are for bash")

MATRICES = """
    default = ["conversion"]
    [matrix.conversion]
    tests = ["tests"]
    deps = ["onnxruntime", "pytest-cov"]
    pytest-args = ["--cov"]
    axes.numpy = ["1.26", "2.1"]
    [matrix.incidents]
    tests = ["tests"]
    deps = ["onnxruntime==1.0", "numpy==1.26.4"]
"""
TOX = (
    "[tox]\nenvlist = py311\nskipsdist = true\n[testenv]\ndeps = pytest\ncommands = pytest tests\n"
)
TESTS = """
    import numpy, onnxruntime
    def test_dense(): pass
    def test_lstm():
        if (numpy.__version__, onnxruntime.__version__) == ("2.1.0", "1.1"):
            raise TypeError("no kernel for this layer")
"""


@pytest.fixture
def bash(need):
    found = need(shutil.which("bash"), "bash")

    def run(project, script):
        path = f"{sysconfig.get_path('scripts')}{os.pathsep}{project.env['PATH']}"
        return subprocess.run(
            [found, "--norc", "-c", script],
            cwd=project.root,
            env=project.env | {"PATH": path, "SHELL": found, "VIRTUAL_ENV": sys.prefix},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    return run


@pytest.fixture
def call(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*words):
        try:
            code = main(words)
        except SystemExit as stop:
            code = stop.code
        return code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def examples(call):
    """By command and subcommand, such as "bugs list", the lines of its --help to paste."""
    found, waiting = {}, list(COMMANDS)
    for name in waiting:
        code, text = call(*name.split(), "--help")
        assert code == 0
        found[name] = re.findall(r"(?m)^  (compatmatrix .*)", text.partition("\nexamples:")[2])
        if choices := re.search(r"\{([a-z,]+)\} \.\.\.", text):
            waiting += [f"{name} {choice}" for choice in choices[1].split(",")]
    return found


def test_every_command_and_subcommand_has_examples_of_itself(examples):
    assert {"bugs audit", "export pylock", "cache prune"} < set(examples)
    for name, lines in examples.items():
        assert lines, name
        assert all(line.startswith(f"compatmatrix {name}") for line in lines)


def project_with_dependents(parent, env, index):
    builds = index.folder / "builds"
    files = {"test_it.py": "def test_it(): import markupsafe", "requirements.txt": "markupsafe"}
    index.add("markupsafe", "2.0.1")
    publish_sdist(index, builds, "jinja2", "2.11.3", files)
    shutil.copytree(index.folder / "jinja2-2.11.3", parent / "plugin")
    write_source_tree(parent / "markupsafe", builds, "markupsafe", "2.1")
    return Project(parent / "markupsafe", env)


@pytest.mark.slow
def test_every_example_works_as_pasted(examples, project, index, bash, need_python, tmp_path):
    need_python("3.11")
    for version in ("1.26.4", "2.1.0"):
        index.add("numpy", version)
    index.add("onnxruntime", "1.0")
    project.write("compatmatrix.toml", MATRICES)
    project.tests(TESTS)
    for name in ("freeze.txt", "their-freeze.txt"):
        project.write(name, "numpy==1.26.4\nonnxruntime==1.0\n")
    project.write("failing.txt", "numpy==2.1.0\nonnxruntime==1.1\n")
    project.env |= {"COMPATMATRIX_CACHE_DIR": str(tmp_path / "cache")}
    project.run("--bundle", "monday.zip", code=0)
    index.add("onnxruntime", "1.1", uploaded="2023-01-01")
    project.cli("lock", "--upgrade", code=0)
    index.add("onnxruntime", "1.2", uploaded="2024-01-01")
    project.cli("lock", "-m", "incidents", code=0)
    (project.root / "bundles").mkdir()
    for number in (1, 2, 3):
        project.run("--shard", f"{number}/3", "--bundle", f"bundles/shard-{number}.zip")
        shutil.copy(project.root / "bundles" / f"shard-{number}.zip", project.root)
    project.run("--bundle", "nightly.zip", code=1)
    shutil.copy(project.root / "nightly.zip", project.root / "tuesday.zip")

    # One cell is red. What records a run, or hides that failure, comes after what reads it.
    late = ["merge", "watch", "run", "bugs", "lock", "cache"]
    del examples["check"]  # These need real runtimes, and are run by its own tests.
    lines = dict.fromkeys(line for found in examples.values() for line in found)
    steps = [(line.split()[1], line) for line in lines]
    steps.sort(key=lambda step: late.index(step[0]) if step[0] in late else -1)
    for number, (name, line) in enumerate(steps):
        folder = project
        if name == "init":
            folder = Project(tmp_path / f"new-{number}", project.env)
            if "--template" not in line:
                folder.tests()
                folder.write("requirements.txt", "numpy\n")
                folder.write("tox.ini", TOX)
        if name == "bounds":
            folder = Project(tmp_path / f"new-{number}", project.env)
            write_source_tree(folder.root, tmp_path / "builds", requires=["numpy>=1.26"])
            folder.matrix('project = "."')
            folder.tests()
        if name == "downstream":
            folder = project_with_dependents(tmp_path / f"new-{number}", project.env, index)
        if name == "watch":
            with Watching(folder, *shlex.split(line)[2:]) as watch:
                assert "\nconversion" in watch.until(), line
            continue
        done = bash(folder, line)
        may_be_red = name in ("merge", "run", "repro") or "audit" in line
        assert done.returncode in ((0, 1) if may_be_red else (0,)), (line, done.stdout, done.stderr)
        assert "compatmatrix/cli/main.py" not in done.stderr, line
        if ">>" in line:
            (project.root / "known-bugs.toml").unlink()


def test_completion_in_bash(project, bash):
    project.matrix('axes.mode = { values = ["a", "b"], env = "MODE" }')
    project.tests()
    project.run(code=0)
    expected = {
        "bi": "bisect",
        "bugs au": "audit",
        "run --loc": "--locked",
        "run --strategy p": "pairwise",
        "cache prune --m": "--max-size",
        "repro m-": "m-mode_a m-mode_b",
        "run --config comp": "compatmatrix.toml",
    }
    script = """
        eval "$(compatmatrix --completion)"
        hook=$(complete -p compatmatrix | sed 's/.*-F \\([^ ]*\\).*/\\1/')
        tab() {
            COMP_LINE="compatmatrix $1" COMP_TYPE=9
            COMP_POINT=${#COMP_LINE}
            "$hook" compatmatrix
            echo ${COMPREPLY[@]}
        }
    """
    done = bash(project, script + "\n".join(f"tab '{typed}'" for typed in expected))
    assert done.stdout.splitlines() == list(expected.values()), done.stderr


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("help bugs audit", "use `compatmatrix bugs audit --help`"),
        ("version", "use `compatmatrix --version`"),
        ("-m m run", "'-m' stands where the command should"),
        ("bugs", "{list,audit,suggest,check}"),
        ("cache prune --max 1GiB", "did you mean '--max-size'"),
        ("run --lock", "'--locked'?\noptions for pytest go after --"),
        ("run --python 3.11", "--where python==3.11"),
        ("run tests/test_it.py", "-- -k test_it.py"),
        ("run -m slow", "pytest's own -m goes after --"),
        ("run tests/test_it.py::test_ok", "-- tests/test_it.py::test_ok"),
    ],
)
def test_a_habit_from_another_tool_gets_a_hint(typed, hint, project, call, monkeypatch):
    project.matrix()
    project.tests()
    monkeypatch.chdir(project.root)
    monkeypatch.setattr(os, "environ", project.env)
    code, text = call(*typed.split())
    assert code == 2
    assert hint in text

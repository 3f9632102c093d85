"""`env` and `exec`: a cell in the user's hands, where nothing that is shared can come to harm."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from support.project import wait_for
from support.src_layout import BACKEND, write_src_layout

from compatmatrix import api

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the paths and signals are POSIX")

CODE = "import lib\ndef main(): print('first', lib.__version__)\n"
MATRIX = """
    project = "."
    axes.lib = ["1", "2"]
    env = { MODE = "two words", API_TOKEN = "hunter2hunter2" }
"""
TESTS = """
    from compatmatrix.testing import cell, known_bug
    import mine
    def test_version(): assert cell.version("lib") == "1"
    def test_old(): assert False, "gone"
"""
BUG = 'bugs.old = { title = "Old", unreported = true, when = "lib<2", error = "gone", tests = ["*old*"] }'
# It writes in place, as some editors do, into every file that Python could import.
SPOIL = """
import os, pathlib, sys
for top in (sys.prefix, *os.environ.get("PYTHONPATH", "").split()):
    for path in pathlib.Path(top).rglob("*"):
        if path.suffix in (".py", ".pyc", ".pth"):
            with path.open("ab") as file:
                file.write(b"\\nraise SystemExit('spoilt')")
"""


@pytest.fixture
def mine(project, index, tmp_path):
    project.env["COMPATMATRIX_CACHE_DIR"] = str(tmp_path / "cache")
    index.add("lib", "1")
    index.add("lib", "2")
    write_src_layout(project, CODE)
    project.matrix(MATRIX)
    project.tests(TESTS)
    project.write("known-bugs.toml", BUG)
    return project


def shared_code(project):
    """Return the content of all code in the store and in uv's cache."""
    cache = Path(project.env["COMPATMATRIX_CACHE_DIR"])
    files = list((cache / "bytecode").glob("*/*"))
    for top in (cache, Path(project.env["UV_CACHE_DIR"])):
        files += [path for path in top.rglob("*") if path.suffix in (".py", ".pth")]
    return {path: path.read_bytes() for path in files}


def output_of(project, *argv):
    variables = {"PATH": os.environ["PATH"]}
    done = subprocess.run(argv, cwd=project.root, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_an_environment_is_editable_lasts_and_shares_nothing(mine, tmp_path):
    mine.run("lib1", code=0)
    made = mine.cli("env", "lib1", "--json", cwd=mine.root / "tests", code=0)
    venv = mine.root / ".venv"
    assert (made.json["python"], made.json["editable"]) == (str(venv / "bin/python"), ["mine"])
    assert (made.json["variables"], made.json["warnings"]) == ({"MODE": "two words"}, [])
    assert "MODE='two words'" in made.err
    assert mine.run("lib1", code=0).cell["cached"]

    before = shared_code(mine)
    mine.write("src/mine/__init__.py", CODE.replace("first", "edited"))
    assert output_of(mine, venv / "bin/mine") == "edited 1\n"
    assert "1 passed, 1 xfailed" in output_of(mine, venv / "bin/pytest", "tests")
    output_of(mine, venv / "bin/python", "-c", SPOIL)
    assert shared_code(mine) == before

    mine.cli("env", "lib2", code=0)
    mine.cli("cache", "clean", code=0)
    assert output_of(mine, venv / "bin/mine") == "edited 2\n"


def test_a_failed_env_loses_nothing(mine, index):
    mine.cli("lock", code=0)
    mine.write("backend.py", BACKEND.replace("build_editable", "unused"))
    made = mine.cli("env", "lib1", "--path", "a b/é", "--json", code=0).json
    assert made["editable"] == []
    assert "your edits will not reach it" in made["warnings"][0]
    del index.files["lib-2-py3-none-any.whl"]
    assert "could not install" in mine.cli("env", "lib2", "--path", "a b/é", code=3).err
    assert output_of(mine, mine.root / "a b/é/bin/mine") == "first 1\n"
    assert os.listdir(mine.root / "a b") == ["é"]


@pytest.mark.parametrize("path", [".venv", "link", "notes.txt", "."])
def test_env_refuses_what_it_did_not_make(project, path):
    project.matrix()
    project.tests()
    project.write(".venv/pyvenv.cfg", "home = /usr/bin\n")
    project.write("notes.txt", "mine")
    (project.root / "link").symlink_to(".venv")
    before = sorted(project.root.rglob("*"))
    assert "did not make it" in project.cli("env", "m", "--path", path, code=2).err
    assert sorted(project.root.rglob("*")) == before


def test_env_refuses_the_working_folder(project):
    project.matrix()
    project.tests()
    empty = project.root / "empty"
    empty.mkdir()
    assert "holds the working folder" in project.cli("env", "m", "--path=.", cwd=empty, code=2).err


@pytest.mark.slow
def test_pytest_works_where_no_matrix_file_can_be_read(online_project, need_python):
    need_python("3.8")
    online_project.matrix('deps = ["pytest<7"]\naxes.python = ["3.8"]')
    online_project.tests()
    online_project.write("known-bugs.toml", BUG)
    assert "add tomli" in online_project.cli("env", "m", code=0).out
    assert "1 passed" in output_of(online_project, ".venv/bin/pytest", "tests")


def test_exec_passes_everything_through_and_shares_nothing(mine, tmp_path, monkeypatch):
    mine.run("lib1", code=0)
    mine.write("input", "typed\n")
    script = "import os, sys; print(input(), os.environ['MODE'], sys.argv[1:]); sys.exit(7)"
    with (mine.root / "input").open() as typed:
        command = ["python", "-c", script, "--json", "--", "$HOME"]
        done = mine.cli("exec", "lib1", "--", *command, stdin=typed, code=7)
    assert (done.out, done.err) == ("typed two words ['--json', '--', '$HOME']\n", "")

    before = shared_code(mine)
    mine.cli("exec", "lib1", "--", "python", "-c", SPOIL, code=0)
    assert shared_code(mine) == before

    monkeypatch.setattr("os.environ", mine.env)
    executed = api.Project.load(mine.root).exec(
        "lib2", ["sh", "-c", "mine; echo $API_TOKEN; kill $$"]
    )
    assert (executed.exit_code, executed.output) == (128 + signal.SIGTERM, "first 2\n****\n")
    assert "sh is not installed in the cell" in executed.warnings[0]


@pytest.mark.slow
def test_exec_gives_a_pair_its_artifacts(project):
    project.write(
        "compatmatrix.toml",
        """
        matrix.make.tests = ["tests/test_make.py"]
        matrix.load = { tests = ["tests/test_load.py"], consumes = "make" }
        """,
    )
    making = "from compatmatrix.testing import produce\ndef test_it(): (produce('a') / 'f').touch()"
    project.tests(making, "test_make.py")
    project.tests("def test_it(artifact): assert (artifact.path / 'f').exists()", "test_load.py")
    done = project.cli("exec", "load*", "--", "pytest", "-v", "tests/test_load.py", code=0)
    assert "test_it[a] PASSED" in done.out
    project.tests(making + "; assert 0", "test_make.py")
    assert "make made no artifact" in project.cli("exec", "load*", "--", "true", code=3).err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("exec m", "give a command after --"),
        ("exec m python -V", "the command goes after --"),
        ("exec m* -- true", "`exec` takes one cell"),
        ("env m*", "`env` takes one cell"),
        pytest.param("exec m-mode_a -- pip --json", "has no pip", marks=pytest.mark.slow),
        pytest.param("exec m-mode_a -- absent", "nor on PATH", marks=pytest.mark.slow),
        pytest.param("exec m-mode_a -- tests/", "not an executable file", marks=pytest.mark.slow),
    ],
)
def test_a_mistake_is_named(project, words, message):
    project.matrix('axes.mode = { values = ["a", "b"], env = "MODE" }')
    project.tests()
    project.write("outer/pip", "#!/bin/sh\n").chmod(0o755)
    path = f"{project.root / 'outer'}{os.pathsep}{project.env['PATH']}"
    done = project.cli(*words.split(), env={"PATH": path}, code=2)
    assert message in done.err
    assert done.out == ""


@pytest.mark.slow
def test_ending_exec_ends_the_command(project):
    project.matrix()
    project.tests()
    with project.start("exec", "m", "--", "sh", "-c", "sleep 300 & echo $!; wait") as process:
        child = psutil.Process(int(process.stdout.readline()))
        process.terminate()
        assert process.wait(60) == 130
    wait_for(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.slow
def test_on_a_terminal_ctrl_c_is_the_commands(project):
    pexpect = pytest.importorskip("pexpect")
    project.matrix()
    project.tests()
    words = ["-m", "compatmatrix", "exec", "m", "--", "python"]
    terminal = pexpect.spawn(sys.executable, words, cwd=project.root, env=project.env, timeout=90)
    terminal.expect(">>>")
    terminal.sendline("import time; print(6 * 7); time.sleep(300)")
    terminal.expect("42")
    terminal.sendintr()
    terminal.expect("KeyboardInterrupt")
    terminal.sendline("time.sleep(1); raise SystemExit(5)")
    terminal.expect(pexpect.EOF)
    assert terminal.wait() == 5

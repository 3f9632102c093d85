"""Each command that is started appears once in the debug log, without its secrets."""

import logging
import os
import shlex
import subprocess
import sys
import threading

import pytest
from support.backend import write_source_tree

from compatmatrix.cli.main import main
from compatmatrix.processes.commands import run_command
from compatmatrix.processes.tree import run_to_end


def in_a_tree(argv, cwd, env):
    return run_to_end(argv, cwd, env, threading.Event())[1]


def directly(argv, cwd, env):
    return run_command(argv, cwd=cwd, env=env, capture_output=True, text=True).stdout


both_ways = pytest.mark.parametrize("start", [in_a_tree, directly])
ECHO = [sys.executable, "-c", "import sys; print(*sys.argv[1:])"]


@pytest.fixture
def logged(caplog):
    """`logged()` gives the words of each line, but for the reaper's, which starts only once."""
    caplog.set_level(logging.DEBUG, "compatmatrix")

    def lines():
        records = [r for r in caplog.records if r.name == "compatmatrix.processes.commands"]
        assert {record.levelno for record in records} == {logging.DEBUG}
        messages = [record.getMessage() for record in records]
        return [shlex.split(line) for line in messages if "processes.reaper" not in line]

    return lines


@both_ways
def test_a_command_is_logged_once_with_its_folder(start, tmp_path, logged):
    folder = tmp_path / "two words"
    folder.mkdir()
    argv = [*ECHO, "it's 100%s", "$HOME"]
    start(argv, folder, {**os.environ, "COLOUR": "vermilion"})
    assert logged() == [["cd", str(folder), "&&", *argv]]


@both_ways
def test_secrets_are_masked_in_the_log_and_reach_the_child(start, tmp_path, logged, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "ours-alone")
    child = {**os.environ, "API_TOKEN": "the child's ours-alone"}
    words = ["--key=ours-alone", "the child's ours-alone", "https://me:pw@index.invalid/simple"]
    output = start([*ECHO, *words], tmp_path, child)
    (line,) = logged()
    assert line[-3:] == ["--key=****", "****", "https://****@index.invalid/simple"]
    assert output.strip() == " ".join(words)


def test_a_command_that_cannot_start_is_logged_with_our_own_folder(tmp_path, logged, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(FileNotFoundError):
        run_command([tmp_path / "missing"])
    assert logged() == [["cd", os.getcwd(), "&&", str(tmp_path / "missing")]]


def test_a_run_logs_every_process_that_it_starts(project, tmp_path, logged, caplog, monkeypatch):
    write_source_tree(tmp_path / "source", tmp_path / "builds")
    project.matrix('project = "../source"\nsetup = [["python", "-c", "print(6 * 7)"]]')
    project.tests()
    subprocess.run(["git", "init", "--quiet", project.root], check=True)
    started = []

    class Watched(subprocess.Popen):
        def __init__(self, argv, **options):
            if "compatmatrix.processes.reaper" not in argv:
                started.append([str(word) for word in argv])
            super().__init__(argv, **options)

    own = {"COMPATMATRIX_CACHE_DIR": str(tmp_path / "cache"), "COLOUR": "vermilion"}
    monkeypatch.setattr(os, "environ", project.env | own)
    monkeypatch.setattr(subprocess, "Popen", Watched)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(logging.getLogger("compatmatrix"), "handlers", [])
    monkeypatch.chdir(project.root)
    # The command line sets the level of the `compatmatrix` logger for itself.
    caplog.set_level(logging.DEBUG, "compatmatrix.processes")
    assert main(["run"]) == 0

    assert sorted(line[3:] for line in logged()) == sorted(started)
    words = {word for argv in started for word in argv}
    assert {"git", "build", "compile", "venv", "print(6 * 7)", "pytest"} <= words
    assert "vermilion" not in caplog.text

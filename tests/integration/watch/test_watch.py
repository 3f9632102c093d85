"""`watch` with real edits, real processes and a real pseudo-terminal."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import jsonschema
import psutil
import pytest
from support.backend import write_source_tree
from support.project import wait_for
from support.watching import Watching

from compatmatrix.api import Edited, Project, RunFinished

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a terminal")

SCHEMA = Path(__file__).parents[3] / "docs/schemas/watch.schema.json"
TWO_CELLS = 'axes.mode = { values = ["a", "b"], env = "MODE" }'
PASSES = "def test_it(): pass"
FAILS = "def test_it(): assert 1 + 1 == 3"


def hanging(project):
    """Write a test that never ends, and return the file in which it then puts its process id."""
    mark = project.root.parent / "hanging"
    mark.unlink(missing_ok=True)
    project.tests(f"""
        import os, time
        def test_it():
            with open({str(mark)!r} + ".new", "w") as file:
                file.write(str(os.getpid()))
            os.rename(file.name, {str(mark)!r})
            time.sleep(600)
    """)
    return mark


def run_ids(project):
    return sorted(path.name for path in project.root.glob(".compatmatrix/runs/*"))


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_session_of_edits(project):
    project.matrix()
    test = project.tests(PASSES)
    with Watching(project, "--json", stdout=subprocess.PIPE) as watch:
        assert "passed: 1 cell" in watch.until()
        (first_pass,) = run_ids(project)

        # Neither its own locks and records nor an editor's files are edits.
        for name in (".test_it.py.swp", "test_it.py~", "#test_it.py#", "4913", ".coverage.1"):
            project.write(f"tests/{name}", "x")
        assert watch.stays_quiet()

        project.write("tests/test_it.py___jb_tmp___", FAILS).replace(test)
        text = watch.until()
        assert "edited tests/test_it.py;" in text
        assert "failed: 1 cell" in text
        red = run_ids(project)[-1]

        # A run that is going on, or that was cancelled, is no part of the history.
        mark = hanging(project)
        wait_for(mark.exists)
        cell = psutil.Process(int(mark.read_text()))
        assert project.cli("show", "--json").json["run"] == red
        project.write("compatmatrix.toml", "[matrix.m")
        text = watch.until()
        assert "error: " in text and "compatmatrix.toml" in text.partition("error: ")[2]
        assert is_gone(cell)
        assert run_ids(project) == [first_pass, red]

        project.tests(FAILS)
        watch.until()
        project.matrix(TWO_CELLS)
        assert "failed: 2 cells" in watch.until()

        project.write(
            "known-bugs.toml",
            'bugs.sum = { title = "Sums", unreported = true, when = "mode==a", error = "== 3" }',
        )
        assert "1 known-bug" in watch.until()
        assert run_ids(project)[0] == first_pass
        assert len(run_ids(project)) == 3

        assert watch.stop() == 130
        document = json.loads(watch.process.stdout.read())
    jsonschema.validate(document, json.loads(SCHEMA.read_text()))
    assert (document["runs"], document["outdated"]) == (4, False)
    assert document["last"]["run"] == run_ids(project)[-1]


def test_the_grid_in_a_terminal_and_what_ctrl_c_leaves(project):
    project.matrix(f'preload = ["decimal"]\n{TWO_CELLS}')
    project.tests("""
        import os
        def test_it(): assert os.environ["MODE"] == "a", "\\x1b[2J [bold] wrong"
    """)
    with Watching(project, "-j1", terminal=(20, 70)) as watch:
        screen = watch.screen_with("failed: 2 cells")
        assert screen.split("\n")[5].split() == ["passed", "failed"]
        assert screen.index("mode b") < screen.index("[2J [bold] wrong")
        assert "\x1b[2J" not in watch.text

        # The red cell goes first, and the other's pass no longer looks like one.
        mark = hanging(project)
        screen = watch.screen_with("test 1 of 1")
        assert screen.startswith("running: 0 of 2 cells")
        assert " ".join(screen.split("\n")[5].split()) == "was passed test 1 of 1"
        assert "wrong" not in screen

        watch.process.send_signal(signal.SIGTSTP)
        wait_for(lambda: psutil.Process(watch.process.pid).status() == psutil.STATUS_STOPPED)
        watch.until("\x1b[?1049l")
        watch.process.send_signal(signal.SIGCONT)
        watch.until("\x1b[?1049h")

        wait_for(mark.exists)
        processes = watch.descendants()
        assert watch.stop() == 130
    assert watch.text.rindex("\x1b[?1049l") > watch.text.rindex("\x1b[?1049h")
    assert watch.text.rindex("\x1b[?25h") > watch.text.rindex("\x1b[?25l")
    assert watch.text.endswith("stopped before a verdict on the files as they are now\r\n")
    wait_for(lambda: all(map(is_gone, processes)))
    assert list(watch.temp.glob("cm-*")) == []
    assert list(project.root.glob(".compatmatrix/watch/*")) == []
    assert len(run_ids(project)) == 1


def test_what_tests_write_is_no_edit_but_an_edit_beside_it_is(project):
    gate = project.root.parent / "gate"
    project.matrix()
    project.write("expected.txt", "old")
    project.tests(f"""
        import os, pathlib, time
        def test_it():
            expected = pathlib.Path("expected.txt").read_text()
            os.makedirs("out", exist_ok=True)
            pathlib.Path("out", str(time.time()) + ".py").write_text("")
            while expected == "old" and not os.path.exists({str(gate)!r}):
                time.sleep(0.01)
            assert expected == "old"
    """)
    with Watching(project, "--", "--junitxml=junit.xml") as watch:
        wait_for(lambda: list(project.root.glob("out/*")))
        project.write("expected.txt", "new")
        gate.touch()
        text = watch.until()
        assert text.count("edited") == 1 and "edited expected.txt;" in text
        assert "failed: 1 cell" in text and "passed: " not in text
        assert (project.root / "junit.xml").exists()
        assert watch.stays_quiet()


@pytest.mark.slow
def test_the_api_tells_of_edits_and_runs_until_it_is_stopped(project, monkeypatch):
    monkeypatch.setattr(os, "environ", project.env)
    monkeypatch.chdir(project.root)
    project.matrix('preload = ["decimal"]')
    project.tests(PASSES)
    stop = threading.Event()
    heard = []

    def on_event(event):
        if isinstance(event, Edited):
            heard.append(event.paths)
        elif isinstance(event, RunFinished):
            heard.append(event.run.status)
            assert not event.run.cells[0].warm
            if len(heard) == 1:
                project.tests(FAILS, "new/test_more.py")
            else:
                stop.set()

    watched = Project.load().watch(cold=True, stop=stop, on_event=on_event)
    assert heard == ["passed", ("tests/new/test_more.py",), "failed"]
    assert (watched.runs, watched.last.status, watched.outdated) == (2, "failed", False)


def test_a_mistake_on_the_command_line_ends_it(project):
    project.matrix()
    project.tests()
    assert "nothing" in project.cli("watch", "nothing", code=2).err
    assert "repro" in project.cli("watch", "--", "--pdb", code=2).err
    assert list(project.root.glob(".compatmatrix/watch/*")) == []


@pytest.mark.slow
def test_a_first_look_shows_a_failure_early_and_decides_no_verdict(project):
    project.matrix()
    project.tests(
        "import os, time\ndef test_slow(): time.sleep(4); os.environ['RAN'] = '1'", "test_a.py"
    )
    project.tests(PASSES, "test_b.py")
    with Watching(project) as watch:
        watch.until()
        project.tests("import os\ndef test_it(): assert 'RAN' in os.environ", "test_b.py")
        text = watch.until()
        assert text.index("first look: tests/test_b.py::test_it") < text.index("passed: 1 cell")

        project.tests("import os\ndef test_it(): assert 'RAN' not in os.environ", "test_b.py")
        text = watch.until()
        assert "first look:" not in text and "failed: 1 cell" in text
    assert project.run().cell["status"] == "failed"


@pytest.mark.slow
def test_files_outside_the_folder_are_watched(project):
    beside = project.root.parent
    write_source_tree(beside / "mine", beside / "builds")
    project.write("../more.txt", "")
    project.matrix('project = "../mine"\ndeps = ["-r ../more.txt"]')
    project.tests("import mine\ndef test_it(): assert not hasattr(mine, 'edited')")
    with Watching(project) as watch:
        assert "passed: 1 cell" in watch.until()
        (beside / "mine/mine/__init__.py").write_text("edited = True")
        assert "failed: 1 cell" in watch.until()
        project.write("../more.txt", "--nonsense")
        assert "--nonsense is not supported" in watch.until()
        project.write("../more.txt", "")
        assert "failed: 1 cell" in watch.until()
        lock = next(project.root.glob("locks/*/*/*.txt"))
        lock.unlink()
        assert "edited locks/" in watch.until()
        assert lock.exists() and watch.stays_quiet()


@pytest.mark.slow
def test_what_another_program_writes_in_each_run_is_soon_taken_for_output(project):
    project.matrix()
    project.tests("import os\ndef test_it(): os.system('echo $$ > out.txt; touch $$.bin')")
    with Watching(project) as watch:
        text = watch.until()
        assert text.count("running 1 cell") == 3
        assert "is taken for output of the tests" in text
        assert watch.stays_quiet()
        project.write("tests/conftest.py", "")
        assert watch.until().count("running 1 cell") == 1


@pytest.mark.slow
def test_a_killed_watch_leaves_no_run_and_the_next_clears_up(project):
    project.matrix()
    mark = hanging(project)
    with Watching(project) as watch:
        wait_for(mark.exists)
        processes = watch.descendants()
        watch.stop(signal.SIGKILL)
    wait_for(lambda: all(map(is_gone, processes)))
    assert run_ids(project) == []
    project.tests()
    log = project.root / "watch.txt"
    with log.open("w") as file, Watching(project, stdout=file) as watch:
        wait_for(lambda: "waiting for an edit" in log.read_text())
        assert watch.stays_quiet()
    assert "edited" not in log.read_text()
    assert list(project.root.glob(".compatmatrix/watch/*")) == []

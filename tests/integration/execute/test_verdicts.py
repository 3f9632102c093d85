"""What pytest did, as a cell's status."""

import pytest


def test_a_break_gives_one_passed_and_one_failed_cell(project, index):
    index.add("lib", "1.0.0", "def old(): return 1")
    index.add("lib", "2.0.0")
    project.matrix('[matrix.m.axes]\nlib = ["1.0.0", "2.0.0"]')
    project.tests("from lib import old\ndef test_old(): assert old() == 1")
    result = project.run(code=1)
    assert result.statuses == {"m-lib1.0.0": "passed", "m-lib2.0.0": "failed"}
    assert [cell["packages"]["lib"] for cell in result.json["cells"]] == ["1.0.0", "2.0.0"]
    assert "compatmatrix" not in result.json["cells"][0]["packages"]
    assert "cannot import name 'old'" in result.err
    assert "\x1b" not in result.err
    assert "from lib import old" in project.cli("show", "2.0.0", code=0).out


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        ("", ()),
        ("def test_a(): pass", ("--", "-k", "nothing")),
        ("import pytest\ndef test_a(): pytest.skip('no')", ()),
        ("import pytest\npytest.importorskip('absent')\ndef test_a(): pass", ()),
        ("def test_a(): pass", ("--", "--collect-only")),
        ("def test_a(): pass", ("--", "--no-such-option")),
    ],
)
def test_no_test_ran_is_an_error(project, code, arguments):
    project.matrix()
    project.tests(code)
    assert project.run(*arguments, code=3).cell["status"] == "error"


def test_the_worst_outcome_counts(project):
    project.matrix()
    project.tests("""
        import unittest, pytest
        @pytest.fixture
        def bad_teardown():
            yield
            raise OSError("teardown")
        def test_teardown(bad_teardown): pass
        def test_exit(): pytest.exit("enough", 0)
        @pytest.mark.xfail(strict=True)
        def test_strict(): pass
        @pytest.mark.xfail
        def test_xfail(): assert False
        class Cases(unittest.TestCase):
            def test_subtests(self):
                for n in (0, 1):
                    with self.subTest(n): self.assertTrue(n)
            def test_plain(self): pass
    """)
    assert project.run(code=1).outcomes == {
        "test_teardown": "failed",
        "test_exit": "crashed",
        "test_strict": "failed",
        "test_xfail": "skipped",
        "test_subtests": "failed",
        "test_plain": "passed",
    }


def test_tests_see_the_garbage_collector_as_they_would_anywhere(project):
    project.matrix()
    project.tests("""
        import gc, subprocess, sys, weakref
        class Node: pass
        made_at_import = Node()
        made_at_import.me = made_at_import
        def test_it():
            plain = subprocess.check_output([sys.executable, "-c", "import gc; print(gc.get_threshold())"])
            assert str(gc.get_threshold()) == plain.decode().strip()
            reference = weakref.ref(globals().pop("made_at_import"))
            gc.collect()
            assert reference() is None
    """)
    project.run(code=0)


def test_a_conftest_that_cannot_be_imported_fails_the_cell(project):
    project.matrix()
    project.tests()
    project.tests("from os import gone", "conftest.py")
    (test,) = project.run(code=1).cell["tests"]
    assert test["id"] == "tests/conftest.py"
    assert "cannot import name 'gone'" in test["message"]


def test_a_plugin_that_fails_the_session_fails_the_cell(project):
    project.matrix()
    project.tests()
    project.tests("def pytest_sessionfinish(session): session.exitstatus = 1", "conftest.py")
    assert project.run(code=1).cell["status"] == "failed"


def test_a_known_bug_does_not_hide_that_a_plugin_failed_the_session(project):
    project.matrix()
    project.write("known-bugs.toml", 'bugs.b = { title = "B", unreported = true, error = "known" }')
    project.tests("def test_ok(): pass\ndef test_known(): raise OSError('known')")
    project.run(code=0)
    project.tests(
        """
        import pytest
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtestloop(session):
            yield
            print("FAIL too little coverage")
            session.testsfailed += 1
        """,
        "conftest.py",
    )
    assert project.run(code=1).cell["status"] == "failed"


def test_allow_failure_reports_the_cell_and_spares_the_run(project):
    project.matrix("""
        axes.mode = { values = ["good", "bad"], env = "MODE" }
        rules = [{ when = "mode==bad", allow-failure = true }]
    """)
    project.tests("import os\ndef test_it(): assert os.environ['MODE'] == 'good'")
    assert project.run(code=0).statuses == {"m-mode_good": "passed", "m-mode_bad": "failed"}


def test_a_test_file_among_the_arguments_selects_it(project):
    project.matrix()
    project.tests("def test_a(): pass", "test_a.py")
    project.tests("def test_b(): pass", "test_b.py")
    result = project.run("--", "-v", "tests/test_b.py", code=0)
    assert list(result.outcomes) == ["test_b"] and result.cell["partial"]
    assert list(project.run("--", "--ignore", "tests/test_b.py", code=0).outcomes) == ["test_a"]


def test_fail_fast_cancels_the_rest(project):
    project.matrix('axes.n = { values = ["1", "2", "3"], env = "N" }')
    project.tests("def test_it(): assert False")
    statuses = project.run("--fail-fast", "-j", "1", code=1).statuses
    assert sorted(statuses.values()) == ["cancelled", "cancelled", "failed"]


def test_a_retry_that_passes_is_flaky_and_is_not_cached(project, tmp_path):
    project.matrix()
    project.tests(f"""
        import os
        def test_second_time():
            assert os.path.isdir({str(tmp_path / "seen")!r}) or os.mkdir({str(tmp_path / "seen")!r})
    """)
    result = project.run("--retries", "2", code=0)
    assert result.outcomes == {"test_second_time": "flaky"}
    assert "is flaky" in result.err
    assert not project.run("--retries", "2", code=0).cell["cached"]


def test_setup_runs_first_and_its_faults_are_named(project):
    project.matrix("""setup = [["python", "-c", "open('made', 'w')"]]""")
    project.tests("import os\ndef test_it(): assert os.path.exists('made')")
    project.run(code=0)
    project.matrix('setup = [["no-such-program", "ci"]]')
    cell = project.run(code=3).cell
    assert cell["stage"] == "setup"
    assert "no-such-program, which is not on PATH" in cell["message"]


def test_a_failing_test_keeps_its_files(project):
    project.matrix()
    project.tests("""
        def test_good(tmp_path): (tmp_path / "good.onnx").write_text("a")
        def test_bad(tmp_path):
            (tmp_path / "bad.onnx").write_text("b")
            assert False
    """)
    project.run(code=1)
    assert [path.name for path in project.root.rglob("*.onnx")] == ["bad.onnx"]

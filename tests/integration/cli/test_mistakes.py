"""A mistake stops the command with exit 2, and nothing that is merely hoped for counts as green."""

import pytest

BUG = '[bugs.b]\ntitle = "B"\nunreported = true\n'


def test_three_mistakes_are_all_reported(project):
    project.matrix("""
        timout = "5m"
        axes = { python = [3.10], numpy = ["1.26"] }
        rules = [{ when = "nunpy<2", exclude = true }]
    """)
    project.tests()
    result = project.run(code=2)
    count, *lines = result.err.splitlines()
    assert count == "error: 3 mistakes:"
    assert [line.strip().split(": ")[:2] for line in lines] == [
        ["compatmatrix.toml", f"matrix.m.{key}"]
        for key in ("timout", "axes.python[0]", "rules[0].when")
    ]
    assert "'timeout'?" in lines[0] and "in quotes" in lines[1] and "'numpy'?" in lines[2]
    assert result.json["status"] == "error" and not (project.root / ".compatmatrix").exists()


def test_a_misspelt_selector_runs_nothing_and_an_idle_rule_warns(project):
    project.matrix("""
        axes.mode = { values = ["quick", "slow"], env = "MODE" }
        rules = [{ when = "mode==qick", exclude = true }]
    """)
    project.tests()
    for words in (["mode_quick", "mode_slwo"], ["-m", "mm"], ["--where", "mdoe==slow"]):
        assert "did you mean" in project.run(*words, code=2).err
    assert not (project.root / ".compatmatrix").exists()
    assert "rules[0] matches no cell: mode==qick" in project.run("quick", code=0).err


def test_a_test_with_a_known_import_error_that_aborts_is_red(project):
    project.matrix()
    project.write("known-bugs.toml", BUG + 'error = "ImportError: gone"')
    project.tests("""
        import os, traceback, pytest
        @pytest.fixture
        def aborts_afterwards():
            yield
            os.abort()
        def test_known(): raise ImportError("gone")
        def test_aborts(aborts_afterwards): raise ImportError("gone")
        def test_other(): raise ImportError("something else")
        def test_bare():
            print("ImportError: gone")
            raise ImportError
        def test_prints_a_traceback():
            try: raise ImportError("gone")
            except ImportError: traceback.print_exc()
        def test_prints_it_and_fails():
            print("ImportError: gone")
            assert False
    """)
    assert project.run(code=1).outcomes == {
        "test_known": "known-bug",
        "test_aborts": "crashed",
        "test_other": "failed",
        "test_bare": "known-bug",
        "test_prints_a_traceback": "passed",
        "test_prints_it_and_fails": "failed",
    }


def test_a_known_bug_in_one_conftest_does_not_answer_for_other_folders(project):
    project.write("known-bugs.toml", BUG + "error = \"No module named 'absent'\"")
    project.write("a/conftest.py", "import absent")
    project.write("b/test_b.py", "def test_b(): assert False")
    project.write("compatmatrix.toml", 'matrix.one.tests = "a"\nmatrix.both.tests = ["a", "b"]')
    assert project.run(code=3).statuses == {"one": "known-bug", "both": "error"}


def test_a_missing_python_is_no_known_bug_of_installing(project):
    project.matrix('axes.python = ["3.99"]')
    project.write("known-bugs.toml", BUG + 'stage = "install"\nerror = "Python 3"')
    project.tests()
    assert project.run(code=3).cell["status"] == "error"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("# python: 3.", "# python: 3.9\n# was: ", "out of date"),
        ("pytest==", "gone==1.0\npytest==", "out of date"),
        ("pytest==", "pytest==1.0\npytest==", "pytest is pinned twice"),
        ("pytest==", "<<<<<<< HEAD\npytest==", "not a name==version pin"),
    ],
)
def test_a_badly_merged_lock_is_not_run_under_the_label(project, old, new, cause):
    project.matrix('axes.gone = ["none"]')
    project.tests()
    project.cli("lock", code=0)
    (path,) = project.root.glob("locks/*/*/*.txt")
    path.write_text(path.read_text().replace(old, new))
    assert cause in project.run("--locked", code=2).err


def test_the_recorder_survives_what_suites_do(project):
    """They patch json and os, look at argv[0], and start pytest again."""
    project.matrix()
    project.tests("""
        import json, os, subprocess, sys
        def test_patches(monkeypatch):
            monkeypatch.setattr(json, "dumps", None)
            monkeypatch.setattr(os, "write", None)
        def test_argv(): assert sys.argv[0].endswith("__main__.py")
        def test_nested(tmp_path):
            (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
            assert subprocess.run([sys.executable, "-m", "pytest", tmp_path]).returncode == 1
    """)
    assert project.run(code=0).cell["message"] == "3 passed"


def test_an_xdist_worker_that_breaks_leaves_no_green(project):
    project.matrix('deps = ["pytest-xdist"]')
    project.tests("def test_a(): pass\ndef test_b(): pass")
    project.tests(
        """
        def pytest_runtest_protocol(item): return item.name == "test_b" or None
        def pytest_sessionfinish(session): session.exitstatus = 0
        """,
        "conftest.py",
    )
    result = project.run("--", "-n", "1", code=3)
    assert result.outcomes == {"test_a": "passed", "test_b": "not-run"}


def test_a_selected_id_that_is_gone_does_not_stop_the_others(project):
    project.matrix()
    project.tests("def test_a(): assert False\ndef test_b(): assert False")
    project.run(code=1)
    project.tests("def test_renamed(): pass\ndef test_b(): assert False")
    assert project.run("--failed", code=1).outcomes == {"test_b": "failed"}


def test_a_new_case_in_a_folder_that_the_tests_list_is_run(project):
    project.write("matrix/compatmatrix.toml", 'matrix.m.tests = "../tests"')
    project.write("cases/a.txt", "good")
    project.tests("""
        import pathlib, pytest
        @pytest.mark.parametrize("case", list(pathlib.Path("../cases").glob("*.txt")))
        def test_it(case): assert case.read_text() == "good"
    """)
    project.run(code=0)
    project.write("report.html", "beside the matrix's folder")
    assert project.run(code=0).cell["cached"]
    project.write("cases/b.txt", "bad")
    project.run(code=1)

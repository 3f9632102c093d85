"""A test in a cell meets what it would meet under plain pytest."""

import sys

import pytest
from support.backend import write_source_tree

CAPTURE_MODES = ["fd", "sys", "tee-sys", "no"]


def test_output_is_captured_unless_the_user_says_not(project):
    project.matrix()
    project.tests("""
        import io, sys, pytest
        def test_captured(): assert sys.stdout is not sys.__stdout__
        def test_surrogate(): print("\\udc80")
        def test_swap(): sys.stdout = io.StringIO()
        def test_after_swap(): assert not isinstance(sys.stdout, io.StringIO)
        def test_stdin():
            with pytest.raises(OSError): input()
    """)
    assert set(project.run(code=0).outcomes.values()) == {"passed"}
    assert project.run("--", "-s", "-k", "captured", code=1).outcomes == {"test_captured": "failed"}


def test_no_variable_or_option_of_ours_changes_how_python_or_pytest_behaves(project):
    project.matrix('axes.mode = { values = ["a", "b"], env = "MODE" }')
    project.tests("""
        import os, signal
        def test_variables():
            ours = {name for name in os.environ if name.startswith(("PYTHON", "OMP_", "MKL_"))}
            assert ours == {"PYTHONPATH", "PYTHONHASHSEED"}
        def test_options(pytestconfig):
            assert pytestconfig.option.basetemp is None
            assert not pytestconfig.option.override_ini
        def test_signals():
            assert signal.getsignal(signal.SIGUSR2) == signal.SIG_DFL
    """)
    project.run("-j", "2", code=0)


@pytest.mark.parametrize("plugin", ["cacheprovider", "capture", "faulthandler", "tmpdir"])
def test_a_builtin_plugin_may_be_turned_off(project, plugin):
    project.matrix(f'pytest-args = ["-p", "no:{plugin}", "--strict-config", "-W", "error"]')
    project.tests()
    project.run(code=0)


@pytest.mark.parametrize("flag", ["-I", "-E", "-bE"])
def test_python_may_ignore_its_variables(project, flag):
    project.matrix(f'python-args = ["{flag}"]')
    project.tests("import sys\ndef test_it(): assert sys.flags.ignore_environment")
    project.run(code=0)


def test_cells_do_not_empty_each_others_basetemp(project):
    project.matrix('axes.mode = { values = ["a", "b"], env = "MODE" }')
    project.tests("def test_it(tmp_path): (tmp_path / 'made').touch()")
    project.run("--", "--basetemp", project.root.parent / "base", code=0)
    assert len({path.resolve() for path in project.root.parent.glob("base/*/*/made")}) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix sockets")
def test_multiprocessing_has_room_for_its_sockets_under_a_long_tmpdir(project, tmp_path):
    long = tmp_path / ("t" * 60)
    long.mkdir()
    project.matrix()
    project.tests("""
        import socket, tempfile
        def test_it():
            path = tempfile.gettempdir() + "/pymp-12345678/listener-12345678"
            assert len(path) <= 103
    """)
    project.run(env={"TMPDIR": str(long)}, code=0)


@pytest.mark.parametrize("mode", CAPTURE_MODES)
def test_what_a_test_printed_is_kept_whether_it_fails_or_crashes(project, mode):
    project.matrix(f'pytest-args = ["--capture={mode}"]')
    project.tests("""
        import ctypes, pytest
        @pytest.fixture
        def loud(): print("from set-up")
        def test_passes(): print("from another test")
        def test_fails(loud):
            print("before the failure")
            assert False
        def test_crashes(loud):
            print("before the crash")
            ctypes.string_at(0)
    """)
    tests = project.run(code=1).tests
    failed, crashed = tests["test_fails"]["output"], tests["test_crashes"]["output"]
    assert failed == "from set-up\nbefore the failure\n"
    assert crashed.replace(".", "").startswith("from set-up\nbefore the crash\n")
    assert "Segmentation fault" in crashed


def test_output_is_kept_under_xdist(project):
    project.matrix('deps = ["pytest-xdist"]\npytest-args = ["-n", "2"]')
    project.tests("""
        import ctypes
        def test_fails():
            print("before the failure")
            assert False
        def test_crashes():
            print("before the crash")
            ctypes.string_at(0)
    """)
    tests = project.run(code=1).tests
    assert tests["test_fails"]["output"] == "before the failure\n"
    assert "before the crash" in tests["test_crashes"]["output"]


def test_a_crash_with_a_random_id_is_one_crash_and_the_rest_run(project):
    project.matrix()
    project.tests("""
        import ctypes, uuid, pytest
        @pytest.mark.parametrize("crash", [0, 1, 0], ids=lambda _: uuid.uuid4().hex)
        def test_random(crash):
            if crash: ctypes.string_at(0)
        def test_last(): pass
    """)
    outcomes = list(project.run(code=1).outcomes.values())
    assert outcomes == ["passed", "crashed", "passed", "passed"]


@pytest.mark.parametrize("retries", [0, 1])
@pytest.mark.parametrize("failing", ["one", "two"])
def test_two_tests_with_one_node_id_both_count(project, tmp_path, failing, retries):
    project.write("compatmatrix.toml", '[matrix.m]\ntests = ["one/tests", "two/tests"]')
    project.write("config/pytest.ini", "[pytest]\naddopts = --import-mode=importlib")
    for package in ("one", "two"):
        project.write(f"{package}/tests/test_it.py", f"def test_it(): assert {package != failing}")
    result = project.run("--retries", retries, "--", "-c", "config/pytest.ini", code=1)
    assert {test["id"]: test["outcome"] for test in result.cell["tests"]} == {
        f"{package}/tests/test_it.py::test_it": "failed" if package == failing else "passed"
        for package in ("one", "two")
    }


@pytest.fixture
def flat(project, tmp_path):
    write_source_tree(project.root, tmp_path / "builds", code="def one():\n    return 1\n")
    project.write(
        "mine/core.py", 'def two():\n    """\n    >>> two()\n    2\n    """\n    return 2'
    )
    project.tests("import mine.core\ndef test_it(): assert mine.one() + mine.core.two() == 3")
    return project


@pytest.mark.parametrize("source", ["--cov=mine", "--cov=.", "--cov"])
def test_coverage_of_a_flat_project_is_measured(flat, source):
    flat.matrix('project = "."\ndeps = ["pytest-cov"]')
    flat.write(".coveragerc", "[report]\nomit = tests/*, backend.py")
    flat.run("--", source, "--cov-fail-under=90", code=0)
    flat.tests("import mine.core\ndef test_it(): pass")
    assert "coverage" in flat.run("--", source, "--cov-fail-under=90", code=1).cell["message"]


def test_doctests_and_tests_inside_a_flat_project_run(flat):
    flat.write("compatmatrix.toml", '[matrix.m]\nproject = "."\ntests = ["tests", "mine"]')
    assert flat.run("--", "--doctest-modules", code=0).outcomes == {
        "test_it": "passed",
        "mine.core.two": "passed",
    }
    flat.write("compatmatrix.toml", '[matrix.m]\nproject = "."')
    flat.write("mine/core_test.py", "from .core import two\ndef test_two(): assert two() == 2")
    assert flat.run(code=0).outcomes == {"test_it": "passed", "test_two": "passed"}
    assert len(flat.run("--", "--doctest-modules", code=0).outcomes) == 3


def test_subprocesses_of_the_checkout_find_what_only_the_build_makes(flat):
    backend = flat.root / "backend.py"
    wheel_file = '    files[stem + ".dist-info/WHEEL"]'
    backend.write_text(
        backend.read_text().replace(wheel_file, '    files["mine/built.py"] = ""\n' + wheel_file)
    )
    flat.write("compatmatrix.toml", '[matrix.m]\nproject = "."\ntests = ["mine"]')
    flat.write(
        "mine/test_inside.py",
        """
        import subprocess, sys
        import mine.built

        def test_child():
            code = "import mine.built; assert 'site-packages' not in mine.__file__"
            subprocess.run([sys.executable, "-c", code], check=True)
        """,
    )
    assert flat.run(code=0).cell["not_cached"] == ""
    flat.run("--no-cache", code=0)


def test_the_installed_project_is_tested_where_pytest_has_no_need_of_the_checkout(flat):
    flat.matrix('project = "."')
    flat.tests("import mine\ndef test_it(): assert 'site-packages' in mine.__file__")
    assert flat.run(code=0).cell["warnings"] == []

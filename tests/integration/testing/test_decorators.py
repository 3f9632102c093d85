"""The decorators and the registry mean the same in a cell and under plain pytest."""

import re
import subprocess
import sys

import pytest

LINK = "https://example.com/issues/1"
REGISTRY = f"""
    [bugs.here]
    title = "It breaks"
    url = "{LINK}"
    when = ["opset==13"]
    error = "Error: boom"
    tests = ["*test_by_glob"]

    [bugs.elsewhere]
    title = "It breaks at another opset"
    unreported = true
    when = ["opset==14"]
    error = "boom"

    [bugs.staged]
    title = "It breaks while loading"
    unreported = true
    error = "late"
    stage = "load"
    tests = ["*test_stage*"]

    [bugs.hang]
    title = "It hangs"
    url = "{LINK}"
    action = "skip"
    tests = ["*test_hidden"]

    [bugs.gone]
    title = "A name is gone"
    unreported = true
    error = "cannot import name 'gone'"
    tests = ["tests/test_import.py"]
"""
SUITE = """
    import unittest, pytest
    from compatmatrix.testing import *

    def boom(): raise ValueError("boom")

    def test_by_glob(): boom()
    def test_unmarked(): boom()
    @known_bug("here")
    def test_marked(): boom()
    @pytest.mark.known_bug("here")
    def test_other_error(): raise ValueError("new")
    @known_bug("here")
    def test_error_while_handling():
        try: boom()
        except ValueError: {}["new"]
    @known_bug("here")
    def test_stale(): pass
    @known_bug("elsewhere")
    def test_outside_condition(): boom()
    @pytest.mark.parametrize("n", [pytest.param(1, marks=known_bug("here")), 2,
                                   pytest.param(3, marks=skip_opset(13, "not three"))])
    def test_param(n): boom()
    @pytest.mark.parametrize("name", ["load", "run"])
    def test_stage(name):
        with stage("outer"), stage(name): raise OSError("late")
    def test_hidden(): boom()

    @known_bug("here")
    class TestMarked:
        def test_in_class(self): boom()
    @skip_if("opset>=13", "python>=3", reason="whole class")
    class Skipped(unittest.TestCase):
        def test_in_skipped_case(self): boom()
    class Case(unittest.TestCase):
        @known_bug("here")
        def test_in_case(self): boom()
        @requires("absent")
        def test_required(self): boom()

    @skip_if("opset==13", bug="here", reason="cited")
    def test_cited(): boom()
    @skip_versions("opset", ["1", "130"], reason="a prefix is whole components")
    @skip_if("opset==13", "absent", reason="all must hold")
    @requires("pytest", "opset>=13")
    @check_opset_min_version(13)
    @check_opset_max_version(13)
    def test_unguarded(): assert cell.version("opset") == "13"
    @skip_tfjs("no complex numbers")
    @skip_tflite
    @pytest.mark.parametrize("route", ["tensorflow", "tflite", "tfjs"])
    def test_route(route): pass
"""
EXPECTED = {
    "known-bug": "test_by_glob test_marked test_param[1] test_stage[load] test_in_class "
    "test_in_case test_hidden test_cited tests/test_import.py",
    "failed": "test_unmarked test_other_error test_error_while_handling test_outside_condition "
    "test_param[2] test_stage[run]",
    "skipped": "test_param[3] test_in_skipped_case test_required test_route[tflite] "
    "test_route[tfjs]",
    "stale": "test_stale",
    "passed": "test_unguarded test_route[tensorflow]",
}
OUTCOMES = {name: outcome for outcome, names in EXPECTED.items() for name in names.split()}


def set_up(project, suite=SUITE, more=""):
    project.matrix('axes.opset = { values = ["13"], env = "OPSET" }\n' + more)
    project.write("known-bugs.toml", REGISTRY)
    project.tests(suite)


def plain_pytest(project):
    command = [sys.executable, "-m", "pytest", "-v", "-rsx", "-p", "no:cacheprovider", "tests"]
    env = project.env | {"OPSET": "13", "COLUMNS": "200"}
    return subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)


def check_cell(project):
    project.tests("from os import gone", "test_import.py")
    result = project.run(code=1)
    assert result.outcomes == OUTCOMES
    tests = result.tests
    assert {tests[name]["url"] for name in ("test_marked", "test_hidden", "test_cited")} == {LINK}
    assert "whole class" in tests["test_in_skipped_case"]["message"]
    assert "no complex numbers" in tests["test_route[tfjs]"]["message"]
    assert "requires absent" in tests["test_required"]["message"]
    assert tests["test_stage[run]"]["stage"] == "run"


def test_in_a_cell(project):
    set_up(project)
    check_cell(project)


def test_in_a_cell_with_the_oldest_python_and_pytest(online_project, need_python):
    need_python("3.6")
    set_up(online_project, more='axes.python = ["3.6"]\naxes.pytest = ["4.6.11"]')
    check_cell(online_project)


def test_under_plain_pytest(project):
    set_up(project)
    project.tests("from os import gone", "test_import.py")
    out = plain_pytest(project).stdout
    words = {"known-bug": "XFAIL", "stale": "PASSED"}
    expected = {name: words.get(outcome, outcome.upper()) for name, outcome in OUTCOMES.items()}
    expected |= {"test_hidden": "SKIPPED", "test_cited": "SKIPPED"}
    del expected["tests/test_import.py"]
    assert dict(re.findall(r"^tests/\S*::(\S+) ([A-Z]+)", out, re.MULTILINE)) == expected
    assert f"known bug here: It breaks ({LINK})" in out
    assert "known bug gone: A name is gone" in out
    assert "StaleKnownBugWarning" in out


@pytest.mark.parametrize(
    "decorator",
    ['known_bug("hree")', 'pytest.mark.known_bug("hree")', 'skip_if("absent", bug="hree")'],
)
def test_an_unknown_id_is_an_error(project, decorator):
    set_up(
        project, f"import pytest\nfrom compatmatrix.testing import *\n@{decorator}\ndef test(): 0"
    )
    advice = "unknown bug id 'hree'; did you mean 'here'?"
    result, plain = project.run(), plain_pytest(project)
    assert result.code != 0
    assert advice in result.err
    assert plain.returncode != 0
    assert advice in plain.stderr


def test_the_converter_spellings(project, index):
    index.add("tensorflow-cpu", "2.1.3")
    index.add("onnxruntime", "1.10.0")
    guards = {
        "skip_tf_versions('2.1', 'why')": "skipped",
        "skip_tf_versions(['2.10', '2.1.0'], 'why')": "passed",
        "check_tf_min_version('2.1', 'why')": "passed",
        "check_tf_min_version('2.2')": "skipped",
        "check_tf_max_version('2.1')": "passed",
        "check_tf_max_version('2.0')": "skipped",
        "check_onnxruntime_min_version('1.9')": "passed",
        "check_onnxruntime_min_version('1.11')": "skipped",
        "check_opset_min_version(14, 'why')": "skipped",
        "check_opset_max_version(9)": "skipped",
    }
    tests = "".join(f"@{guard}\ndef test_{n}(): pass\n" for n, guard in enumerate(guards))
    deps = 'deps = ["tensorflow-cpu", "onnxruntime"]'
    set_up(project, f"from compatmatrix.testing import *\n{tests}", deps)
    assert dict(zip(guards, project.run(code=0).outcomes.values(), strict=True)) == guards


def test_a_stale_bug_warns_and_fails_under_strict(project):
    set_up(project, "def test_by_glob(): pass")
    result = project.run(code=0)
    assert result.cell["stale"] == ["here"]
    assert "known bug here is stale" in result.err
    assert project.run("--strict", code=1).cell["status"] == "failed"


def test_a_crash_or_a_hang_stays_red_under_an_expect_entry(project):
    suite = """
        import os, sys, time, pytest
        pytestmark = pytest.mark.known_bug("here")
        def test_crash():
            print("ValueError: boom", file=sys.stderr)
            os.abort()
        def test_hang(): time.sleep(600)
    """
    set_up(project, suite, 'test-timeout = "3s"')
    assert project.run(code=1).outcomes == {"test_crash": "crashed", "test_hang": "timeout"}


def test_a_resolve_stage_bug_covers_its_own_conflict_only(project, index):
    index.add("dep", "1.0.0")
    index.add("lib", "1.0.0", requires=["dep>=2"])
    index.add("lib", "2.0.0", requires=["pytest<1"])
    project.matrix("""
        cells = [
          { label = "known", lib = "1.0.0", dep = "1.0.0" },
          { label = "forced", lib = "1.0.0", dep = "1.0.0", force = ["dep"] },
          { label = "other", lib = "2.0.0", dep = "1.0.0" },
        ]
    """)
    project.tests()
    entry = 'title = "t"\nunreported = true\nwhen = ["lib"]\nstage = "resolve"'
    project.write("known-bugs.toml", f'[bugs.floor]\n{entry}\nerror = "depends on dep"')
    result = project.run("--strict", code=1)
    assert result.statuses == {"m-known": "known-bug", "m-forced": "passed", "m-other": "conflict"}
    assert "forced dep==1.0.0" in result.err

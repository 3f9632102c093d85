"""A known bug excuses one failure, and never another in the same test, group or session."""

import pytest

KNOWN = "def test_known(): raise OSError('known')\n"


@pytest.fixture
def project(project):
    project.matrix()
    project.write("known-bugs.toml", 'bugs.b = { title = "B", unreported = true, error = "known" }')
    return project


def test_an_exception_group_is_excused_only_if_every_leaf_is(project):
    project.tests("""
        import asyncio
        def group(*errors):
            async def fail(error): raise error
            async def main():
                async with asyncio.TaskGroup() as tasks:
                    for error in errors: tasks.create_task(fail(error))
            asyncio.run(main())
        def test_all(): group(OSError("known"), KeyError("known"))
        def test_some(): group(OSError("known"), ZeroDivisionError("new"))
        def test_wrapper(): raise ExceptionGroup("known", [ZeroDivisionError("new")])
        def test_nested(): raise ExceptionGroup("a", [ExceptionGroup("b", [OSError("known")])])
        def test_as_cause():
            raise RuntimeError("x") from ExceptionGroup("", [OSError("known"), OSError("new")])
    """)
    result = project.run(code=1)
    assert result.outcomes == {
        "test_all": "known-bug",
        "test_some": "failed",
        "test_wrapper": "failed",
        "test_nested": "known-bug",
        "test_as_cause": "failed",
    }
    assert result.tests["test_some"]["message"] == "ZeroDivisionError: new"


def test_a_soft_assertion_is_not_excused_by_the_error_after_it(project):
    project.matrix('deps = ["pytest-check"]')
    project.tests("""
        def test_both(check):
            check.equal(1, 2)
            raise OSError("known")
        def test_only_known(check):
            check.equal(1, 1)
            raise OSError("known")
        def test_two_checks(check):
            check.is_true(False, "known")
            check.equal(1, 2)
    """)
    assert project.run(code=1).outcomes == {
        "test_both": "failed",
        "test_only_known": "known-bug",
        "test_two_checks": "failed",
    }


def test_subtests_and_teardown_are_each_judged(project):
    project.tests("""
        import pytest
        @pytest.fixture
        def bad_teardown():
            yield
            raise OSError("new")
        def test_teardown(bad_teardown): raise OSError("known")
        def test_mixed(subtests):
            for word in ("known", "new"):
                with subtests.test(word): raise OSError(word)
        def test_only_known(subtests):
            with subtests.test(): raise OSError("known")
    """)
    assert project.run(code=1).outcomes == {
        "test_teardown": "failed",
        "test_mixed": "failed",
        "test_only_known": "known-bug",
    }
    project.run("--", "-k", "only_known", code=0)


def test_exitfirst_goes_on_past_a_known_bug_in_the_same_process(project):
    project.write("pytest.ini", "[pytest]\naddopts = -x")
    project.tests(
        "state = []\ndef test_first(): state.append(1)\n"
        + KNOWN
        + "def test_later(): assert not state\ndef test_last(): pass\n"
    )
    outcomes = list(project.run(code=1).outcomes.values())
    assert outcomes == ["passed", "known-bug", "failed", "not-run"]


@pytest.mark.parametrize(
    ("conftest", "arguments"),
    [
        ("def pytest_sessionfinish(session): session.exitstatus = 1", ()),
        ("def pytest_sessionfinish(session): session.exitstatus = 42", ()),
        ("def pytest_sessionfinish(session): raise KeyError('new')", ()),
        ("def pytest_unconfigure(): raise SystemExit(1)", ()),
        ("import atexit, os\natexit.register(os._exit, 1)", ()),
        ("", ("--", "--max-warnings=0")),
    ],
)
def test_a_session_that_a_plugin_fails_is_red(project, conftest, arguments):
    project.tests(KNOWN + "import warnings\ndef test_ok(): warnings.warn('w')")
    project.tests(conftest, "conftest.py")
    result = project.run(*arguments, code=1)
    assert result.outcomes["test_known"] == "known-bug"


def test_an_internal_error_is_a_failure_like_any_other(project):
    project.tests()
    project.tests("def pytest_collection_modifyitems(): raise KeyError('new')", "conftest.py")
    failed = project.run(code=1).tests["<start-up>"]
    assert (failed["outcome"], failed["message"]) == ("failed", "KeyError: 'new'")
    project.tests("def pytest_collection_modifyitems(): raise KeyError('known')", "conftest.py")
    assert project.run(code=0).cell["status"] == "known-bug"


def test_a_file_that_stops_collection_excuses_no_other_file(project):
    project.tests("raise OSError('known')", "test_a.py")
    project.tests("def test_b(): assert False", "test_b.py")
    assert project.run("--", "-x", code=1).outcomes["test_b"] == "failed"
    matrix = '[matrix.m]\ntests = ["tests/test_a.py::test_a"{}]'
    project.write("compatmatrix.toml", matrix.format(""))
    assert project.run(code=0).cell["status"] == "known-bug"
    project.write("compatmatrix.toml", matrix.format(', "tests/test_b.py"'))
    assert project.run(code=3).outcomes["tests/test_b.py"] == "not-run"


def test_allow_failure_does_not_excuse_an_index_that_is_down(project, index):
    index.add("lib", "1.0")
    project.write(
        "compatmatrix.toml",
        """
        [matrix.good]
        tests = ["tests"]
        [matrix.risky]
        tests = ["tests"]
        deps = ["lib"]
        rules = [{ when = "python>=3", allow-failure = true }]
        """,
    )
    project.tests()
    index.fault = lambda request: "/lib" in request.path and request.reply(503)
    result = project.run(code=3)
    assert result.statuses == {"good": "passed", "risky": "error"}
    assert not any(cell["allowed"] for cell in result.json["cells"])

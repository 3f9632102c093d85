"""`--retries`, beside the pytest options that judge a whole session."""

import pytest

FLAKY = """
import os, pathlib
def first_time():
    seen = pathlib.Path(os.environ["COMPATMATRIX_CELL_TMP"], "seen")
    is_first = not seen.exists()
    seen.touch()
    return is_first
"""


def test_exitfirst_with_a_flaky_test_still_runs_the_rest(project):
    project.matrix()
    project.tests(FLAKY + "def test_flaky(): assert not first_time()\ndef test_later(): pass")
    result = project.run("--retries", 1, "--", "-x", code=0)
    assert result.outcomes == {"test_flaky": "flaky", "test_later": "passed"}


def test_exitfirst_with_a_real_failure_stops(project):
    project.matrix()
    project.tests("def test_bad(): assert False\ndef test_later(): pass")
    result = project.run("--retries", 1, "--", "-x", code=1)
    assert result.outcomes == {"test_bad": "failed", "test_later": "not-run"}


def test_a_flaky_test_does_not_hide_a_later_failure(project):
    project.matrix()
    project.tests(FLAKY + "def test_flaky(): assert not first_time()\ndef test_bad(): assert 0")
    result = project.run("--retries", 1, "--", "-x", code=1)
    assert result.outcomes == {"test_flaky": "flaky", "test_bad": "failed"}


def test_a_flaky_test_does_not_hide_that_a_plugin_failed_the_session(project):
    project.matrix()
    project.tests(FLAKY + "def test_flaky(): assert not first_time()\ndef test_ok(): pass")
    project.tests(
        """
        def pytest_sessionfinish(session):
            if len(session.items) == 2: session.exitstatus = 1
        """,
        "conftest.py",
    )
    assert project.run("--retries", 1, code=1).outcomes["test_flaky"] == "flaky"


@pytest.mark.parametrize(("unused", "code"), [("", 0), ("def three():\n    return 3", 1)])
def test_coverage_counts_what_the_first_session_and_the_retry_reached(project, unused, code):
    project.matrix('deps = ["pytest-cov"]')
    project.write("lib.py", f"def one():\n    return 1\ndef two():\n    return 2\n{unused}")
    project.tests(
        FLAKY + "import lib\ndef test_one(): lib.one()\n"
        "def test_flaky(): assert not first_time() and lib.two()"
    )
    result = project.run("--retries", 1, "--", "--cov=lib", "--cov-fail-under=100", code=code)
    assert result.outcomes == {"test_one": "passed", "test_flaky": "flaky"}


def test_a_case_with_a_random_id_is_retried(project):
    project.matrix()
    project.tests(
        FLAKY + "import pytest, uuid\n@pytest.mark.parametrize('name', [uuid.uuid4().hex])\n"
        "def test_flaky(name): assert not first_time()"
    )
    assert list(project.run("--retries", 1, code=0).outcomes.values()) == ["flaky"]

"""The differential run must notice a difference, or its figures would show nothing."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "benchmarks/differential"
outcomes = runpy.run_path(str(FOLDER / "outcomes.py"))
PLAIN = {"a": "passed", "b[1]": "passed", "b[2]": "failed"}


@pytest.mark.parametrize(
    ("green", "tests", "count"),
    [
        (False, PLAIN, 0),
        (True, PLAIN, 1),
        (False, PLAIN | {"a": "skipped"}, 1),
        (False, PLAIN | {"c": "passed"}, 1),
        (False, {"a": "passed", "b[1]": "passed"}, 1),
        (False, {"a": "passed", "b[1]": "failed", "b[2]": "passed"}, 2),
        (False, {"a": "passed", "b[1]": "passed", "b[renamed]": "failed"}, 0),
        (False, {"a": "passed", "b[1]": "passed", "b[renamed]": "passed"}, 2),
    ],
)
def test_differences(green, tests, count):
    ours = outcomes["Outcomes"](green, tests, {})
    plain = outcomes["Outcomes"](False, PLAIN, {})
    assert len(outcomes["differences"](ours, plain)) == count


def test_a_suite_in_which_nothing_passes_is_no_agreement():
    both = outcomes["Outcomes"](False, {"a.py": "failed"}, {})
    assert "no test passed" in outcomes["differences"](both, both)[0]


def test_the_script_starts_and_knows_its_list():
    done = subprocess.run([sys.executable, FOLDER, "unlisted"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "does not list unlisted" in done.stderr

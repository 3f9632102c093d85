"""What is too large or too slow is refused or given up, and never waited for."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's rlimits")

TEN = str([str(n) for n in range(10)])
ENDLESS = """
[bugs.slow]
title = "Slow"
unreported = true
error = '(a|aa)+$'
"""


def capped(seconds, memory=None):
    """Processor time, unlike the clock, is the same on a busy machine."""
    import resource

    def apply():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        if memory:
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

    return apply


@pytest.mark.parametrize(
    ("axis", "more", "advice"),
    [
        (TEN, "", 'strategy = "pairwise"'),
        (f"{{ values = {TEN}, env = 'VN' }}", 'cells = [{ lib = "1" }]', "fewer"),
    ],
)
def test_a_trillion_cells_are_refused_at_once(project, axis, more, advice):
    project.matrix(
        "".join(f"axes.a{n} = {axis.replace('VN', f'V{n}')}\n" for n in range(12)) + more
    )
    project.tests()
    message = project.run(code=2, preexec_fn=capped(2, 300 * 2**20)).err
    assert "1,000,000,000,000 cells" in message and advice in message


@pytest.fixture
def backtracking(project):
    project.matrix()
    project.write("known-bugs.toml", ENDLESS)
    project.tests("""
        import pytest
        @pytest.mark.parametrize("n", range(40))
        def test_it(n): raise ValueError("a" * 200 + "!")
    """)


def test_a_pattern_that_backtracks_cannot_hang_a_run(project, backtracking):
    cell = project.run(code=1, preexec_fn=capped(20)).cell
    assert cell["message"] == "40 failed"
    assert "the error pattern of slow took too long" in cell["warnings"][0]


def test_a_pattern_that_backtracks_cannot_hang_plain_pytest(project, backtracking):
    argv = [sys.executable, "-m", "pytest", "tests"]
    done = subprocess.run(
        argv, cwd=project.root, capture_output=True, text=True, preexec_fn=capped(20)
    )
    assert "40 failed" in done.stdout and "the error pattern of slow took too long" in done.stdout

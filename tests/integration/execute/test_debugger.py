"""`--pdb` and `breakpoint()`."""

import os
import sys

import pytest

TWO_CELLS = 'axes.mode = { values = ["a", "b"], env = "MODE" }'
STOPS = "def test_it():\n    answer = 6 * 7\n    breakpoint()\ndef test_later(): pass"


def test_one_cell_gets_the_debugger(project, tmp_path):
    project.matrix()
    project.tests("def test_it():\n    answer = 6 * 7\n    assert False")
    (tmp_path / "keys").write_text("p answer + 1000\nc\n")
    with (tmp_path / "keys").open() as keys:
        result = project.run("--", "--pdb", stdin=keys, code=1)
    assert "1042" in result.err
    assert result.tests["test_it"]["message"] == "AssertionError: assert False"


def test_several_cells_are_told_of_repro(project):
    project.matrix(TWO_CELLS)
    project.tests()
    assert "compatmatrix repro" in project.run("--", "--pdb", code=2).err


@pytest.mark.parametrize("arguments", [(), ("--", "-s")])
def test_a_breakpoint_with_nobody_there_is_no_verdict_and_names_repro(project, arguments):
    project.matrix()
    project.tests(STOPS)
    result = project.run(*arguments, code=3)
    assert "`compatmatrix repro m`" in result.cell["message"]
    assert result.outcomes["test_it"] == "not-run"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_breakpoint_in_the_only_cell_gets_the_terminal(project):
    project.matrix()
    project.tests(STOPS)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"p answer + 1000\nc\n")
    result = project.run(stdin=terminal, code=0)
    os.close(keyboard)
    os.close(terminal)
    assert "1042" in result.err


def test_pdb_in_the_projects_own_options_leaves_a_failure_a_failure(project):
    project.matrix(TWO_CELLS)
    project.write("pytest.ini", "[pytest]\naddopts = --pdb")
    project.tests("def test_it(): assert False")
    assert set(project.run(code=1).statuses.values()) == {"failed"}

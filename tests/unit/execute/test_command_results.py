"""From the key `commands` to cells, ids, selections and messages."""

import pytest
from msgspec.structs import replace

from compatmatrix.config.load import load_config
from compatmatrix.errors import UsageError
from compatmatrix.execute.command_run.exit_code import telling_line
from compatmatrix.execute.job import is_partial, make_job, selected_commands, starts_pytest
from compatmatrix.execute.selecting import selecting
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.commands import commands_by_id
from compatmatrix.plan.planner import Host, Planner

MODES = 'axes.mode = { values = ["a", "b"], env = "MODE" }\n'


def jobs(folder, matrix):
    (folder / "tests").mkdir(exist_ok=True)
    (folder / "compatmatrix.toml").write_text(f"[matrix.m]\n{matrix}")
    config = load_config(folder / "compatmatrix.toml")
    planner = Planner(config, "m", Host("3.11", "linux"), None)
    cells = planner.cells(planner.product() if planner.has_product else [])
    return [make_job(config, cell, Lock(python="3.11", platform="linux")) for cell in cells]


@pytest.mark.parametrize(
    ("keys", "has_pytest"),
    [
        ('rules = [{ when = "mode==b", commands = [["x"]] }]', [True, False]),
        ('commands = [["x"]]\nrules = [{ when = "mode==b", tests = "tests" }]', [False, True]),
    ],
)
def test_cells_with_and_without_pytest_have_different_locks(tmp_path, keys, has_pytest):
    cells = [job.cell for job in jobs(tmp_path, MODES + keys)]
    assert [cell.has_pytest for cell in cells] == has_pytest
    assert ["pytest" in cell.spec.requirements for cell in cells] == has_pytest
    assert cells[0].lock_name != cells[1].lock_name


def test_a_rules_tests_split_no_lock_where_there_are_no_commands(tmp_path):
    found = jobs(tmp_path, MODES + 'rules = [{ when = "mode==b", tests = "tests" }]')
    assert {job.cell.lock_name for job in found} == {"m"}


@pytest.mark.parametrize(
    ("key", "value", "read"),
    [
        ("commands", '[["{}"]]', lambda cell: [words[0] for words in cell.commands]),
        ("pytest-args", '["{}"]', lambda cell: cell.pytest_args),
        ("python-args", '["-W{}"]', lambda cell: [word[2:] for word in cell.python_args]),
        ("groups", '["{}"]', lambda cell: cell.spec.requirements[:3]),
    ],
)
def test_a_rule_and_a_cell_add_to_the_matrix(tmp_path, key, value, read):
    (tmp_path / "pyproject.toml").write_text('[dependency-groups]\na = ["a"]\nb = ["b"]\nc = ["c"]')
    of_matrix, of_rule, of_cell = (f"{key} = {value.format(name)}" for name in "abc")
    rules = f'rules = [{{ when = "python", {of_rule} }}]'
    (job,) = jobs(tmp_path, f'{of_matrix}\n{rules}\ncells = [{{ label = "x", {of_cell} }}]')
    assert list(read(job.cell)) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('commands = "mypy src"', 'no shell; write it as [["mypy", "src"]]'),
        ("commands = [\"mypy 'a b'\"]", 'write it as [["mypy", "a b"]]'),
        ('commands = [["ruff check", "a b"]]', 'write it as [["ruff", "check", "a b"]]'),
        ('commands = ["mypy src", "ruff check"]', 'as [["mypy", "src"], ["ruff", "check"]]'),
        ('commands = ["mypy", "src"]', 'for one, write [["mypy", "src"]]'),
        ('commands = "a | b"', 'write it as [["sh", "-c", "a | b"]]'),
        ('commands = [["a", "&&", "b"]]', "give each command its own list"),
        ("commands = [[]]", "needs a program"),
        ('cells = [{ commands = [[""]] }]', "cells[0].commands[0]: a command needs a program"),
        ('commands = [["a"]]\npytest-args = ["-x"]', "pytest-args: is for pytest"),
        ('cells = [{ commands = [["a"]], python-args = "-O" }]', "python-args: is for pytest"),
        ('commands = [["a"]]\nconsumes = "n"\n[matrix.n]', "gives artifacts to tests"),
        ('resolution = "lowest-direkt"', "did you mean 'lowest-direct'"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(tmp_path, keys, message):
    with pytest.raises(UsageError) as error:
        jobs(tmp_path, keys)
    assert message in str(error.value)


def test_ids_are_distinct_lines_without_secrets(tmp_path):
    commands = '[["a"], ["a"], ["b", "x\\ny z"], ["c", "--token=abc", "hunter22"]]'
    (job,) = jobs(tmp_path, f'commands = {commands}\nenv.MY_TOKEN = "hunter22"')
    assert list(commands_by_id(job.cell)) == [
        "command::a",
        "command::a #2",
        "command::b 'x y z'",
        "command::c '--token=****' '****'",
    ]


@pytest.mark.parametrize(
    ("tests", "words", "pytest_starts", "commands", "partial"),
    [
        ('"tests"', ["-x"], True, "ab", False),
        ('"tests"', ["-k", "one"], True, "", True),
        ('"tests"', ["tests/test_a.py"], True, "", True),
        ('"tests"', ["command::b"], False, "b", True),
        ("[]", ["-k", "one", "tests/test_a.py"], False, "ab", False),
        ("[]", ["command::b"], False, "b", True),
    ],
)
def test_what_the_arguments_select(tmp_path, tests, words, pytest_starts, commands, partial):
    (whole,) = jobs(tmp_path, f'tests = {tests}\ncommands = [["a"], ["b"]]')
    job = selecting(whole, words, tmp_path)
    assert starts_pytest(job) == pytest_starts
    assert list(selected_commands(job).values()) == [(name,) for name in commands]
    assert is_partial(job) == partial


def test_a_red_command_that_was_edited_since_is_still_repeated(tmp_path):
    (job,) = jobs(tmp_path, 'commands = [["a", "--new"]]')
    assert list(selected_commands(replace(job, select=("command::a",)))) == ["command::a --new"]


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("", ""),
        ("F401 `os` is unused\n --> a.py:1:8\n  |\nFound 1 error.", "F401 `os` is unused"),
        ("one\n  two  \n\n", "two"),
        ("KeyError: 1\n  a.py:1: x\npkg.errors.BadError: no\nFAILED (errors=1)", "BadError: no"),
        (
            "a.py:1: note: hm\na.py:2: error: bad\nb.py:1: error: worse\nFound 2",
            "a.py:2: error: bad",
        ),
        ("a.py:1: UserWarning: old\n\x1b[31mERROR: it broke\x1b[0m\nbye", "ERROR: it broke"),
    ],
)
def test_the_line_that_says_why(output, line):
    assert telling_line(output) == line

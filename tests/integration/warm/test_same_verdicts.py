"""Each case would have another verdict if a warm start were merely a fork."""

from dataclasses import dataclass, field

import pytest

WARNS = "import warnings; warnings.warn('old', DeprecationWarning, stacklevel=2)"


@dataclass
class Case:
    module: str
    test: str
    status: str
    note: str = ""
    """A part of the warning. With none, the cell must have been warm."""
    matrix: str = ""
    deps: tuple = ()
    project_files: dict = field(default_factory=dict)
    package_files: dict = field(default_factory=dict)


CASES = {
    "a conftest sets a variable": Case(
        "import os; mode = os.environ.get('HEAVY_MODE')",
        "import heavy; assert heavy.mode is None",
        "failed",
        "when the tests imported heavy, HEAVY_MODE was changed",
        project_files={"conftest.py": "import os; os.environ['HEAVY_MODE'] = 'fast'"},
    ),
    "a conftest sets a variable that only compiled code reads": Case(
        "import time; time.tzset(); offset = time.timezone",
        "import heavy; assert heavy.offset == 18000",
        "passed",
        "TZ was changed",
        project_files={"conftest.py": "import os; os.environ['TZ'] = 'EST5'"},
    ),
    "a conftest sets a variable that nothing reads": Case(
        "",
        "import heavy",
        "passed",
        project_files={"conftest.py": "import os; os.environ['OUR_OWN_SETTING'] = '1'"},
    ),
    "a conftest writes a file that the import reads": Case(
        "import os; has_file = os.path.exists('heavy.cfg')",
        "import heavy; assert not heavy.has_file",
        "failed",
        "heavy.cfg was changed",
        project_files={"conftest.py": "open('heavy.cfg', 'w').close()"},
    ),
    "a warning is an error": Case(
        WARNS,
        "import heavy",
        "failed",
        "its DeprecationWarning is an error",
        matrix='pytest-args = ["-W", "error::DeprecationWarning:test_it"]',
    ),
    "a warning is expected, and output too": Case(
        f"{WARNS}; print('hello')",
        "with pytest.warns(DeprecationWarning, match='old'): import heavy\n"
        "assert capsys.readouterr().out == 'hello\\n'",
        "passed",
    ),
    "the import sets variables and extends the path": Case(
        "import os, sys; os.environ['SET_BY_HEAVY'] = '1'; sys.path.append('/nowhere')",
        "assert 'SET_BY_HEAVY' not in os.environ and '/nowhere' not in sys.path\n"
        "import heavy\n"
        "assert 'SET_BY_HEAVY' in os.environ and '/nowhere' in sys.path",
        "passed",
    ),
    "a submodule is used without an import": Case(
        "",
        "import heavy; heavy.part",
        "failed",
        matrix='preload = ["heavy.part"]',
        package_files={"heavy/part.py": ""},
    ),
    "the project has a module that the import looks for": Case(
        "try: import extra\nexcept ImportError: extra = None",
        "import heavy; assert heavy.extra is None",
        "failed",
        "the project had a module named extra",
        project_files={"extra.py": ""},
    ),
    "a test stands in for a dependency": Case(
        "import helper",
        "sys.modules['helper'] = None; import heavy",
        "failed",
        "another module stood in for helper",
        package_files={"helper.py": ""},
    ),
    "the module is measured": Case(
        "def used(): pass",
        "import heavy; heavy.used()",
        "passed",
        "the coverage of heavy was being measured",
        matrix='pytest-args = ["--cov=heavy", "--cov-fail-under=100"]',
        deps=("pytest-cov",),
    ),
    "the import starts a thread": Case(
        "import threading, time; thread = threading.Thread(target=time.sleep, args=[60], daemon=True); thread.start()",
        "import heavy; assert heavy.thread.is_alive()",
        "passed",
        "an import started a thread",
    ),
    "the import leaves a file open": Case(
        "source = open(__file__)", "import heavy", "passed", "__init__.py open"
    ),
    "the import keeps its temporary folder": Case(
        "import tempfile; folder = tempfile.gettempdir()",
        "import heavy; open(heavy.folder + '/file', 'w').close()",
        "passed",
        "uses the temporary folder",
    ),
    "the import fails": Case(
        "raise RuntimeError('broken')",
        "import heavy",
        "failed",
        "importing heavy raised RuntimeError: broken",
    ),
    "the import crashes": Case("import os; os.abort()", "import heavy", "failed", "SIGABRT"),
    "only a fork fails": Case(
        "import os; pid = os.getpid()",
        "import heavy; assert heavy.pid == os.getpid()",
        "passed",
        "a warm start gave another result for tests/test_it.py::test_it (failed)",
    ),
    "the module imports the project": Case(
        "import mine",
        "import heavy",
        "passed",
        "it would import mine, and your own code is never preloaded",
        matrix='env.PYTHONPATH = "lib"',
        project_files={"lib/mine.py": ""},
    ),
    "python ignores its variables": Case(
        "", "import heavy", "passed", "-I or -E", matrix='python-args = ["-I"]'
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_is_that_of_a_plain_start(project, heavy, name):
    case = CASES[name]
    heavy.write(case.module, case.matrix, case.package_files, case.deps)
    body = case.test.replace("\n", "\n    ")
    project.tests(f"import os, sys, pytest\ndef test_it(capsys):\n    {body}\n")
    for path, text in case.project_files.items():
        project.write(path, text)
    cell = project.run().cell
    assert cell["status"] == case.status
    assert cell["warm"] is not bool(case.note), cell["warnings"]
    assert [case.note in warning for warning in cell["warnings"]] == [True] * bool(case.note)


def test_a_crash_in_a_destructor_at_exit_is_seen(project, heavy):
    heavy.write("""
        import os

        class Bomb:
            def __del__(self, abort=os.abort): abort()

        bomb = Bomb()
        bomb.itself = bomb
    """)
    project.tests("import heavy\ndef test_it(): pass")
    assert project.run(code=1).outcomes == {"test_it": "passed", "<exit>": "crashed"}


def test_an_exit_destroys_what_the_tests_left_as_a_plain_one_does(project, heavy, tmp_path):
    heavy.write("class Registry: pass")
    project.tests(f"""
        import atexit, heavy, os, sys

        FILE = os.open({str(tmp_path / "exits")!r}, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

        class Left:
            def __init__(self, name): self.name, self.itself = name, self
            def __del__(self, write=os.write, file=FILE, modules=sys.modules):
                write(file, f"{{self.name}} {{modules.get('os') is not None}},".encode())

        def test_it():
            heavy.Registry.held = Left("held")
            atexit.register(Left, "garbage")
    """)
    assert project.run(code=0).cell["warm"]
    project.run("--cold", code=0)
    assert (tmp_path / "exits").read_text() == "garbage True,held False," * 2

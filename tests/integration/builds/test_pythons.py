"""Cells on every supported Python, with the pytest of its time, from the real index."""

import sys

import pytest

from compatmatrix.execute.engine import Engine
from compatmatrix.shared.pythons import is_instance

SUITE = """
import os, sys, unittest, pytest
from compatmatrix.testing import cell, known_bug, skip_if, stage

def test_label(): assert "%d.%d" % sys.version_info[:2] == cell.axes["python"]
def test_crash(): os.abort()
@known_bug("b")
def test_known():
    with stage("convert"): raise ValueError("caf\\xe9")
@pytest.mark.parametrize("n", [pytest.param(1, marks=skip_if("python>=3", reason="why")), 2])
def test_param(n): pass
class Old(unittest.TestCase):
    def test_case(self): self.assertEqual(1, 2)
"""


@pytest.mark.parametrize(
    ("python", "pytest_pin"),
    [("3.6", "pytest==4.6.11"), *((f"3.{minor}", "pytest") for minor in range(6, 14))],
)
def test_a_suite_on(online_project, need_python, python, pytest_pin):
    need_python(python)
    online_project.matrix(f'deps = ["{pytest_pin}"]\naxes.python = ["{python}"]')
    online_project.write(".python-version", "3.11")
    online_project.write(
        "known-bugs.toml", 'bugs.b = { title = "B", unreported = true, error = "café" }'
    )
    online_project.tests(SUITE)
    online_project.tests("import absent", "test_broken.py")
    result = online_project.run(code=1, env={"UV_PYTHON": "3.11"})
    assert result.outcomes == {
        "tests/test_broken.py": "failed",
        "test_label": "passed",
        "test_crash": "crashed",
        "test_known": "known-bug",
        "test_param[1]": "skipped",
        "test_param[2]": "passed",
        "test_case": "failed",
    }
    assert result.tests["tests/test_broken.py"]["message"].startswith("ModuleNotFoundError")
    assert result.tests["test_known"]["stage"] == "convert"


def test_a_missing_python_is_an_error_and_list_still_works(project):
    project.matrix('axes.python = ["3.99"]')
    project.tests()
    assert project.cli("list", code=0).out == "m-py3.99\n"
    assert "uv python install 3.99" in project.run(code=3).cell["message"]


KIND = """
import os, sys, sysconfig
from compatmatrix.testing import cell

def test_kind():
    is_pypy = sys.implementation.name == "pypy"
    assert cell.matches("python==pypy") == is_pypy == ("six" in cell.packages)
    assert ("NO_GIL" in os.environ) == bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
    assert cell.version("python") == "%d.%d.%d" % sys.version_info[:3]
"""


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.13t", "pypy3.9"])
def test_a_suite_on_another_kind_of_python(online_project, tmp_path, python):
    """CI installs neither, so this runs where a maintainer has them on PATH."""
    if not Engine(tmp_path).interpreters.find(python):
        pytest.skip(f"Python {python} is not installed")
    online_project.matrix(f"""
        deps = ["six; implementation_name == 'pypy'"]
        axes.python = ["{python}"]
        rules = [{{ when = "python==free-threaded", env = {{ NO_GIL = "1" }} }}]
    """)
    online_project.tests(KIND)
    assert is_instance(online_project.run(code=0).cell["python"], python)
    assert online_project.run(code=0).cell["cached"] == (python == "3.13t")
    online_project.tests("import os\ndef test_crash(): os.abort()", "test_crash.py")
    assert online_project.run(code=1).outcomes == {"test_crash": "crashed", "test_kind": "passed"}


def test_the_standard_build_never_stands_in_for_another_kind(project):
    minor = f"{sys.version_info.major}.{sys.version_info.minor}"
    project.matrix(f'axes.python = ["pypy{minor}.0", "3.99t"]')
    project.tests()
    assert project.cli("list", code=0).out.split() == [f"m-pypy{minor}.0", "m-py3.99t"]
    errors = project.cli("lock", "--json", code=3).json["errors"]
    assert f"uv python install pypy{minor}.0" in errors[f"m-pypy{minor}.0"]
    assert "uv python install 3.99t" in errors["m-py3.99t"]

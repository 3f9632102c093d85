"""`init`, then `run`, in the kinds of project that people have."""

import sys
import tomllib

import pytest
from support.index import repack_installed

from compatmatrix.config.load import load_config
from compatmatrix.shipped_files import shipped_folder

HOST = f"3.{sys.version_info.minor}"
TEST = "def test_it():\n    import app, helper, lib\n"
PROJECT = f"""
[project]
name = "app"
version = "1"
requires-python = "=={HOST}.*"
dependencies = ["lib>=1"]
"""
FLAT, SRC = {"app/__init__.py": ""}, {"src/app/__init__.py": ""}
KINDS = {
    "extra": (
        SRC | {"pyproject.toml": PROJECT + 'optional-dependencies = { test = ["helper"] }'},
        {"project": ".[test]"},
    ),
    "setup.py": (
        FLAT
        | {
            "setup.py": "import setuptools\nwanted = ['lib']\n"
            "setuptools.setup(name='app', packages=['app'], install_requires=wanted)",
            "requirements-dev.txt": "helper",
        },
        {"project": ".", "deps": ["-r requirements-dev.txt"]},
    ),
    "application with a group": (
        FLAT
        | {
            "other/__init__.py": "",
            "pyproject.toml": PROJECT
            + '[dependency-groups]\nbase = ["helper"]\ndev = [{ include-group = "base" }]',
        },
        {"deps": ["lib>=1"], "groups": ["dev"]},
    ),
    "only tool settings": (
        SRC | {"pyproject.toml": "[tool.ruff]", "requirements.txt": "lib\nhelper==1.0"},
        {"deps": ["-r requirements.txt"], "env": {"PYTHONPATH": "src"}},
    ),
}


@pytest.fixture
def packages(index, tmp_path):
    for version in ("1.0", "1.1", "1.1.1", "2.0"):
        index.add("lib", version)
    index.add("helper", "1.0")
    repack_installed(tmp_path, "setuptools")
    index.publish(next(tmp_path.glob("setuptools-*.whl")))


def written(project):
    return tomllib.loads((project.root / "compatmatrix.toml").read_text())["matrix"]["tests"]


@pytest.mark.parametrize("kind", KINDS)
def test_init_then_run(project, packages, kind):
    files, expected = KINDS[kind]
    for name, text in files.items():
        project.write(name, text)
    project.tests(TEST)
    said = project.cli("init", code=0).out
    assert "Next: compatmatrix run" in said and "First:" not in said
    axes = {"python": [HOST], "lib": ["1.1", "latest"]}
    assert written(project) == {"tests": ["tests"], "axes": axes, **expected}
    cells = project.run(code=0).json["cells"]
    assert [(c["packages"]["lib"], c["status"]) for c in cells] == [
        ("1.1.1", "passed"),
        ("2.0", "passed"),
    ]


def test_an_empty_folder_is_told_what_to_add_and_nothing_is_overwritten(project):
    assert "Add tests/test_smoke.py" in project.cli("init", code=0).out
    before = written(project)
    assert "never overwrites" in project.cli("init", "--template", "ml", code=2).err
    assert written(project) == before
    project.tests()
    project.run(code=0)


def test_ml_template_is_the_shipped_default_run(project):
    mine = project.write("pytest.ini", "mine")
    assert "pytest.ini" in project.cli("init", "--template", "ml", code=2).err
    assert list(project.root.iterdir()) == [mine]
    mine.unlink()
    project.cli("init", "--template", "ml", code=0)
    copy = load_config(project.root / "compatmatrix.toml")
    shipped = load_config(shipped_folder() / "compatmatrix.toml")
    names = ("conversion", "quick-export", "quick-serve")
    assert copy.matrices == {name: shipped.matrices[name] for name in names}
    assert (project.root / "suites/serve/conftest.py").is_file()
    assert copy.packages == shipped.packages
    suites = tuple(test for matrix in copy.matrices.values() for test in matrix.tests)
    for name, bug in shipped.bugs.items():
        if wanted := tuple(test for test in bug.tests if test.startswith(suites)):
            assert copy.bugs[name].tests == wanted
    for pattern in (test for bug in copy.bugs.values() for test in bug.tests):
        assert pattern[0] == "*" or list(project.root.glob(pattern.split("::")[0]))
    assert (project.root / "suites/samples.py").is_file()
    assert not (project.root / "suites/incidents").exists()

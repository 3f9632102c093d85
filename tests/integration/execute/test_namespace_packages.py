"""A project whose code is in a namespace package, which has no `__init__.py` at its top."""

import pytest
from support.index import repack_installed

PYPROJECT = """
[project]
name = "space-tools"
version = "1"
[tool.setuptools.packages.find]
where = ["{folder}"]
include = ["space*"]
"""


@pytest.mark.parametrize("folder", [".", "src"])
def test_its_doctests_run(project, index, tmp_path, folder):
    repack_installed(tmp_path, "setuptools")
    index.publish(next(tmp_path.glob("setuptools-*.whl")))
    project.write("pyproject.toml", PYPROJECT.format(folder=folder))
    # pytest takes the standard module of this name if it cannot import the file as `space.functools`.
    project.write(f"{folder}/space/functools/__init__.py", '"""\n>>> 1 + 1\n3\n"""')
    project.write(
        "pytest.ini",
        """
        [pytest]
        addopts = --doctest-modules --import-mode=importlib
        consider_namespace_packages = true
        """,
    )
    project.write("compatmatrix.toml", '[matrix.m]\nproject = "."')
    project.tests()
    assert project.run(code=1).outcomes == {"space.functools": "failed", "test_ok": "passed"}

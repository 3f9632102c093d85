"""The folder of locks never breaks the user's own build, and existing locks stay in use."""

import subprocess
import sys
import zipfile

import pytest
from support.index import repack_installed
from uv import find_uv_bin

from compatmatrix.locking.lock_folder import lock_folder

PROJECT = '[project]\nname = "app"\nversion = "1"\n'
HATCH = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'


@pytest.mark.parametrize("code", ["app/__init__.py", "app.py"])
def test_a_flat_setuptools_project_still_builds_after_a_run(project, index, tmp_path, code):
    repack_installed(tmp_path, "setuptools")
    index.publish(next(tmp_path.glob("setuptools-*.whl")))
    project.write("pyproject.toml", PROJECT)
    project.write(code, "")
    project.matrix('project = "."')
    project.tests("def test_it(): import app")
    assert "setuptools takes" not in project.run(code=0).err
    assert project.run("--locked", code=0).cell["cached"]

    build = [find_uv_bin(), "build", "--wheel", "-p", sys.executable, "-o", tmp_path / "out"]
    subprocess.run(build, cwd=project.root, env=project.env, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("out/*.whl"))) as wheel:
        assert [name for name in wheel.namelist() if ".dist-info" not in name] == [code]


def test_locks_that_are_in_the_way_are_used_with_a_warning_and_can_be_renamed(project):
    project.matrix()
    project.cli("lock", code=0)
    project.write("pyproject.toml", PROJECT)
    assert "rename the folder to compatmatrix.locks" in project.cli("lock", "--check", code=0).text
    assert not (project.root / "compatmatrix.locks").exists()
    (project.root / "locks").rename(project.root / "compatmatrix.locks")
    assert "rename" not in project.cli("lock", "--check", code=0).text


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "locks"),
        ({"pyproject.toml": "[tool.ruff]"}, "locks"),
        ({"pyproject.toml": PROJECT + HATCH}, "locks"),
        ({"pyproject.toml": PROJECT, "src/app.py": ""}, "locks"),
        ({"pyproject.toml": PROJECT + '[tool.setuptools]\npackages = ["app"]'}, "locks"),
        ({"setup.py": "setup(packages=['app'])"}, "locks"),
        ({"setup.py": "setup()", "setup.cfg": "[options]\npy_modules = app"}, "locks"),
        ({"setup.py": "setup()  # It finds the packages by itself."}, "compatmatrix.locks"),
        ({"pyproject.toml": PROJECT, "locks/dev.txt": ""}, "compatmatrix.locks"),
        ({"locks/__init__.py": ""}, "compatmatrix.locks"),
    ],
)
def test_the_name_of_a_new_folder(tmp_path, files, expected):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert lock_folder(tmp_path).name == expected

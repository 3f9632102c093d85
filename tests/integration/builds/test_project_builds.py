"""Builds: versions from git, editable installs, and whose fault a failure is."""

import shutil
import subprocess

import pytest
from support.backend import publish_sdist, write_source_tree
from support.uv_projects import publish_setuptools, write_project
from uv import find_uv_bin

HATCH_VCS = """
    [build-system]
    requires = ["hatchling", "hatch-vcs"]
    build-backend = "hatchling.build"
    [project]
    name = "app"
    dynamic = ["version"]
    [tool.hatch.version]
    source = "vcs"
    fallback-version = "0.0.0"
    raw-options.search_parent_directories = true
"""
BUILD_BUG = """
    [bugs.unbuildable]
    title = "It does not build"
    unreported = true
    stage = "resolve"
    error = "build"
"""


def git(folder, *words):
    settings = ["user.name=t", "user.email=t@example.com", "protocol.file.allow=always"]
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", "-C", folder, *options, *words], check=True, capture_output=True)


@pytest.mark.parametrize("kind", ["checkout", "worktree", "submodule", "folder of a worktree"])
def test_a_version_from_git_is_the_one_that_uv_builds(online_project, tmp_path, need, kind):
    need(shutil.which("git"), "git")
    project, repository = online_project, online_project.root
    inner = "sub" if kind == "folder of a worktree" else "."
    project.write(f"{inner}/pyproject.toml", HATCH_VCS)
    project.write(f"{inner}/app/__init__.py", "")
    project.write(f"{inner}/build/tracked.txt", "A copy leaves this out.")
    project.write(f"{inner}/tests/test_it.py", "def test_it(): import app")
    project.write(f"{inner}/compatmatrix.toml", '[matrix.m]\nproject = "."')
    for words in (["init"], ["add", "."], ["commit", "-m", "one"], ["tag", "v1.2"]):
        git(repository, *words)
    if kind == "submodule":
        git(tmp_path, "init", "outer")
        git(tmp_path / "outer", "submodule", "add", repository, "app")
        project.root = tmp_path / "outer/app"
    elif kind != "checkout":
        git(repository, "worktree", "add", tmp_path / "tree")
        project.root = tmp_path / "tree" / inner

    assert project.run(code=0).cell["packages"]["app"] == "1.2"
    git(project.root, "commit", "--allow-empty", "-m", "two")
    build = [find_uv_bin(), "build", "--wheel", "-o", tmp_path / "out"]
    subprocess.run(build, cwd=project.root, check=True, capture_output=True)
    version = next(tmp_path.glob("out/*.whl")).name.split("-")[1]
    assert project.run(code=0).cell["packages"]["app"] == version != "1.2"


@pytest.mark.parametrize("how", ["-e .", "-r needs.txt", "source"])
def test_an_editable_package_is_the_users_own_files(project, index, how):
    publish_setuptools(index)
    folder = "." if how == "-e ." else "../lib"
    write_project(project, folder, "lib")
    project.write("needs.txt", "--editable ../lib")
    if how == "source":
        project.write(
            "pyproject.toml", 'tool.uv.sources.lib = { path = "../lib", editable = true }'
        )
    project.matrix(f'deps = ["{"lib" if how == "source" else how}"]')
    project.tests("import lib\ndef test_it(): lib.work()")
    module = project.write(f"{folder}/src/lib/__init__.py", "def work(): pass").resolve()
    assert project.run(code=0).cell["warnings"] == []
    module.write_text("def work(): raise ValueError(__file__)")
    result = project.run(code=1)
    assert str(module) in result.tests["test_it"]["message"]


def test_a_package_that_cannot_be_editable_is_tested_with_a_warning(project, tmp_path):
    write_source_tree(project.root, tmp_path / "builds")
    project.matrix('deps = ["-e ."]')
    project.tests("def test_it(): import mine")
    for _ in range(2):
        (warning,) = project.run("--no-cache", code=0).cell["warnings"]
        assert warning.startswith("mine could not be installed as editable")


def needing(requirement):
    return {"pyproject.toml": f'[build-system]\nrequires = ["{requirement}"]\n'}


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"backend.py": "raise OSError('no compiler')"}, "known-bug"),
        (needing("tool>5"), "known-bug"),
        (needing("unreachable"), "error"),
    ],
)
def test_a_build_that_fails_while_resolving_is_the_packages_fault_unless_the_index_is_down(
    project, index, tmp_path, files, status
):
    index.add("tool", "1.0")
    publish_sdist(index, tmp_path / "builds", "old", "1.0", files)
    index.fault = lambda handler: "unreachable" in handler.path and handler.reply(503)
    project.matrix('conflicts = "allow"\naxes.old = ["==1.0"]')
    project.write("known-bugs.toml", BUILD_BUG)
    project.tests()
    cell = project.run().cell
    assert (cell["status"], cell["stage"]) == (status, "resolve")
    assert list(project.root.rglob("*.conflict")) == []


def test_a_repository_that_cannot_be_reached_is_no_fault_of_the_package(project, tmp_path):
    project.matrix(f'deps = ["lib @ git+{(tmp_path / "gone").as_uri()}"]')
    project.write("known-bugs.toml", BUILD_BUG)
    project.tests()
    assert project.run(code=3).cell["status"] == "error"

"""A package with a source is the user's own, and never its public namesake."""

import shutil
import subprocess

import pytest
from support.backend import write_source_tree
from support.uv_projects import publish_setuptools, write_project

PATH_SOURCE = '[tool.uv.sources]\nsix = { path = "libs/six" }'


@pytest.fixture
def project(project, index):
    """The public index has a namesake, and the tests pass only with the user's own."""
    publish_setuptools(index)
    index.add("six", "9.0", "own = False")
    project.tests("def test_it():\n    import six\n    assert six.own")
    return project


def explicit_index(second_index):
    second_index.add("six", "1.0", "own = True")
    second_index.add("six", "1.1", "own = True")
    return f"""
        [[tool.uv.index]]
        name = "ours"
        url = "{second_index.url}"
        explicit = true
    """


def lock_text(project):
    (path,) = project.root.rglob("locks/*/*/m.txt")
    return path.read_text()


@pytest.mark.slow
def test_a_path_source_is_built_tested_and_watched(project, index):
    write_project(project, ".", "app", ["six"], PATH_SOURCE)
    write_project(project, "libs/six", "six")
    project.matrix('project = "."')
    assert project.run(code=0).cell["packages"]["six"] == "1.0"
    assert "# local: libs/six\n" in lock_text(project)
    assert not [path for path in index.requests if "six" in path]
    assert "./libs/six" in project.cli("export", "requirements", code=0).out
    project.write("libs/six/src/six/__init__.py", "own = None")
    project.run("--locked", code=1)


def test_a_workspace_member_gets_its_siblings_and_theirs(uv_project, index):
    project = uv_project
    index.add("deep", "9.0")
    project.write(
        "../pyproject.toml",
        """
        [tool.uv.workspace]
        members = ["project", "libs/*"]
        [tool.uv.sources]
        six = { workspace = true }
        deep = { workspace = true }
        """,
    )
    write_project(project, ".", "app", ["six[more]>=5"])
    write_project(project, "../libs/six", "six", more='optional-dependencies.more = ["deep"]')
    write_project(project, "../libs/deep", "deep")
    write_project(project, "../libs/idle", "idle", ["nowhere"])
    project.matrix('project = "."')
    packages = project.run(code=0).cell["packages"]
    assert (packages["six"], packages["deep"], packages.get("idle")) == ("1.0", "1.0", None)


def test_a_sibling_that_only_a_public_package_requires_is_the_users_own(project, index):
    index.add("plugin", "1.0", requires=["six"])
    write_project(project, ".", "app", ["plugin"], '[tool.uv.workspace]\nmembers = ["libs/*"]')
    write_project(project, "libs/six", "six")
    project.matrix('project = "."')
    project.run(code=0)
    assert not [path for path in index.requests if "six" in path]
    assert project.run("--locked", code=0).cell["cached"]


@pytest.mark.parametrize("hashes", ["true", "false"])
def test_an_explicit_index_serves_its_package_and_no_other(uv_project, index, second_index, hashes):
    project = uv_project
    index.add("six", "1.1", "own = False")
    index.add("other", "1.0")
    second_index.add("other", "2.0")
    tables = '[tool.uv.sources]\nsix = { index = "ours" }' + explicit_index(second_index)
    write_project(project, ".", "app", ["six", "other"], tables)
    project.matrix(f'project = "."\nhashes = {hashes}')
    packages = project.run(code=0).cell["packages"]
    assert (packages["six"], packages["other"]) == ("1.1", "1.0")
    assert "127.0.0.1" not in lock_text(project)


def test_an_axis_takes_its_releases_from_the_index_of_its_source(project, second_index):
    tables = '[tool.uv.sources]\nsix = { index = "ours" }' + explicit_index(second_index)
    write_project(project, ".", "app", ["six"], tables)
    project.matrix('project = "."\naxes.six = { range = ">=1" }\ncells = [{ six = "latest" }]')
    assert list(project.run(code=0).statuses) == ["m-six1.0", "m-six1.1", "m-six_latest"]


def test_force_never_takes_a_package_off_its_index(project, second_index):
    tables = '[tool.uv.sources]\nsix = { index = "ours" }' + explicit_index(second_index)
    write_project(project, ".", "app", ["six"], tables)
    project.matrix('project = "."\ncells = [{ label = "a", force = "six>=1" }]')
    assert "six has an index in [tool.uv.sources]" in project.run(code=3).cell["message"]


def test_an_axis_asks_for_releases_in_place_of_a_path_source(project):
    write_project(project, ".", "app", ["six"], PATH_SOURCE)
    project.matrix('project = "."\naxes.six = ["9.0"]')
    assert project.run(code=1).cell["packages"]["six"] == "9.0"


def test_a_version_that_the_matrix_asks_for_is_held_against_the_source(project):
    write_project(project, ".", "app", ["six>=5"], PATH_SOURCE)
    write_project(project, "libs/six", "six")
    project.matrix('project = "."\ndeps = ["six==9.0"]')
    assert project.run(code=1).cell["status"] == "conflict"


@pytest.mark.parametrize(
    "lines", ['groups = ["test"]', 'project = "."\ngroups = ["test"]', 'deps = ["six"]']
)
def test_groups_and_deps_have_the_projects_sources(project, lines):
    write_project(project, ".", "app", more=f'[dependency-groups]\ntest = ["six"]\n{PATH_SOURCE}')
    write_project(project, "libs/six", "six")
    project.matrix(lines)
    assert project.run(code=0).cell["packages"]["six"] == "1.0"


def test_a_group_that_names_the_project_gets_the_checkout(project):
    write_project(project, ".", "six", more='[dependency-groups]\ntest = ["six"]')
    project.matrix('groups = ["test"]')
    assert project.run(code=0).cell["packages"]["six"] == "1.0"
    project.matrix('deps = ["six"]')
    assert project.run(code=1).cell["packages"]["six"] == "9.0"


@pytest.mark.parametrize(
    ("condition", "version"),
    [
        ("marker = \"python_version >= '3'\"", "1.0"),
        ("marker = \"python_version < '3'\"", "9.0"),
        ('extra = "on"', "1.0"),
        ('extra = "off"', "9.0"),
        ('group = "test"', "1.0"),
        ('group = "docs"', "9.0"),
    ],
)
@pytest.mark.slow
def test_a_source_holds_only_under_its_condition(project, condition, version):
    tables = f"""
        optional-dependencies = {{ all = ["app[on]"], on = ["six"], off = ["six"] }}
        [dependency-groups]
        test = ["six"]
        docs = ["six"]
        [tool.uv.sources]
        six = [{{ path = "libs/six", {condition} }}]
    """
    write_project(project, ".", "app", more=tables)
    write_project(project, "libs/six", "six")
    project.matrix('project = ".[all]"\ngroups = ["test"]')
    project.cli("lock", code=0)
    assert ("six==9.0" in lock_text(project)) == (version == "9.0")
    assert ("libs/six" in lock_text(project)) == (version == "1.0")


def test_a_git_source_is_locked_to_its_commit(project, tmp_path, need):
    need(shutil.which("git"), "git")
    write_source_tree(tmp_path / "repo/sub", tmp_path / "builds", "six", code="own = True")
    git = ["git", "-C", tmp_path / "repo", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "one"], ["tag", "v1"]):
        subprocess.run([*git, *words], check=True)
    source = f'git = "{(tmp_path / "repo").as_uri()}", tag = "v1", subdirectory = "sub"'
    write_project(project, ".", "app", ["six>=5"], f"[tool.uv.sources]\nsix = {{ {source} }}")
    project.matrix('project = "."')
    project.run(code=0)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    assert commit in lock_text(project)


def test_a_url_source(project, second_index):
    wheel = second_index.add("six", "1.0", "own = True")
    address = second_index.url.replace("simple", f"files/{wheel.name}")
    write_project(project, ".", "app", ["six"], f'[tool.uv.sources]\nsix.url = "{address}"')
    project.matrix('project = "."')
    assert project.run(code=0).cell["packages"]["six"] == "1.0"


def test_what_a_build_requires_has_its_source_too(project, tmp_path):
    write_source_tree(project.root, tmp_path / "builds")
    write_project(project, "libs/six", "six")
    project.write(
        "pyproject.toml",
        """
        project = { name = "mine", version = "1.0" }
        build-system = { requires = ["six"], build-backend = "backend", backend-path = ["."] }
        tool.uv.sources.six.path = "libs/six"
        """,
    )
    with (project.root / "backend.py").open("a") as backend:
        backend.write("import six; pathlib.Path('mine/built.py').write_text(f'own = {six.own}')")
    project.tests("from mine import built\ndef test_it(): assert built.own")
    project.matrix('project = "."')
    project.run(code=0)


def test_a_lock_with_the_namesake_is_out_of_date_and_an_unused_source_keeps_it(project):
    write_project(project, "libs/six", "six")
    write_project(project, ".", "app", ["six"])
    project.matrix('project = "."')
    project.cli("lock", code=0)
    unused = '[dependency-groups]\ndocs = ["theme"]\n[tool.uv.sources]\ntheme.path = "gone"'
    write_project(project, ".", "app", ["six"], unused)
    project.cli("lock", "--check", code=0)
    write_project(project, ".", "app", ["six"], PATH_SOURCE)
    project.cli("lock", "--check", code=2)
    project.cli("lock", "--check", code=0, env={"UV_NO_SOURCES": "1"})


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('{ path = "gone" }', "'gone' does not exist"),
        ("{ workspace = true }", "no member of that name"),
        ('{ path = "libs/other" }', "'libs/other' holds other"),
        ('{ pth = "libs/six" }', "it needs one of path"),
        ('"libs/six"', "Expected `object`"),
    ],
)
def test_a_mistake_in_a_source_is_named(project, source, expected):
    write_project(project, ".", "app", ["six"], f"[tool.uv.sources]\nsix = {source}")
    write_project(project, "libs/other", "other")
    project.matrix('project = "."')
    message = project.cli("lock", code=2).err
    assert "tool.uv.sources.six: " in message
    assert expected in message

"""uv reads its own settings, and they hold alike for listing, locking and installing."""

import datetime
import shutil

import pytest
from support.backend import publish_sdist, write_source_tree
from support.index import write_wheel
from support.uv_projects import publish_setuptools, write_project

RANGE = 'axes.lib = { range = ">=1", pick = "all" }\n'


@pytest.fixture
def project(project, index):
    """The default index has `lib` 1.0 and 9.0."""
    index.add("lib", "1.0", "place = 'public'")
    index.add("lib", "9.0", "place = 'public'", uploaded="2022-01-01")
    project.tests("def test_it(): import lib")
    return project


def versions(project, name="lib", code=0, **options):
    return [cell["packages"].get(name) for cell in project.run(code=code, **options).json["cells"]]


@pytest.mark.parametrize("place", ["uv.toml", "../user/uv/uv.toml", "../system/uv/uv.toml"])
def test_an_index_in_each_of_uvs_files(uv_project, second_index, place):
    second_index.add("lib", "2.0")
    uv_project.write(place, f'[[index]]\nurl = "{second_index.url}"')
    uv_project.matrix(RANGE)
    assert versions(uv_project) == ["2.0"]


def test_a_member_has_the_indexes_of_its_workspace(uv_project, index, second_index):
    publish_setuptools(index)
    second_index.add("lib", "2.0")
    uv_project.write(
        "../pyproject.toml",
        f"""
        tool.uv.workspace.members = ["project"]
        tool.uv.index = [{{ url = "{second_index.url}" }}]
        """,
    )
    write_project(uv_project, ".", "app", more="[tool.uv]\npackage = true")
    uv_project.matrix(f'project = "."\n{RANGE}')
    assert versions(uv_project) == ["2.0"]


def test_the_settings_are_those_of_a_project_in_another_folder(uv_project, index):
    publish_setuptools(index)
    write_project(uv_project, "../app", "app", ["lib"], '[tool.uv]\nexclude-newer = "2021-01-01"')
    uv_project.matrix('project = "../app"')
    assert versions(uv_project) == ["1.0"]


@pytest.mark.parametrize("unsuited", ["", 'required-version = "<0.1"'])
def test_a_flat_index_that_is_listed_first_wins(uv_project, unsuited):
    (uv_project.root / "my wheels").mkdir()
    write_wheel(uv_project.root / "my wheels", "lib", "2.0", {"lib.py": ""})
    uv_project.write("uv.toml", f'{unsuited}\n[[index]]\nurl = "./my wheels"\nformat = "flat"')
    uv_project.matrix(RANGE + 'cells = [{ lib = "latest" }]')
    assert versions(uv_project) == ["2.0", "2.0"]


@pytest.mark.parametrize("where", ["uv.toml", "matrix"])
def test_an_index_folder_with_a_space(uv_project, tmp_path, where):
    wheel = write_wheel(tmp_path, "lib", "20.0", {"lib.py": ""})
    uv_project.write("my index/lib/index.html", f'<a href="{wheel.as_uri()}">{wheel.name}</a>')
    axis = 'axes.lib = { range = ">=10" }\n'
    if where == "matrix":
        uv_project.matrix(axis + 'extra-index-urls = "my index"')
    else:
        uv_project.matrix(axis)
        uv_project.write("uv.toml", '[[index]]\nurl = "./my index"')
    assert versions(uv_project) == ["20.0"]


def test_the_matrixs_index_comes_before_uvs(uv_project, index, second_index):
    second_index.add("lib", "2.0")
    uv_project.write("uv.toml", f'[[index]]\nurl = "{second_index.url}"')
    uv_project.matrix(f'index-url = "{index.url}"\n{RANGE}')
    assert versions(uv_project) == ["1.0", "9.0"]


def test_find_links_of_the_matrix_and_of_uv_add_up(uv_project):
    for folder, version in (("a", "2.0"), ("b", "3.0"), ("c", "4.0")):
        (uv_project.root / folder).mkdir()
        write_wheel(uv_project.root / folder, "lib", version, {"lib.py": ""})
    uv_project.write("uv.toml", 'find-links = ["a"]')
    uv_project.matrix('find-links = "b"\naxes.lib = { range = ">1,<9" }')
    assert versions(uv_project, env={"UV_FIND_LINKS": "c"}) == ["2.0", "3.0", "4.0"]


@pytest.mark.slow
def test_a_relative_cache_folder_is_where_uv_would_put_it(project, index, tmp_path):
    project.matrix('deps = ["lib"]')
    env = {"UV_CACHE_DIR": "my cache", "TMPDIR": str(project.write("../t m p/x", "").parent)}
    project.run(code=0, env=env)
    assert list(project.root.glob("my cache/archive-*/*/lib"))
    index.requests.clear()
    project.cli("cache", "clean", "--envs", code=0)
    project.run("--no-cache", code=0, env=env)
    assert index.requests == []


@pytest.mark.parametrize(
    "setting",
    [
        'exclude-newer = "2021-01-01"',
        'exclude-newer = "{days} days"',
        'exclude-newer-package.lib = "2021-01-01"',
        'pip.exclude-newer = "2021-01-01T00:00:00Z"',
    ],
)
def test_the_projects_cut_off_holds_for_locks_and_ranges(uv_project, setting):
    days = (datetime.date.today() - datetime.date(2021, 1, 1)).days
    uv_project.matrix(RANGE + 'cells = [{ lib = "latest" }, { label = "dep", deps = "lib" }]')
    uv_project.cli("lock", code=0)
    uv_project.write("pyproject.toml", f"[tool.uv]\n{setting.format(days=days)}")
    uv_project.cli("lock", "--check", code=2)
    assert versions(uv_project) == ["1.0", "1.0", "1.0"]


def test_as_of_takes_the_place_of_the_projects_cut_off(uv_project):
    uv_project.write("uv.toml", 'exclude-newer = "2021-01-01"')
    uv_project.matrix('axes.lib = ["9.0"]')
    assert "on 2022-01-01, after uv's exclude-newer" in uv_project.run(code=1).cell["message"]
    uv_project.matrix(f"as-of = 2023-01-01\n{RANGE}")
    assert versions(uv_project) == ["1.0", "9.0"]


def test_a_users_own_settings_neither_outdate_nor_change_a_lock(uv_project):
    uv_project.matrix('deps = ["lib"]')
    uv_project.cli("lock", code=0)
    uv_project.write(
        "../user/uv/uv.toml", 'exclude-newer = "2021-01-01"\noverride-dependencies = ["lib<10"]'
    )
    assert uv_project.run("--locked", code=0).cell["packages"]["lib"] == "9.0"


def test_the_projects_override_holds_and_is_labelled(uv_project, index):
    index.add("app", "1.0", requires=["lib<1"])
    uv_project.write("uv.toml", 'override-dependencies = ["lib>=1"]')
    uv_project.matrix('deps = ["app"]\naxes.lib = ["1", "latest"]')
    cells = uv_project.run(code=0).json["cells"]
    assert [cell["forced"] for cell in cells] == [["lib==1.0"], ["lib==9.0"]]


@pytest.mark.parametrize("value", ["9.0.0", "9"])
@pytest.mark.parametrize(
    ("setting", "status"),
    [
        ('override-dependencies = ["lib==1.0"]', "conflict"),
        ('constraint-dependencies = ["lib<2"]', "conflict"),
        ('exclude-dependencies = ["lib"]', "error"),
    ],
)
def test_no_setting_puts_another_version_under_a_label(uv_project, setting, status, value):
    uv_project.write("uv.toml", setting)
    uv_project.matrix(f'axes.lib = ["{value}"]')
    cell = uv_project.run().cell
    assert cell["status"] == status
    assert setting.split()[0] in cell["message"]


def test_lowest_resolution_does_not_change_what_latest_means(uv_project, index):
    index.add("other", "1.0")
    index.add("other", "2.0")
    uv_project.write("uv.toml", 'resolution = "lowest-direct"')
    uv_project.matrix('deps = ["other"]\naxes.lib = ["latest"]')
    packages = uv_project.run(code=0).cell["packages"]
    assert (packages["lib"], packages["other"]) == ("9.0", "1.0")


def test_settings_for_the_projects_own_compiled_files_stay_out_of_cells(uv_project):
    uv_project.write(
        "pyproject.toml",
        """
        [tool.uv]
        required-version = "==0.1.0"
        exclude-newer = "2021-01-01"
        [tool.uv.pip]
        universal = true
        generate-hashes = true
        emit-index-url = true
        emit-index-annotation = true
        no-strip-extras = true
        all-extras = true
        no-deps = true
        output-file = "theirs.txt"
        python-platform = "windows"
        target = "vendor"
        """,
    )
    uv_project.matrix('deps = ["lib"]')
    assert versions(uv_project) == ["1.0"]
    assert not [*uv_project.root.glob("vendor"), *uv_project.root.glob("theirs.txt")]
    assert "--hash" not in uv_project.cli("export", "requirements", code=0).out
    assert 'name = "lib"' in uv_project.cli("export", "pylock", code=0).out


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("../user/uv/uv.toml", 'pip.target = "vendor"', "sets target"),
        ("pyproject.toml", "[[tool.uv.index]]\nname = 'no-url'", "url"),
    ],
)
def test_settings_that_cannot_hold_are_refused(uv_project, file, text, expected):
    uv_project.write(file, text)
    uv_project.matrix()
    assert expected in uv_project.cli("lock", code=2).err


def test_pre_in_a_requirements_file(project, index):
    index.add("lib", "10.0rc1")
    project.matrix('deps = ["-r needs.txt"]')
    for text, version in (("lib", "9.0"), ("--pre\nlib", "10.0rc1")):
        project.write("needs.txt", text)
        shutil.rmtree(project.root / "locks", ignore_errors=True)
        assert versions(project) == [version]


@pytest.mark.parametrize(
    ("option", "version", "is_built"),
    [
        ("--only-binary :all:", "9.0", False),
        ("--only-binary=other,lib", "9.0", False),
        ("--no-binary lib", "10.0", True),
    ],
)
def test_binary_options_in_a_requirements_file(project, index, tmp_path, option, version, is_built):
    publish_sdist(index, tmp_path / "builds", "lib", "10.0")
    index.add("lib", "10.0" if is_built else "8.0")
    write_source_tree(project.root, tmp_path / "own builds")
    project.write("needs.txt", f"{option}\nlib")
    project.matrix('project = "."\ndeps = ["-r needs.txt"]')
    assert versions(project) == [version]
    assert (tmp_path / "builds").exists() == is_built


def test_lowest_direct_holds_for_the_projects_own_requirements(uv_project, index):
    publish_setuptools(index)
    for version in ("1.0", "2.0", "3.0"):
        index.add("direct", version, requires=["indirect"])
        index.add("indirect", version)
    settings = '[tool.uv]\nresolution = "lowest-direct"'
    write_project(
        uv_project, ".", "app", ["lib>=1", "direct>=2", "absent; os_name == 'none'"], settings
    )
    uv_project.matrix('project = "."')
    packages = uv_project.run(code=0).cell["packages"]
    assert (packages["direct"], packages["indirect"]) == ("2.0", "3.0")

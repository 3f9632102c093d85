"""`bounds`, with real uv and pytest."""

import json
import re
import sys

import pytest
from support.backend import write_source_tree

from compatmatrix.api import Project

HOST = f"{sys.version_info.major}.{sys.version_info.minor}"


def declare(project, dependencies, extras=None, static=True):
    """Write a project with these requirements, and return its pyproject.toml."""
    requires = list(dependencies)
    table = (
        f'[project]\nname = "mine"\nversion = "1.0"\ndependencies = {json.dumps(dependencies)}\n'
    )
    for extra, lines in (extras or {}).items():
        requires += [f"{line}; extra == '{extra}'" for line in lines]
        table += f"optional-dependencies.{extra} = {json.dumps(lines)}\n"
    write_source_tree(project.root, project.root.parent / "builds", requires=requires)
    pyproject = project.root / "pyproject.toml"
    if static:
        pyproject.write_text(pyproject.read_text() + table)
    return pyproject


def releases(index, name, count, **options):
    for number in range(1, count + 1):
        index.add(name, f"{number}.0", f"n = {number}", **options)


def findings(document):
    keys = ("status", "declared", "lowest_passing")
    return {bound["requirement"]: tuple(map(bound.get, keys)) for bound in document["bounds"]}


def test_false_and_missing_bounds_are_corrected(project, index):
    releases(index, "lib", 3)
    index.add("bare", "1.0", yanked=True)
    index.add("bare", "2.0")
    index.add("fast", "1.0", tag="cp27-cp27m-win32")
    index.add("fast", "2.0")
    dependencies = ["lib >= 1.0, <9", "bare", "lib>=0.1; python_version < '3'"]
    pyproject = declare(project, dependencies, {"speed": ["fast>=1"], "off": ["bare>=1.5"]})
    before = pyproject.read_text()
    project.matrix('project = ".[speed]"\naxes.lib = ["1.0", "2.0"]')
    project.tests("import lib\ndef test_it(): assert lib.n >= 2, 'too old'")

    result = project.cli("bounds", "--write", "--json", code=1)
    assert findings(result.json) == {
        "lib >= 1.0, <9": ("false", "1.0", "2.0"),
        "bare": ("missing", None, "2.0"),
        "lib>=0.1; python_version < '3'": ("skipped", "0.1", None),
        "fast>=1": ("unproven", "1", "2.0"),
        "bare>=1.5": ("skipped", "1.5", None),
    }
    assert result.json["cells"][0]["together"] == {"lib": "2.0", "bare": "2.0", "fast": "2.0"}
    for text in ("too old", "1.0: yanked", f"no wheel for Python {HOST}", "2 bounds written"):
        assert text in result.err
    expected = before.replace("lib >= 1.0", "lib >= 2.0").replace('"bare",', '"bare>=2.0",')
    assert pyproject.read_text() == expected
    assert not (project.root / "locks").exists()


def test_a_suite_that_is_red_at_the_newest_releases_gets_no_bound(project, index, monkeypatch):
    releases(index, "lib", 2)
    pyproject = declare(project, ["lib"])
    before = pyproject.read_text()
    project.matrix('project = "."\nresolution = "lowest-direct"')
    project.tests("import lib\ndef test_it(): assert lib.n == 1, 'too new'")
    monkeypatch.setattr("os.environ", project.env)
    result = Project.load(project.root).bounds(write=True)
    assert (result.status, result.exit_code, result.bounds) == ("inconclusive", 3, ())
    assert re.search("fails with the newest releases.*too new", result.message)
    assert pyproject.read_text() == before


def test_a_matrix_without_a_project_is_refused(project):
    project.matrix()
    assert 'add `project = "."`' in project.cli("bounds", code=2).err


@pytest.mark.slow
def test_floors_that_pass_alone_and_fail_together(project, index):
    releases(index, "one", 2)
    releases(index, "two", 3)
    declare(project, ["one>=1", "two>=1"], static=False)
    project.matrix('project = "."')
    project.tests("""
        import one, two, pytest
        def test_it(): assert one.n + two.n > 2
        @pytest.mark.skipif(one.n < 2, reason="new")
        def test_new(): pass
    """)
    result = project.cli("bounds", "--write", "--json", code=1)
    assert findings(result.json) == {
        "one>=1": ("holds", "1", "1.0"),
        "two>=1": ("false", "1", "2.0"),
    }
    assert "only together with one 1.0" in result.err
    assert "edit it by hand" in result.err and not result.json["bounds"][1]["written"]
    assert result.json["cells"][0]["skipped"] == ["tests/test_it.py::test_new"]


@pytest.mark.slow
def test_floors_that_differ_by_python(project, index, need_python):
    other = "3.12" if HOST != "3.12" else "3.13"
    need_python(other)
    releases(index, "lib", 3)
    releases(index, "split", 3)
    split = [f"split>=1; python_version == '{HOST}'", f"split>=2; python_version == '{other}'"]
    declare(project, ["lib>=1", *split])
    project.matrix(f'project = "."\naxes.python = ["{HOST}", "{other}"]')
    project.tests(f"""
        import lib, split
        from compatmatrix.testing import cell
        def test_it():
            if cell.matches("python=={other}"):
                assert lib.n >= 2 and split.n >= 3
    """)
    result = project.cli("bounds", "--json", code=1)
    assert findings(result.json) == {
        "lib>=1": ("false", "1", "2.0"),
        split[0]: ("holds", "1", "1.0"),
        split[1]: ("false", "2", "3.0"),
    }
    project.cli("bounds", "--where", f"python=={HOST}", code=0)


@pytest.mark.slow
def test_a_failure_by_chance_raises_no_bound(project, index, tmp_path):
    releases(index, "lib", 2)
    declare(project, ["lib>=1"])
    project.matrix('project = "."')
    project.tests(f"""
        import lib, os
        def test_it():
            if lib.n == 1 and not os.path.exists({str(tmp_path / "seen")!r}):
                os.mkdir({str(tmp_path / "seen")!r})
                assert False
    """)
    assert "the tests are flaky" in project.cli("bounds", "--write", code=3).out


@pytest.mark.slow
@pytest.mark.parametrize("has_page", [True, False])
def test_a_download_that_fails_gives_no_verdict(project, index, has_page):
    releases(index, "lib", 2)
    declare(project, ["lib>=1"])
    project.matrix('project = "."')
    project.tests()
    broken = "/files/lib-1.0" if has_page else "/simple/lib"
    index.fault = lambda handler: handler.path.startswith(broken) and handler.reply(503)
    assert project.cli("bounds", "--json", code=3).json["bounds"] == []


@pytest.mark.slow
def test_a_suite_that_is_a_command(project, index):
    releases(index, "lib", 3)
    declare(project, ["lib>=1"])
    command = '["python", "-c", "import lib; assert lib.n > 1"]'
    project.write("compatmatrix.toml", f'[matrix.m]\nproject = "."\ncommands = [{command}]')
    result = project.cli("bounds", "--json", code=1)
    assert findings(result.json) == {"lib>=1": ("false", "1", "2.0")}


@pytest.mark.slow
def test_pins_of_the_tests_hide_no_false_bound(project, index):
    """One floor crashes the suite, and that of an extra keeps it from loading."""
    releases(index, "lib", 2)
    releases(index, "fast", 2)
    pyproject = declare(project, ["lib>=1"], {"speed": ["fast >=1,<9"]})
    groups = '[dependency-groups]\ntest = ["lib>=1", "lib==2.0"]\n'
    pyproject.write_text(pyproject.read_text() + groups)
    project.write("constraints.txt", "fast==2.0\n")
    project.matrix('project = ".[speed]"\ndeps = ["-c constraints.txt"]\ngroups = ["test"]')
    project.tests("""
        import os, fast, lib
        assert fast.n > 1
        def test_it(): lib.n > 1 or os.abort()
    """)
    project.cli("bounds", "--write", code=1)
    written = 'dependencies = ["lib>=2.0"]\noptional-dependencies.speed = ["fast >=2.0,<9"]\n'
    assert pyproject.read_text().endswith(written + groups)

"""`coverage`: one total for the cells of a run, wherever and whenever each of them ran."""

import shutil
from xml.etree import ElementTree

import coverage
import pytest
from support.project import Project
from support.src_layout import write_src_layout

from compatmatrix import api

CODE = """
    import lib

    def which():
        if lib.__version__ == "1":
            return "old"
        return "new"
"""
MATRIX = """
    project = "."
    deps = ["pytest-cov"]
    axes.lib = ["1", "2"]
"""
SOURCE = "src/mine/__init__.py"


@pytest.fixture
def branching(project, index):
    """A package with one branch for each of two versions of a dependency."""
    index.add("lib", "1")
    index.add("lib", "2")
    write_src_layout(project, CODE)
    project.matrix(MATRIX + 'pytest-args = ["--cov=mine", "--cov-branch"]')
    project.tests("import mine\ndef test_it(): assert mine.which()\n")
    return project


def copy_of(project, folder):
    shutil.copytree(project.root, folder, ignore=shutil.ignore_patterns(".compatmatrix"))
    return Project(folder, project.env)


def total(project, *arguments, code=0, **options):
    return project.cli("coverage", "--json", *arguments, code=code, **options).json


def percents(document):
    return {file["path"]: round(file["percent"]) for file in document["files"]}


def test_shards_from_other_folders_combine_to_the_whole(branching, tmp_path):
    branching.cli("lock", code=0)
    for number in (1, 2):
        elsewhere = copy_of(branching, tmp_path / f"job [{number}] é")
        elsewhere.run("--shard", f"{number}/2", "--bundle", tmp_path / f"{number}.zip", code=0)
        shutil.rmtree(elsewhere.root)
    source = branching.root / SOURCE
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))

    alone = total(branching, "--run", tmp_path / "1.zip", "--fail-under", "1", code=3)
    assert (alone["status"], percents(alone)) == ("error", {SOURCE: 71})
    assert [gap["expected"] for gap in alone["missing"]] == [True]

    branching.cli("merge", tmp_path / "1.zip", code=3)
    text = branching.cli("coverage", code=3).out
    assert f"no data (error: shard 2/2 is missing)\n  {alone['missing'][0]['cell']}\n" in text

    branching.cli("merge", tmp_path / "1.zip", tmp_path / "2.zip", code=0)
    whole = total(branching, "--fail-under", "100", "--xml", "out/c.xml")
    assert (whole["percent"], percents(whole)) == (100, {SOURCE: 100})
    assert (whole["cells"], whole["missing"]) == (["m-lib1", "m-lib2"], [])
    assert whole["outside"] == ["mine/_built.py"]
    classes = ElementTree.parse(branching.root / "out/c.xml").findall(".//class")
    assert [(one.get("filename"), one.get("branch-rate")) for one in classes] == [(SOURCE, "1")]
    data = coverage.CoverageData(branching.root / ".coverage")
    data.read()
    assert data.measured_files() == {str(source)}


def test_cached_cells_count_and_edits_are_noticed(branching, monkeypatch):
    branching.write(".coveragerc", "[report]\nshow_missing = true\n")
    branching.run("lib1", code=0)
    low = branching.cli("coverage", "--fail-under", "72", "--xml", "c.xml", code=1).out
    assert "71%   6\n" in low
    assert "failed: the total of 1 cell is under 72%" in low

    assert [cell["cached"] for cell in branching.run(code=0).json["cells"]] == [True, False]
    assert total(branching)["percent"] == 100
    assert [cell["cached"] for cell in branching.run(code=0).json["cells"]] == [True, True]
    monkeypatch.setattr("os.environ", branching.env)
    again = api.Project.load(branching.root).coverage(fail_under=100)
    assert (again.percent, again.exit_code) == (100, 0)

    before = (branching.root / ".coverage").read_bytes()
    source = branching.root / SOURCE
    source.write_text("\n" + source.read_text())
    assert f"tested:\n  {SOURCE}\n" in branching.cli("coverage", code=3).err
    assert (branching.root / ".coverage").read_bytes() == before


def test_the_projects_settings_and_plugins_apply(project):
    project.matrix("""
        deps = ["pytest-cov"]
        pytest-args = ["--cov=lib", "--cov-config=ci/coverage.ini", "--cov-fail-under=0"]
        axes.mode = { values = ["a", "off"], env = "MODE" }
        [[matrix.m.rules]]
        when = "mode==off"
        pytest-args = ["--no-cov"]
    """)
    project.write(
        "ci/coverage.ini",
        "[run]\nplugins = strict\nrelative_files = true\ndata_file = out/data\n"
        "[report]\nomit = lib/unused.py\n",
    )
    project.write(
        "strict.py",
        """
        import coverage
        class Strict(coverage.CoveragePlugin):
            def configure(self, config): config.set_option("report:fail_under", 90)
        def coverage_init(registry, options): registry.add_configurer(Strict())
        """,
    )
    project.write("lib/__init__.py", "def a():\n    return 1\ndef b():\n    return 1\n")
    project.write("lib/unused.py", "x = 1\n")
    project.tests("import lib\ndef test_it(): assert lib.a()\n")
    project.run(code=0)
    document = total(project, cwd=project.root / "tests", code=1)
    assert (document["fail_under"], percents(document)) == (90, {"lib/__init__.py": 75})
    reason = "did not measure coverage"
    assert document["missing"] == [{"cell": "m-mode_off", "reason": reason, "expected": False}]
    data = coverage.CoverageData(project.root / "out/data")
    data.read()
    assert data.measured_files() == {"lib/__init__.py", "lib/unused.py"}
    (project.root / "lib/unused.py").unlink()
    assert "lib/unused.py" in project.cli("coverage", code=3).err


def test_the_data_of_commands_counts(project):
    project.write(
        "compatmatrix.toml",
        """
        [matrix.m]
        deps = ["coverage"]
        commands = [["coverage", "run", "-p", "it.py"], ["coverage", "run", "-p", "it.py", "a"]]
        """,
    )
    project.write("it.py", "import sys\nif sys.argv[1:]:\n    x = 1\nelse:\n    x = 2\n")
    project.run(code=0)
    assert percents(total(project)) == {"it.py": 100}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--fail-under=101", "from 0 to 100"),
        ("--fail-under=nan", "from 0 to 100"),
        ("--xml=tests", "is a folder"),
        ("--run=last", "no run is recorded"),
    ],
)
def test_a_mistake_is_named(project, option, message):
    project.matrix()
    project.tests()
    assert message in project.cli("coverage", option, code=2).err


@pytest.mark.slow
def test_runs_that_cannot_give_a_total_say_why(branching):
    rule = '\n[[matrix.m.rules]]\nwhen = "lib==2"\npytest-args = ["--cov-branch"]'
    branching.matrix(MATRIX + rule)
    branching.run("lib1", code=0)
    assert "add pytest-cov" in branching.cli("coverage", code=2).err
    branching.run("lib1", "--", "--cov=lib", code=0)
    assert "this checkout, only lib/__init__.py" in branching.cli("coverage", code=2).err
    branching.run("--", "--cov=mine", code=0)
    assert "m-lib2 measured branches and m-lib1 did not" in branching.cli("coverage", code=3).err
    branching.write(SOURCE, "def broken(:\n")
    assert f"tested:\n  {SOURCE}\n" in branching.cli("coverage", code=3).err


@pytest.mark.slow
def test_a_crash_and_xdist_and_the_projects_own_paths(branching):
    branching.matrix(MATRIX.replace('"pytest-cov"', '"pytest-cov", "pytest-xdist"'))
    branching.write(".coveragerc", "[paths]\nmine =\n  src\n  */site-packages\n")
    branching.run("--", "--cov=mine", "-n2", code=0)
    assert percents(total(branching)) == {SOURCE: 100}
    branching.tests(
        "import os, lib\ndef test_z(): lib.__version__ == '1' or os.abort()", "test_z.py"
    )
    branching.run("--", "--cov=mine", code=1)
    document = total(branching, code=3)
    assert [(gap["cell"], gap["expected"]) for gap in document["missing"]] == [("m-lib2", True)]


@pytest.mark.slow
@pytest.mark.parametrize("measured", ["mine", "src"])
def test_an_edit_during_the_run_is_noticed(branching, measured):
    branching.write(".coveragerc", "[paths]\nmine =\n  src\n  */site-packages\n")
    branching.matrix(MATRIX)
    branching.tests(f"import mine\ndef test_it(): open({SOURCE!r}, 'a').write('x = 1')\n")
    branching.run("lib1", "--", f"--cov={measured}", code=0)
    assert f"tested:\n  {SOURCE}\n" in branching.cli("coverage", code=3).err

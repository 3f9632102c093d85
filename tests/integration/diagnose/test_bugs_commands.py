"""`bugs audit`, `suggest`, `list` and `check`, on a library with a fault from 2.0 to 3.0."""

import venv

import pytest

BROKEN = "def work(): raise KeyError('slot_%d' % id(work))\ndef risky(): import os; os.abort()"
SOUND = "def work(): pass\ndef risky(): pass"


@pytest.fixture
def lib(project, index):
    for version, code in {"1.0.0": SOUND, "2.0.0": BROKEN, "3.0.0": BROKEN}.items():
        index.add("lib", version, code)
    project.matrix('axes.lib = ["1.0.0", "2.0.0", "3.0.0"]')
    return project


def registry(project, **entries):
    tables = [f'[bugs.{i}]\ntitle = "{i}"\nunreported = true\n{t}\n' for i, t in entries.items()]
    project.write("known-bugs.toml", "".join(tables))


def audit(project, *arguments, code):
    return project.cli("bugs", "audit", "--json", *arguments, code=code).json


def kinds(report):
    return sorted((f["bug"] or f["guard"], f["kind"]) for f in report["findings"])


def test_audit_finds_each_kind_of_wrong_entry(lib):
    lib.tests("""
        import lib
        def test_right(): lib.work()
        def test_wide(): assert lib.__version__ != "2.0.0", "wide"
        def test_narrow(): assert lib.__version__ == "1.0.0", "narrow"
        def test_fixed(): pass
        def test_changed(): raise OSError("something new")
        def test_crash(): lib.risky()
        def test_no_longer_crashes(): pass
    """)
    registry(
        lib,
        right='when = ["lib>=2"]\nerror = "slot_"\ntests = ["*right"]',
        wide='when = ["lib>=2"]\nerror = "Error: wide"\ntests = ["*wide"]',
        narrow='when = ["lib==2.*"]\nerror = "Error: narrow"\ntests = ["*narrow"]',
        fixed='when = ["lib>=2"]\nerror = "gone"\ntests = ["*fixed"]',
        changed='error = "something old"\ntests = ["*changed"]',
        crash='when = ["lib>=3"]\naction = "skip"\ntests = ["*test_crash"]',
        hider='action = "skip"\ntests = ["*no_longer*"]',
        misspelt='when = ["libb>=2"]\nerror = "gone"',
        renamed='error = "gone"\ntests = ["*test_of_old"]',
        resolves='when = ["lib<2"]\nerror = "gone"\nstage = "resolve"',
    )
    report = audit(lib, code=1)
    assert kinds(report) == [
        ("changed", "stale"),
        ("crash", "too-narrow"),
        ("fixed", "stale"),
        ("hider", "stale"),
        ("misspelt", "unmatched"),
        ("narrow", "too-narrow"),
        ("renamed", "unmatched"),
        ("resolves", "stale"),
        ("wide", "too-wide"),
    ]
    found = {finding["bug"]: finding for finding in report["findings"]}
    assert found["wide"]["evidence"] == [
        {"cell": "m-lib3.0.0", "test": "tests/test_it.py::test_wide"}
    ]
    assert found["wide"]["fits"] == ["lib>=2,<3"]
    assert found["narrow"]["fits"] == found["crash"]["fits"] == ["lib>=2"]
    assert "did you mean 'lib'" in found["misspelt"]["message"]
    assert report["unexplained"] == []


def test_audit_finds_each_kind_of_wrong_guard(lib):
    lib.tests("""
        import lib, pytest
        from compatmatrix.testing import requires, skip_if, skip_tfjs, skip_versions
        @skip_if("lib>=2", reason="right")
        def test_right(): lib.risky()
        @skip_versions("lib", "1", reason="stale")
        def test_stale(): pass
        @skip_if("lib>=1", reason="wide")
        def test_wide(): lib.work()
        @skip_versions("lib", "2", reason="narrow")
        def test_narrow(): lib.work()
        @skip_if("lib<1", reason="dead")
        def test_dead(): pass
        @requires("lib>=1")
        def test_always(): pass
        @requires("absent")
        def test_never(): import absent
        @skip_tfjs("no such route")
        def test_routeless(): pass
        @requires("lib")
        @requires("lib<2")
        def test_fine(): lib.work()
    """)
    report = audit(lib, code=1)
    assert {(int(where.split(":")[1]), kind) for where, kind in kinds(report)} == {
        (5, "stale"),
        (7, "too-wide"),
        (9, "too-narrow"),
        *((line, "unmatched") for line in (11, 13, 15, 17)),
    }


def test_a_clean_audit_counts_other_matrices_and_is_not_the_last_run(lib):
    lib.write(
        "compatmatrix.toml",
        """
        default = ["m"]
        matrix.m = { tests = ["tests"], axes.lib = ["2.0.0"] }
        matrix.old = { tests = ["tests"], axes.lib = ["1.0.0"] }
        """,
    )
    lib.tests("import lib\ndef test_a(): lib.risky()\ndef test_b(): pass")
    registry(
        lib,
        crash='when = ["lib>=2"]\naction = "skip"\ntests = ["*test_a"]',
        elsewhere='when = ["lib<2"]\nerror = "old"',
    )
    run = lib.run(code=0).json["run"]
    report = audit(lib, code=0)
    assert (report["seen"], report["unchecked"]) == (["crash"], ["elsewhere"])
    assert lib.cli("show", "--json", code=0).json["run"] == run
    assert lib.cli("bugs", "suggest", "--run", report["run"], code=0).out == ""

    crash, elsewhere = lib.cli("bugs", "list", "--json", code=0).json["bugs"]
    assert crash["cells"] == [
        {"id": "m-lib2.0.0", "certain": True, "tests": ["tests/test_it.py::test_a"]}
    ]
    assert [cell["id"] for cell in elsewhere["cells"]] == ["old-lib1.0.0"]
    listed = lib.cli("bugs", "list", "-m", "old", code=0).out
    assert "elsewhere" in listed
    assert "crash" not in listed


def test_a_cell_with_no_verdict_is_never_clean(project):
    project.matrix('setup = [["no-such-program"]]')
    project.tests()
    result = project.cli("bugs", "audit", code=3)
    assert "no verdict" in result.out
    assert "clean" not in result.out


def test_suggested_entries_turn_the_run_green_and_pass_an_audit(project, index):
    index.add("dep", "1.0.0", SOUND + "\nold = 1")
    index.add("dep", "2.0.0", BROKEN)
    index.add("lib", "1.0.0", requires=["dep<2"])
    index.add("lib", "2.0.0", requires=["dep>=2"])
    index.add("lib", "3.0.0", requires=["dep<2", "pytest<1"])
    project.matrix('axes.lib = ["1.0.0", "2.0.0", "3.0.0"]')
    project.tests("from dep import old\ndef test_old(): pass", "test_import.py")
    project.tests("""
        import dep, pytest
        from compatmatrix.testing import stage
        @pytest.mark.parametrize("n", [1, 2])
        def test_work(n):
            with stage("convert"): dep.work()
        def test_crash(): dep.risky()
        def test_ok(): pass
    """)
    assert "no run is recorded" in project.cli("bugs", "suggest", code=2).err
    project.run(code=1)
    entries = project.cli("bugs", "suggest", "--json", code=0).json["bugs"]
    assert {(e["action"], e["stage"], *e["when"], *e["tests"]) for e in entries} == {
        ("expect", None, "dep>=2", "tests/test_import.py"),
        ("expect", "convert", "lib>=2", "tests/test_it.py::test_work"),
        ("skip", None, "lib>=2", "tests/test_it.py::test_crash"),
        ("expect", "resolve", "lib>=3"),
    }
    text = project.cli("bugs", "suggest", code=0).out
    assert "also fit: dep>=2" in text
    assert "site-packages" not in text
    project.write("known-bugs.toml", text)
    assert list(project.run("--strict", code=0).statuses.values()) == [
        "passed",
        "passed",
        "known-bug",
    ]
    assert project.cli("bugs", "suggest", code=0).out == ""
    assert len(audit(project, code=0)["seen"]) == 4


def test_check_reads_a_freeze_with_the_shipped_registry_in_any_folder(project):
    project.write("freeze.txt", "tensorflow_cpu==2.5.0\nnumpy==1.20.3\nh5py==2.10.0\n-e .\n")
    result = project.cli("bugs", "check", "freeze.txt", code=0)
    assert "tf-symbolic-tensor" in result.out
    assert "tensorflow 2.5.0, numpy 1.20.3" in result.out
    assert "numpy<1.20, or tensorflow>=2.6" in result.out
    assert "h5py" not in result.out
    assert "absent.txt" in project.cli("bugs", "check", "absent.txt", code=2).err


def test_check_says_what_a_freeze_cannot_show_and_reads_the_active_environment(project, tmp_path):
    project.matrix('axes.opset = { values = ["13"], env = "OPSET" }')
    registry(
        project,
        sure='when = ["lib<2"]\nerror = "x"',
        python='when = ["lib<2", "python<3"]\nerror = "x"',
        opset='when = ["lib", "opset==13"]\nerror = "x"',
        other='when = ["lib>=2", "python>=3"]\nerror = "x"',
    )

    def found(*arguments, **env):
        bugs = project.cli("bugs", "check", "--json", *arguments, env=env, code=0).json["bugs"]
        return {bug["id"]: bug["undecided"] for bug in bugs}

    project.write("freeze.txt", "lib==1.0")
    assert found("freeze.txt") == {"sure": [], "python": ["python<3"], "opset": ["opset==13"]}
    venv.create(tmp_path / "venv")
    (packages,) = (tmp_path / "venv").glob("[Ll]ib/**/site-packages")
    (packages / "lib-1.0.dist-info").mkdir()
    (packages / "lib-1.0.dist-info" / "METADATA").write_text("Name: lib\nVersion: 1.0\n")
    assert found(VIRTUAL_ENV=str(tmp_path / "venv"), OPSET="13") == {"sure": [], "opset": []}
    assert not {"sure", "opset"} & found(VIRTUAL_ENV="").keys()  # Ours has no lib.
    gone = project.cli("bugs", "check", env={"VIRTUAL_ENV": str(tmp_path / "gone")}, code=2)
    assert "VIRTUAL_ENV" in gone.err

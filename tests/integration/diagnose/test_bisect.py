"""`compatmatrix bisect`, on made-up releases."""

import re
import signal
import sys
import tomllib

import pytest
from support.project import wait_for

BROKEN = "raise ImportError('lib has lost its frobnicator')"
USES_LIB = "def test_lib():\n    import lib\n\ndef test_other():\n    pass\n"


def bisect(project, *arguments, code=0):
    return project.cli("bisect", "--json", *arguments, code=code)


def boundaries(answer):
    return {c["package"]: (c["last_good"], c["first_bad"]) for c in answer["culprits"]}


def files(project, folder):
    return {
        path: path.read_bytes() for path in (project.root / folder).rglob("*") if path.is_file()
    }


def test_a_transitive_package_with_no_run_and_no_lock(project, index):
    index.add("app", "1.0", "import lib", requires=["lib"])
    for minor in range(5):
        index.add("lib", f"1.{minor}", uploaded=f"2020-0{minor + 1}-01")
    index.add("lib", "1.5", uploaded="2022-01-01")
    index.add("lib", "2.0", BROKEN, uploaded="2020-07-01", yanked=True)
    index.add("lib", "2.1", BROKEN, uploaded="2020-08-01")
    index.add("lib", "2.2", BROKEN, uploaded="2020-09-01")
    project.matrix('deps = ["app"]\nas-of = "2021-01-01"')
    project.tests(USES_LIB.replace("import lib", "import app"))

    result = bisect(project, "--package", "Lib", "--good", "1.0")
    answer = result.json
    (culprit,) = answer["culprits"]
    assert boundaries(answer) == {"lib": ("1.4", "2.0")}
    assert culprit["dates"] == {"1.4": "2020-05-01", "2.0": "2020-07-01"}
    assert culprit["passed_over"] == {"1.5": "after the cut-off"}
    assert answer["tests"] == ["tests/test_it.py::test_lib"]
    assert answer["workaround"] == ["lib==1.4"]
    assert len(answer["probes"]) <= 5
    assert "lib 2.0 broke it" in result.err
    assert "2020-07-01, since yanked" in result.err
    assert "2021-01-01" in result.err
    assert not (project.root / "locks").exists()
    assert not (project.root / ".compatmatrix" / "runs").exists()
    (draft,) = tomllib.loads(answer["draft"])["bugs"].values()
    assert draft["when"] == ["lib>=2.0", "app==1.0"]

    # The draft is a working entry, and a failure that is known can still be searched.
    project.write("known-bugs.toml", answer["draft"])
    assert project.run(code=0).outcomes["test_lib"] == "known-bug"
    (again,) = bisect(project, "--package", "lib", "--good", "1.4").json["culprits"]
    assert (again["first_bad"], again["known_bug"]) == ("2.0", "lib-2-0")


@pytest.mark.slow
def test_bare_bisect_goes_from_the_last_pass_and_changes_nothing(project, index):
    for name in ("lib", "calm", "other"):
        index.add(name, "1.0")
    project.matrix('deps = ["lib", "calm", "other"]')
    project.tests(USES_LIB + "\ndef test_third():\n    import other\n")
    first = project.run(code=0).json["run"]
    index.add("calm", "2.0")
    index.add("lib", "1.1")
    index.add("lib", "2.0", BROKEN)
    index.add("other", "2.0", "raise TypeError('another matter')")
    project.cli("lock", "--upgrade", code=0)
    project.run(code=1)
    before = files(project, "locks"), files(project, ".compatmatrix/runs")

    answer = bisect(project).json
    assert boundaries(answer) == {"lib": ("1.1", "2.0"), "other": ("1.0", "2.0")}
    assert sorted(answer["workaround"]) == ["lib==1.1", "other==1.0"]
    named = bisect(project, "--good-run", first).json
    assert named["culprits"] == answer["culprits"]
    assert all(probe["cached"] for probe in named["probes"])
    assert before == (files(project, "locks"), files(project, ".compatmatrix/runs"))


@pytest.mark.slow
def test_drift_blames_a_pair_and_not_what_had_to_move(project, index):
    for name in ("lib", "mate"):
        index.add(name, "1.0")
    index.add("app", "1.0", requires=["lib<2"])
    index.add("app", "2.0", requires=["lib"], uploaded="2021-01-01")
    index.add("lib", "2.0", uploaded="2021-01-01")
    index.add("mate", "2.0", uploaded="2021-01-01")
    project.matrix('deps = ["app", "mate"]')
    project.tests("""
        import lib, mate
        def test_pair():
            assert "1.0" in (lib.__version__, mate.__version__)
    """)
    answer = bisect(project, "--good-as-of", "2020-06-01").json
    partners = {culprit["package"]: culprit["together_with"] for culprit in answer["culprits"]}
    assert partners == {"lib": ["mate"], "mate": ["lib"]}
    assert len(answer["workaround"]) == 1
    (draft,) = tomllib.loads(answer["draft"])["bugs"].values()
    assert sorted(draft["when"]) == ["lib>=2.0", "mate>=2.0"]


@pytest.mark.slow
def test_a_fix_on_an_axis_with_a_short_name_reports_what_moved(project, index):
    index.add("helper", "1.0")
    index.add("helper", "2.0")
    index.add("lib", "1.0", BROKEN, requires=["helper<2"])
    index.add("lib", "1.1", BROKEN, requires=["helper"])
    index.add("lib", "1.2", requires=["helper>=2"])
    index.add("lib", "1.3", requires=["helper>=2"])
    project.matrix('axes.short = ["1.0.0"]\n[packages]\nshort = { dist = "lib" }')
    project.tests("import lib\ndef test_lib(): pass\n")
    result = bisect(project, "--package", "short", "--find-fix")
    (culprit,) = result.json["culprits"]
    assert (culprit["last_bad"], culprit["first_good"]) == ("1.1", "1.2")
    assert culprit["moved"] == {"helper": ["2.0", "1.0"]}
    assert result.json["workaround"] == ["lib==1.2", "helper==2.0"]
    assert "helper 1.0 -> 2.0" in result.err
    assert 'when = ["short<=1.1"]' in result.json["draft"]


@pytest.mark.slow
def test_what_is_neither_good_nor_bad_blurs_the_answer(project, index):
    index.add("app", "1.0", requires=["lib!=1.1"])
    index.add("lib", "1.0")
    index.add("lib", "1.1")
    index.add("lib", "1.2", "raise ValueError('something else')")
    index.add("lib", "1.3", "import pytest; pytest.skip('not here', allow_module_level=True)")
    index.add("lib", "1.4").write_bytes(b"not a wheel")
    index.add("lib", "1.5", BROKEN)
    project.matrix('deps = ["app"]')
    project.tests(USES_LIB)
    answer = bisect(project, "--package", "lib", "--good", "1.0", code=3).json
    (culprit,) = answer["culprits"]
    assert (answer["status"], boundaries(answer)) == ("inconclusive", {"lib": ("1.0", "1.5")})
    assert list(culprit["undecided"]) == ["1.2", "1.3", "1.4"]
    assert "something else" in culprit["undecided"]["1.2"]
    assert "forbidden" in culprit["passed_over"]["1.1"]
    forbidden = bisect(project, "--package", "lib", "--good", "1.1", code=3).json
    assert re.search("forbidden.*app", forbidden["message"])


@pytest.mark.parametrize(
    ("codes", "reason"),
    [
        (("", BROKEN, ""), "both ends pass"),
        ((BROKEN, "", BROKEN), "the good end, lib 1.0, fails too"),
        ((BROKEN, "", ""), "add --find-fix"),
    ],
)
@pytest.mark.slow
def test_ends_that_are_not_as_claimed_get_no_answer(project, index, codes, reason):
    for minor, code in enumerate(codes):
        index.add("lib", f"1.{minor}", code)
    project.matrix('deps = ["lib"]')
    project.tests(USES_LIB)
    answer = bisect(project, "--package", "lib", "--good", "1.0", "--bad", "1.2", code=3).json
    assert reason in answer["message"]
    assert (answer["culprits"], len(answer["probes"])) == ([], 2)


@pytest.mark.slow
def test_a_failure_that_needs_an_earlier_test(project, index):
    for minor in range(4):
        index.add("lib", f"1.{minor}", f"uses, LIMIT = [], {2 if minor < 2 else 1}")
    project.matrix('deps = ["lib"]')
    project.tests("""
        import lib
        def test_first():
            lib.uses.append(1)
        def test_second():
            assert len(lib.uses) < lib.LIMIT
    """)
    answer = bisect(project, "--package", "lib", "--good", "1.0").json
    assert boundaries(answer) == {"lib": ("1.1", "1.2")}


@pytest.mark.slow
def test_a_crash_that_the_registry_skips_beside_a_test_that_always_fails(project, index):
    index.add("lib", "1.0")
    index.add("lib", "1.1", "import os; os._exit(7)")
    project.matrix('axes.lib = ["1.0", "1.1"]')
    project.tests(USES_LIB + "\ndef test_hopeless():\n    raise OSError('always')\n")
    answer = bisect(project, "--package", "lib", "--good", "1.0", "--bad", "1.1").json
    assert answer["tests"] == ["tests/test_it.py::test_lib"]
    assert 'action = "skip"' in answer["draft"]

    project.write("known-bugs.toml", answer["draft"])
    project.tests(USES_LIB)
    project.run(code=0)
    from_records = bisect(project, "lib1.1", "--package", "lib").json
    assert boundaries(from_records) == {"lib": ("1.0", "1.1")}


def test_an_index_that_goes_down_ends_the_search(project, index):
    for version, code in {"1.0": "", "1.1": "", "1.2": BROKEN}.items():
        index.add("lib", version, code)
    project.matrix('deps = ["lib"]')
    project.tests(USES_LIB)
    index.fault = lambda h: any("lib-1.1" in path for path in index.requests) and h.reply(503)
    answer = bisect(project, "--package", "lib", "--good", "1.0", code=3).json
    assert answer["culprits"] == []
    assert "503" in answer["message"]


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
@pytest.mark.slow
def test_an_interrupted_search_resumes_until_a_test_is_edited(project, index, tmp_path):
    reached = tmp_path / "reached"
    wait = f"import os, time\nif not os.path.exists({str(reached)!r}):\n"
    wait += f"    os.mkdir({str(reached)!r}); time.sleep(300)"
    for version, code in {"1.0": "", "1.1": wait, "1.2": BROKEN}.items():
        index.add("lib", version, code)
    project.matrix('deps = ["lib"]')
    project.tests("def test_lib():\n    import lib\n")
    arguments = ("--package", "lib", "--good", "1.0")
    with project.start("bisect", *arguments) as process:
        try:
            wait_for(reached.exists)
        finally:
            process.send_signal(signal.SIGINT)
        assert "goes on from here" in process.communicate(timeout=60)[0]
    assert process.returncode == 130
    resumed = bisect(project, *arguments).json
    assert [probe["cached"] for probe in resumed["probes"]] == [True, True, False]
    project.tests("def test_lib():\n    pass\n")
    assert "both ends pass" in bisect(project, *arguments, code=3).json["message"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--good 1.0", "needs --package"),
        ("--package lib --good-as-of 2020-01-01", "different searches"),
        ("--good-as-of yesterday", "is not a date"),
        ("--good-as-of 2021-06-01", "2 could be meant"),
        ("mode1", "--good-as-of"),
        ("mode1 --package libb --good 1.0", "did you mean 'lib'"),
        ("mode1 --package lib", "name one that works with --good"),
        ("mode1 --package lib --good 0.7", "has no release 0.7"),
        ("mode1 --package lib --good 1.0 --bad 3.0", "cut-off, 2021-01-01"),
        ("mode1 --package lib --good 2.0 --bad 1.0", "--find-fix"),
    ],
)
def test_bad_input_is_named(project, index, arguments, reason):
    index.add("lib", "1.0")
    index.add("lib", "2.0")
    index.add("lib", "3.0", uploaded="2022-01-01")
    project.matrix("""
        deps = ["lib"]
        as-of = "2021-01-01"
        axes.mode = { values = ["1", "2"], env = "MODE" }
    """)
    project.tests()
    assert reason in bisect(project, *arguments.split(), code=2).json["message"]


@pytest.mark.slow
def test_markupsafe_dropped_a_name_that_jinja_2_imports(online_project, need_python):
    need_python("3.9")
    online_project.matrix('deps = ["jinja2==2.11.3"]\nas-of = "2023-01-01"\naxes.python = ["3.9"]')
    online_project.tests("def test_import():\n    import jinja2\n")
    answer = bisect(online_project, "--package", "markupsafe", "--good", "2.0.0").json
    assert boundaries(answer) == {"markupsafe": ("2.0.1", "2.1.0")}
    assert "soft_unicode" in answer["culprits"][0]["error"]


@pytest.mark.slow
def test_two_releases_broke_flask_1_in_one_spring(online_project, need_python):
    need_python("3.9")
    online_project.matrix('deps = ["flask==1.1.2"]\nas-of = "2022-03-26"\naxes.python = ["3.9"]')
    online_project.tests("def test_import():\n    import flask\n")
    answer = bisect(online_project, "--good-as-of", "2022-02-10").json
    assert boundaries(answer) == {"jinja2": ("3.0.3", "3.1.0"), "itsdangerous": ("2.0.1", "2.1.0")}


def test_a_package_that_the_cell_lacks_is_added_when_both_ends_are_given(project, index):
    for major in "123":
        index.add("extra", f"{major}.0", "old = 1" if major < "3" else "")
    project.matrix()
    project.tests("def test_it(): from extra import old")
    ends = ("--good", "1.0", "--bad", "3.0")
    (found,) = project.cli("bisect", "--json", "--package", "extra", *ends, code=0).json["culprits"]
    assert (found["last_good"], found["first_bad"]) == ("2.0", "3.0")
    assert "does not install extra" in project.cli("bisect", "--package", "extra", code=2).err

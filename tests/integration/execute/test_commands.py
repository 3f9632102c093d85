"""A cell's `commands`: each is one result, like a test."""

import json
import os
import sys
import zipfile

import pytest

BUGS = """
[bugs.old-fault]
title = "It prints an old fault"
unreported = true
tests = ["command::python act.py known*"]
error = "an old fault"

[bugs.fatal]
title = "It ends the machine"
unreported = true
tests = ["command::python act.py skipped"]
action = "skip"
"""
ACT = """
import os, signal, sys, time

what = sys.argv[1]
print("acting", what)
if what == "fail":
    raise ValueError("the key is " + os.environ.get("MY_TOKEN", "absent"))
if what == "known":
    sys.exit("an old fault")
if what == "known-otherwise":
    sys.exit("a new fault")
if what == "crash":
    os.kill(os.getpid(), signal.SIGSEGV)
if what == "hang":
    time.sleep(600)
if what == "grow":
    hoard = b"x" * 2**28
    time.sleep(600)
if what == "flaky" and not os.path.exists(sys.argv[2]):
    open(sys.argv[2], "w").close()
    sys.exit(1)
if what == "skipped":
    sys.exit("it ran")
"""


def write(project, *commands, keys=""):
    project.write("act.py", ACT)
    lists = [["python", "act.py", *words.split()] for words in commands]
    project.write("compatmatrix.toml", f"[matrix.m]\ncommands = {json.dumps(lists)}\n{keys}")


def by_act(result):
    return {name.split()[2]: test for name, test in result.tests.items() if " " in name}


def test_each_command_has_its_own_outcome_in_every_report(project, tmp_path):
    acts = ["fail", "crash", "known", "known-otherwise", "skipped", "pass"]
    write(project, *acts, "flaky ${COMPATMATRIX_CELL_TMP}/once", keys='pass-env = ["MY_TOKEN"]')
    project.write("known-bugs.toml", BUGS)
    files = {option: tmp_path / option for option in ("junit", "html", "bundle")}
    options = [word for option, path in files.items() for word in (f"--{option}", path)]
    result = project.run("--retries", "1", *options, env={"MY_TOKEN": "hunter22"}, code=1)

    tests = by_act(result)
    assert {act: test["outcome"] for act, test in tests.items()} == {
        "fail": "failed",
        "crash": "crashed",
        "known": "known-bug",
        "known-otherwise": "failed",
        "skipped": "known-bug",
        "pass": "passed",
        "flaky": "flaky",
    }
    assert tests["fail"]["message"] == "exited with code 1: ValueError: the key is ****"
    assert "SIGSEGV" in tests["crash"]["message"]
    assert "acting crash" in tests["crash"]["output"]
    assert 'act.py", line' in tests["crash"]["output"]
    assert result.cell["packages"] == {}
    assert result.cell["python"].startswith(f"3.{sys.version_info.minor}.")
    assert 'name="python act.py fail"' in files["junit"].read_text()
    with zipfile.ZipFile(files["bundle"]) as bundle:
        everything = b"".join(map(bundle.read, bundle.namelist()))
    assert b"acting pass" in everything
    assert b"acting skipped" not in everything
    assert b"hunter22" not in everything

    again = project.run("--failed", code=1)
    assert set(by_act(again)) == {"fail", "crash", "known-otherwise"}
    assert again.cell["partial"]

    repeated = project.cli("repro", "m", "--", "command::python act.py crash", code=1)
    assert "acting crash" in repeated.out
    assert "acting fail" not in repeated.out
    assert "the recorded failure came back" in repeated.out


def test_the_limits_end_a_command_and_the_next_still_runs(project):
    write(project, "hang", "grow", "pass", keys='test-timeout = "3s"\nmemory = "128MiB"')
    tests = by_act(project.run(code=1))
    assert [test["outcome"] for test in tests.values()] == ["timeout", "crashed", "passed"]
    assert tests["hang"]["output"] == "acting hang\n"
    assert "memory cap" in tests["grow"]["message"]

    write(project, "hang", "pass", keys='timeout = "1s"')
    assert list(project.run(code=1).outcomes.values()) == ["timeout", "not-run"]


def test_commands_follow_the_tests_and_hide_no_fault_of_theirs(project):
    write(project, "pass", keys='tests = ["tests"]')
    project.tests()
    assert list(project.run(code=0).outcomes) == ["test_ok", "python act.py pass"]
    assert list(project.run("--", "-k", "ok", code=0).outcomes) == ["test_ok"]
    both = project.run("--", "tests/test_it.py", "command::python act.py pass", code=0)
    assert len(both.outcomes) == 2
    assert "did you mean" in project.run("--", "command::python act.py pas", code=3).cell["message"]

    project.tests("")
    assert "no test ran" in project.run(code=3).cell["message"]


def test_a_command_reads_the_report_that_pytest_has_just_written(project):
    project.tests()
    project.matrix(
        'pytest-args = ["--junitxml=out.xml"]\ncommands = [["grep", "test_ok", "out.xml"]]'
    )
    project.run(code=0)


def test_a_command_is_cached_only_with_inputs(project, tmp_path):
    outside = tmp_path / "data.txt"
    outside.write_text("1")
    write(project, "pass")
    assert "no `inputs`" in project.run(code=0).cell["not_cached"]
    assert not project.run(code=0).cell["cached"]

    write(project, "pass", keys=f"inputs = [{json.dumps(str(outside))}]")
    assert [project.run(code=0).cell["cached"] for _ in range(2)] == [False, True]
    outside.write_text("2")
    assert not project.run(code=0).cell["cached"]
    project.write("act.py", "open('made.txt', 'w')")
    assert "made.txt appeared" in project.run(code=0).cell["not_cached"]


def test_a_program_of_another_python_is_never_run(project, tmp_path):
    tool = tmp_path / "bin/checker"
    tool.parent.mkdir()
    tool.write_text(f"#!{sys.executable}\n")
    tool.chmod(0o755)
    project.write("broken", "not a program").chmod(0o755)
    commands = [["checker"], ["no-such-program"], ["./broken"], [str(tool)]]
    project.write("compatmatrix.toml", f"[matrix.m]\ncommands = {json.dumps(commands)}")
    path = f"{tool.parent}{os.pathsep}{project.env['PATH']}"
    foreign, absent, broken, named = project.run(env={"PATH": path}, code=3).cell["tests"]
    assert "runs on another Python" in foreign["message"]
    assert "is not in the cell or on PATH" in absent["message"]
    assert "could not start" in broken["message"]
    assert named["outcome"] == "passed"


def test_bisect_names_the_release_that_broke_a_command_and_its_draft_holds(project, index):
    for version in ("1.0", "2.0", "3.0", "4.0"):
        index.add("lib", version, "def old(): pass" if version < "3" else "")
    project.write("use.py", "import lib; lib.old()")
    project.write(
        "compatmatrix.toml",
        '[matrix.m]\ndeps = ["lib"]\ncommands = [["python", "-V"], ["python", "use.py"]]',
    )
    project.run(code=1)
    answer = project.cli("bisect", "m", "--package", "lib", "--good", "1.0", "--json", code=0).json
    (culprit,) = answer["culprits"]
    assert (culprit["last_good"], culprit["first_bad"]) == ("2.0", "3.0")

    project.write("known-bugs.toml", answer["draft"])
    assert project.run(code=0).outcomes == {"python -V": "passed", "python use.py": "known-bug"}
    project.cli("bugs", "check", code=0)
    project.cli("bugs", "audit", code=0)


@pytest.mark.slow
def test_shards_of_command_cells_merge(project, tmp_path):
    keys = 'axes.n = { values = ["a", "b"], env = "N" }\n'
    write(project, "pass", keys=keys + 'rules = [{ when = "n==b", commands = [["false"]] }]')
    bundles = [tmp_path / f"{number}.zip" for number in (1, 2)]
    for number, bundle in enumerate(bundles, 1):
        project.run("--shard", f"{number}/2", "--bundle", bundle)
    merged = project.cli("merge", *bundles, "--json", code=1)
    assert merged.statuses == {"m-n_a": "passed", "m-n_b": "failed"}

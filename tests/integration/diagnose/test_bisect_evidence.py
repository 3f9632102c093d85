"""`bisect` and `bugs suggest` claim what their evidence shows, and no more."""

import shutil
import tomllib

import pytest

BROKEN = "raise ImportError('lib has lost its frobnicator')"
USES_LIB = "def test_lib():\n    import lib\n"


def releases(project, index, *codes, yanked=()):
    """Publishes lib 1, 2, 3... with these codes, as the matrix's only dependency."""
    for number, code in enumerate(codes, 1):
        index.add("lib", str(number), code, yanked=number in yanked)
    project.matrix('deps = ["lib"]')
    project.tests(USES_LIB)


def bisect(project, *arguments, code=0):
    return project.cli("bisect", "--json", "--package", "lib", *arguments, code=code).json


def boundary(answer):
    (culprit,) = answer["culprits"]
    return culprit["last_good"], culprit["first_bad"]


def drafts(text):
    return list(tomllib.loads(text)["bugs"].values())


@pytest.mark.parametrize("command", ["bisect", "suggest"])
def test_a_pasted_draft_excuses_only_the_failure_that_was_seen(project, index, command):
    releases(project, index, "size = 3", "size = 4")
    project.tests("import lib\ndef test_size(): assert lib.size == 3\n")
    project.run(code=1)
    if command == "bisect":
        draft = bisect(project, "--good", "1")["draft"]
    else:
        draft = project.cli("bugs", "suggest", code=0).out
    project.write("known-bugs.toml", draft)
    assert project.run("--strict", code=0).outcomes == {"test_size": "known-bug"}

    project.tests("def test_size(): assert 500 == 200\n")
    project.tests("import lib\ndef test_elsewhere(): assert lib.size == 3\n", "test_other.py")
    assert project.run(code=1).outcomes == {"test_size": "failed", "test_elsewhere": "failed"}


def test_each_error_of_the_bad_release_gets_an_entry_and_a_crash_only_its_case(project, index):
    releases(project, index, "old = 1\nsize = 3", "size = 4")
    project.tests("""
        import os, lib, pytest
        def test_old(): lib.old
        def test_size(): assert lib.size == 3
        @pytest.mark.parametrize("n", [4, 5])
        def test_crash(n):
            if n == lib.size: os._exit(7)
    """)
    project.write("known-bugs.toml", bisect(project, "--good", "1")["draft"])
    assert project.run("--strict", code=0).outcomes == {
        "test_old": "known-bug",
        "test_size": "known-bug",
        "test_crash[4]": "known-bug",
        "test_crash[5]": "passed",
    }


def test_a_yanked_release_is_blamed_but_not_offered_as_the_workaround(project, index):
    releases(project, index, "", "", "", BROKEN, BROKEN, BROKEN, yanked=(3, 4, 5))
    answer = bisect(project, "--good", "1")
    assert boundary(answer) == ("3", "4")
    assert answer["culprits"][0]["yanked"] == ["3", "4"]
    assert answer["workaround"] == ["lib==2"]


def test_a_yanked_release_that_does_not_install_leaves_a_range(project, index):
    releases(project, index, "", BROKEN, BROKEN, yanked=(2,))
    index.files["lib-2-py3-none-any.whl"]["path"].write_bytes(b"not a wheel")
    answer = bisect(project, "--good", "1", code=3)
    assert boundary(answer) == ("1", "3")
    assert list(answer["culprits"][0]["undecided"]) == ["2"]


def breaks_in_runs(log, runs):
    """Returns code that fails at those of its imports, counted from 1, which `runs` admits."""
    return (
        f"with open({str(log)!r}, 'a') as log:\n"
        "    log.write('x')\n"
        "    run = log.tell()\n"
        f"if {runs}: {BROKEN}"
    )


@pytest.mark.slow
def test_a_release_that_fails_once_by_chance_is_not_blamed(project, index, tmp_path):
    releases(project, index, "", "", breaks_in_runs(tmp_path / "log", "run == 1"), "", BROKEN)
    answer = bisect(project, "--good", "1")
    assert boundary(answer) == ("4", "5")
    assert "lib 3 were bad, good, good, good" in answer["message"]
    assert not any(probe["cached"] for probe in answer["confirmations"])
    assert drafts(answer["draft"])[0]["when"] == ["lib>=5"]


def test_a_good_end_that_fails_once_by_chance_is_still_good(project, index, tmp_path):
    releases(project, index, breaks_in_runs(tmp_path / "log", "run == 1"), BROKEN)
    answer = bisect(project, "--good", "1")
    assert boundary(answer) == ("1", "2")
    assert "lib 1 were bad, good, good, good" in answer["message"]


def test_an_error_with_a_random_name_in_it_is_not_taken_for_flakiness(project, index):
    name = "''.join(__import__('random').choices('ghijklmnop', k=12))"
    releases(project, index, "", f"raise KeyError({name})")
    assert boundary(bisect(project, "--good", "1")) == ("1", "2")


def test_a_release_that_fails_every_other_time_gets_no_answer(project, index, tmp_path):
    releases(project, index, "", breaks_in_runs(tmp_path / "log", "run % 2"), BROKEN)
    answer = bisect(project, "--good", "1", code=3)
    assert "flaky" in answer["message"]
    assert (answer["culprits"], answer["draft"]) == ([], "")


@pytest.mark.slow
def test_a_reworded_error_is_the_same_fault(project, index):
    endings = ["", ". It was removed; use 'y'.", ".\nIt was removed; use 'y'."]
    messages = [f"no setting 'x'{ending}" for ending in endings]
    releases(project, index, "", "", *(f"raise ValueError({text!r})" for text in messages))
    answer = bisect(project, "--good", "1")
    assert boundary(answer) == ("2", "3")
    project.write("known-bugs.toml", answer["draft"])
    project.matrix('axes.lib = ["2", "3", "4", "5"]')
    statuses = project.run("--strict", code=0).statuses
    assert list(statuses.values()) == ["passed", "known-bug", "known-bug", "known-bug"]


@pytest.mark.slow
def test_the_range_of_a_draft_holds_no_release_that_may_be_good(project, index):
    releases(project, index, "", BROKEN, BROKEN, BROKEN, BROKEN, "", "")
    (alone,) = drafts(bisect(project, "--bad", "3", "--find-fix")["draft"])
    assert alone["when"] == ["lib>=3,<=5"]

    project.matrix('axes.lib = ["1", "2", "3", "7"]')
    project.run(code=1)
    (fix,) = drafts(bisect(project, "--bad", "3", "--find-fix")["draft"])
    (regression,) = drafts(bisect(project, "--bad", "3", "--good", "1")["draft"])
    assert (fix["when"], regression["when"]) == (["lib>=2,<=5"], ["lib>=2,<7"])


def test_suggest_uses_the_green_run_before_an_upgrade(project, index):
    releases(project, index, "")
    project.run(code=0)
    index.add("lib", "2", BROKEN)
    project.cli("lock", "--upgrade", code=0)
    project.run(code=1)
    (entry,) = drafts(project.cli("bugs", "suggest", code=0).out)
    assert entry["when"] == ["lib>=2"]


def test_suggest_reads_a_bundle_with_or_without_the_project(project, index, tmp_path):
    releases(project, index, "", BROKEN)
    project.matrix('axes.lib = ["1", "2"]')
    bundle = tmp_path / "run.zip"
    project.run("--bundle", bundle, code=1)
    expected = project.cli("bugs", "suggest", code=0).out
    assert drafts(expected)[0]["when"] == ["lib>=2"]
    shutil.rmtree(project.root / ".compatmatrix")
    for folder in (project.root, tmp_path):
        assert project.cli("bugs", "suggest", "--run", bundle, cwd=folder, code=0).out == expected
    assert "absent.zip" in project.cli("bugs", "suggest", "--run", "absent.zip", code=2).err


@pytest.mark.parametrize("recorded", [False, True])
def test_an_id_selects_only_that_test(project, index, recorded):
    releases(project, index, "a = b = 1", "a = 1", "")
    project.tests("import lib\ndef test_a(): lib.a\ndef test_b(): lib.b\ndef test_c(): pass\n")
    words = ("--", "tests/test_it.py::test_a")
    if recorded:
        project.run(*words, code=1)
    answer = bisect(project, "--good", "1", *(() if recorded else words))
    assert boundary(answer) == ("2", "3")
    assert answer["tests"] == ["tests/test_it.py::test_a"]
    passing = bisect(project, "--good", "1", "--", "tests/test_it.py::test_c", code=3)
    assert "both ends pass" in passing["message"]


def test_an_id_in_a_file_that_does_not_load_still_selects_only_that_test(project, index):
    releases(project, index, "b = 1", "", BROKEN)
    project.tests("import lib\ndef test_a(): pass\ndef test_b(): lib.b\n")
    answer = bisect(project, "--good", "1", "--", "tests/test_it.py::test_a")
    assert boundary(answer) == ("2", "3")


def test_two_ids_of_which_one_fails(project, index):
    releases(project, index, "a = 1", "a = 1", "")
    project.tests("import lib\ndef test_a(): lib.a\ndef test_b(): pass\n")
    ids = ("tests/test_it.py::test_a", "tests/test_it.py::test_b")
    assert boundary(bisect(project, "--good", "1", "--", *ids)) == ("2", "3")


def draft_by(project, command):
    """Returns what a command drafts after a run of lib 1 to 3, of which 2 is the first bad."""
    project.matrix('axes.lib = ["1", "2", "3"]')
    project.run(code=1)
    if command == "suggest":
        return project.cli("bugs", "suggest", code=0).out
    answer = bisect(project, "--good", "1")
    assert boundary(answer) == ("1", "2")
    return answer["draft"]


@pytest.mark.parametrize("command", ["bisect", "suggest"])
@pytest.mark.slow
def test_a_hook_that_raises_is_a_failure_like_any_other(project, index, command):
    releases(project, index, "order = list", "", "")
    hook = "import lib\ndef pytest_collection_modifyitems(items): lib.order(items)\n"
    project.tests(hook, "conftest.py")
    project.write("known-bugs.toml", draft_by(project, command))
    statuses = project.run("--strict", code=0).statuses
    assert list(statuses.values()) == ["passed", "known-bug", "known-bug"]
    project.tests(hook.replace("lib.order", "lib.sort"), "conftest.py")
    assert set(project.run(code=1).statuses.values()) == {"failed"}


@pytest.mark.parametrize("command", ["bisect", "suggest"])
@pytest.mark.slow
def test_each_leaf_of_an_exception_group_is_read(project, index, command):
    two = "errors = [KeyError('k'), ValueError('no setting')]"
    releases(project, index, "errors = []", two, f"{two}[::-1]")
    test = "import lib\ndef test_all():\n    if lib.errors: raise ExceptionGroup('some', {})\n"
    project.tests(test.format("lib.errors"))
    draft = draft_by(project, command)
    assert "ExceptionGroup" not in draft
    project.write("known-bugs.toml", draft)
    project.run("--strict", code=0)
    project.tests(test.format("[*lib.errors, ZeroDivisionError('new')]"))
    assert list(project.run(code=1).statuses.values()) == ["passed", "failed", "failed"]


def test_a_group_with_other_leaves_is_another_fault(project, index):
    group = "raise ExceptionGroup('some', [{}])".format
    releases(project, index, "", group("OSError('full')"), group("KeyError('k')"))
    (culprit,) = bisect(project, "--good", "1", code=3)["culprits"]
    assert culprit["error"] == "KeyError: 'k'"
    assert "OSError: full" in culprit["undecided"]["2"]

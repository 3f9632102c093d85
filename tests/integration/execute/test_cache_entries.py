"""Entries of the result cache: what keeps one valid, and what becomes of one that is in doubt."""

import shutil
from pathlib import Path

import pytest
from support.backend import write_source_tree

OLD_ENTRY = Path(__file__).parents[2] / "fixtures/format-1/cached-pass.msgpack"
REGISTRY = """
    [bugs.fails]
    title = "Old title"
    url = "https://example.org/1"
    when = ["mode==a"]
    error = "broken"
    tests = ["*::test_mode"]

    [bugs.hangs]
    title = "Old title"
    unreported = true
    action = "skip"
    tests = ["*::test_hangs"]

    [bugs.marked]
    title = "Only a deselected test mentions it"
    unreported = true
    when = ["mode==z"]
    error = "never"
"""


@pytest.fixture
def results(project, tmp_path):
    """The folder of cached results, in a cache that no other test shares."""
    project.env["COMPATMATRIX_CACHE_DIR"] = str(tmp_path / "cache")
    return tmp_path / "cache/results"


@pytest.fixture
def with_registry(project):
    project.matrix("""
        axes.mode = { values = ["a", "b"], env = "MODE" }
        pytest-args = ["-k", "not deselected"]
    """)
    project.tests("""
        import os
        from compatmatrix.testing import known_bug
        def test_ok(): pass
        def test_mode(): assert os.environ["MODE"] != "a", "broken"
        def test_hangs(): assert False
        @known_bug("marked")
        def test_deselected(): pass
    """)
    project.write("known-bugs.toml", REGISTRY)
    return project


def cached(result):
    return [cell["cached"] for cell in result.json["cells"]]


def test_a_reworded_entry_runs_nothing_and_shows_its_new_words(with_registry, tmp_path):
    project = with_registry
    write_source_tree(project.root, tmp_path / "builds")
    with (project.root / "compatmatrix.toml").open("a") as file:
        file.write('project = "."')
    project.run(code=0)
    project.write("known-bugs.toml", REGISTRY.replace("Old", "New").replace("org/1", "org/2"))
    again = project.run(code=0)
    assert cached(again) == [True, True]
    assert "Old title" not in again.out and "org/1" not in again.out

    def tests(result):
        return [
            (test["id"], test["outcome"], test["bug"], test["url"], test["message"])
            for cell in result.json["cells"]
            for test in cell["tests"]
        ]

    assert tests(again) == tests(project.run("--no-cache", code=0))


def test_an_edited_entry_runs_only_the_cells_whose_verdict_could_change(with_registry):
    project = with_registry
    project.run(code=0)
    new = '[bugs.new]\ntitle = "t"\nunreported = true\nerror = "x"\n'
    edits = [
        (REGISTRY + new + 'when = ["mode==z"]', [True, True], 0),
        (REGISTRY + new + 'tests = ["elsewhere/*"]', [True, True], 0),
        (REGISTRY.replace('"mode==a"', '"mode!=b"'), [True, True], 0),
        (REGISTRY.replace('"broken"', '"another error"'), [False, True], 1),
        (REGISTRY + new + 'when = ["mode==b"]\ntests = ["*::test_ok"]', [False, False], 0),
        (REGISTRY.replace("[bugs.marked]", "[bugs.renamed]"), [False, False], 3),
    ]
    for text, expected, code in edits:
        project.write("known-bugs.toml", text)
        assert cached(project.run(code=code)) == expected, text


def test_a_test_that_reads_the_registry_depends_on_all_of_it(project):
    project.matrix()
    project.tests("def test_it(): assert 'Old title' in open('known-bugs.toml').read()")
    project.write("known-bugs.toml", REGISTRY)
    project.run(code=0)
    project.write("known-bugs.toml", REGISTRY.replace("Old", "New"))
    project.run(code=1)


def test_a_cache_that_cannot_be_written_gives_a_pass_and_a_warning(project, results):
    project.matrix()
    project.tests()
    results.parent.mkdir()
    results.touch()  # Permissions would not stop root.
    result = project.run(code=0)
    assert result.cell["status"] == "passed"
    assert result.cell["warnings"] == [result.cell["not_cached"]]
    assert "the result cache could not be written" in result.err


def test_a_false_pass_that_an_earlier_release_cached_is_not_reused(project, results):
    """That release missed a file opened with "r+". Its entry is put under today's key."""
    project.matrix()
    project.tests("def test_it(): assert open('../x', 'r+').read() == 'good'")
    project.write("../x", "good")
    project.run(code=0)
    (entry,) = results.iterdir()
    shutil.copy(OLD_ENTRY, entry)
    project.write("../x", "bad")
    assert not project.run(code=1).cell["cached"]


@pytest.mark.parametrize("options", [[], ["--retries", "1"]])
def test_a_pass_is_dropped_once_the_same_inputs_have_failed(project, options):
    project.matrix()
    project.tests("""
        import posix
        def test_it():
            if posix.access("../fail", 0):  # The log does not see this.
                posix.unlink("../fail")
                assert False
    """)
    project.run(code=0)
    project.write("../fail", "")
    assert project.run(code=0).cell["cached"]
    project.run("--no-cache", *options, code=0 if options else 1)
    assert not project.run(code=0).cell["cached"]


def test_a_green_cell_says_why_it_was_not_kept(project):
    project.matrix()
    project.tests("""
        import os
        def test_it():
            marker = os.path.join(os.environ["COMPATMATRIX_CELL_TMP"], "tried")
            is_retry = os.path.exists(marker)
            open(marker, "w").close()
            assert is_retry
    """)
    assert "test_it was flaky" in project.run("--retries", "1", code=0).cell["not_cached"]
    assert project.run(code=1).cell["not_cached"] == ""
    project.tests("def test_it(): open('tests/test_it.py', 'a').write('#')")
    assert project.run(code=0).cell["not_cached"] == "tests/test_it.py changed during the run"
    assert project.run("--no-cache", code=0).cell["not_cached"] == "the result cache was off"

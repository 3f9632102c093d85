"""Producers and consumers, run for real on made-up releases of a writer and a reader."""

import pytest

MATRIX = """
[matrix.export]
tests = ["export"]
axes.writer = ["1", "2"]

[matrix.serve]
tests = ["serve"]
consumes = "export"
axes.reader = ["1", "2"]
"""
ONE_PAIR = MATRIX.replace('["1", "2"]', '["1"]')
PAIR = "serve-reader1-from-export-writer1"
EXPORTS = """
import writer
from compatmatrix.testing import produce

def test_export():
    (produce("model") / "format").write_text(writer.__version__)
"""
SERVES = """
import reader
from compatmatrix.testing import measure

def test_serve(artifact):
    written = (artifact.path / "format").read_text()
    assert written == artifact.packages["writer"]
    measure("format", int(written))
    assert written <= reader.__version__, "format too new"
"""
OPENS = "def test_serve(artifact):\n    assert any(artifact.path.iterdir())\n"
HEAD = """
import os, pytest
from compatmatrix.testing import produce

def make(name):
    folder = produce(name)
    (folder / "file").write_text(name)
    return folder
"""


@pytest.fixture
def pairs(project, index, tmp_path):
    for name in ("writer", "reader"):
        for version in "123":
            index.add(name, version)
    project.write("compatmatrix.toml", MATRIX)
    project.write("export/test_export.py", EXPORTS)
    project.write("serve/test_serve.py", SERVES)
    project.env["COMPATMATRIX_CACHE_DIR"] = str(tmp_path / "cache")
    return project


def by_id(result):
    return {cell["id"]: cell for cell in result.json["cells"]}


def ran(result):
    return {cell_id for cell_id, cell in by_id(result).items() if not cell["cached"]}


def one_pair(project, exports, serves=OPENS, arguments=(), code=None):
    """Run one producer and one consumer, and return their results."""
    project.write("compatmatrix.toml", ONE_PAIR)
    project.write("export/test_export.py", HEAD + exports)
    project.write("serve/test_serve.py", serves)
    cells = by_id(project.run(*arguments, code=code))
    return cells["export-writer1"], cells[PAIR]


def outcomes(cell):
    return {test["id"].split("::")[-1]: test["outcome"] for test in cell["tests"]}


def test_each_consumer_gets_each_producers_artifact_and_nothing_runs_twice(pairs):
    first = pairs.run(code=1)
    assert first.statuses == {
        "export-writer1": "passed",
        "export-writer2": "passed",
        PAIR: "passed",
        "serve-reader2-from-export-writer1": "passed",
        "serve-reader1-from-export-writer2": "failed",
        "serve-reader2-from-export-writer2": "passed",
    }
    pair = by_id(first)[PAIR]
    assert pair["producer"] == "export-writer1"
    assert "writer" not in pair["packages"]
    assert [(t["id"], t["measurements"]) for t in pair["tests"]] == [
        ("serve/test_serve.py::test_serve[model]", {"format": 1})
    ]
    assert len(list(pairs.root.glob("locks/serve/*/*.txt"))) == 2
    assert ran(pairs.run(code=1)) == {"serve-reader1-from-export-writer2"}

    pairs.write("compatmatrix.toml", MATRIX.replace('reader = ["1", "2"]', 'reader = ["2", "3"]'))
    new_consumers = {"serve-reader3-from-export-writer1", "serve-reader3-from-export-writer2"}
    assert ran(pairs.run(code=0)) == new_consumers
    pairs.write("serve/test_serve.py", OPENS)
    assert not any(cell_id.startswith("export") for cell_id in ran(pairs.run(code=0)))


def test_a_producer_that_uses_a_consumers_file_or_the_matrix_file_depends_on_it(pairs):
    pairs.write("serve/sizes.py", "SIZE = 1")
    exports = "from serve import sizes\ndef test_a(): make('a'); open('compatmatrix.toml').close()"
    one_pair(pairs, exports, code=0)
    assert ran(pairs.run(code=0)) == set()
    for name, text in (("serve/sizes.py", "SIZE = 2"), ("compatmatrix.toml", ONE_PAIR + "# Hm.")):
        pairs.write(name, text)
        assert "export-writer1" in ran(pairs.run(code=0))


def test_a_consumer_runs_again_only_if_the_content_changed(pairs, tmp_path):
    weights = tmp_path / "weights"
    exports = f"def test_export():\n    (produce('m') / 'w').write_text(open({str(weights)!r}).read().strip())"
    cached = []
    for content in ("1", "1  ", "2"):
        weights.write_text(content)
        cached.append([cell["cached"] for cell in one_pair(pairs, exports, code=0)])
    assert cached == [[False, False], [False, True], [False, False]]


def test_a_damaged_or_pruned_artifact_is_made_again(pairs, tmp_path):
    pairs.run(PAIR, code=0)
    (stored,) = tmp_path.glob("cache/artifacts/*/files/format")
    stored.write_text("9")
    assert ran(pairs.run(PAIR, code=0)) == {"export-writer1"}
    assert stored.read_text() == "1"
    stored.unlink()
    assert ran(pairs.run(PAIR, code=0)) == {"export-writer1"}
    assert pairs.cli("cache", "info", "--json").json["kinds"]["artifacts"]["count"] == 1
    pairs.cli("cache", "prune", "--max-size", "0", code=0)
    assert not stored.exists()


def test_a_test_that_changes_its_artifact_affects_no_other(pairs):
    serves = """
import pytest

@pytest.mark.parametrize("turn", [1, 2])
def test_serve(artifact, turn):
    assert (artifact.path / "file").read_text() == "a"
    (artifact.path / "file").write_text("changed")
"""
    one_pair(pairs, "def test_a(): make('a')", serves, code=0)
    assert ran(pairs.run(code=0)) == set()


def test_what_was_not_made_is_never_a_silent_pass(pairs):
    pairs.write(
        "known-bugs.toml", 'bugs.old = { title = "Old", unreported = true, error = "known" }'
    )
    exports = """
def test_good(): make("good")
def test_known(): make("known"); raise ValueError("known")
def test_skips(): make("skipped"); pytest.skip("not today")
@pytest.mark.skip(reason="never")
def test_unnamed(): make("unnamed")
"""
    _, pair = one_pair(pairs, exports, code=0)
    assert pair["status"] == "passed"
    assert outcomes(pair) == {
        "test_serve[good]": "passed",
        "test_serve[known]": "known-bug",
        "test_serve[skipped]": "skipped",
        "test_unnamed>": "skipped",
    }
    assert "met the known bug old" in pair["tests"][1]["message"]

    _, pair = one_pair(pairs, exports + "def test_red(): make('red'); os.abort()", code=1)
    assert (pair["status"], outcomes(pair)["test_serve[red]"]) == ("error", "not-run")
    assert outcomes(pair)["test_serve[good]"] == "passed"
    assert "test_red in export-writer1 was crashed" in pair["message"]


@pytest.mark.parametrize(
    ("exports", "serves", "message"),
    [
        ("def test_a(): pass", OPENS, "no artifact: no test of export-writer1 called produce()"),
        ("def test_a(): make('a')", "def test_other(): pass", "no test takes the `artifact`"),
    ],
)
def test_a_pair_that_tests_no_artifact_has_not_passed(pairs, exports, serves, message):
    _, pair = one_pair(pairs, exports, serves, code=3)
    assert pair["status"] == "error"
    assert message in pair["message"]


def test_an_unfit_artifact_fails_its_test_with_the_reason(pairs):
    exports = """
def test_name(): produce("../up")
def test_link(): (make("link") / "out").symlink_to(__file__)
def test_empty(): produce("empty")
def test_huge(): open(make("huge") / "sparse", "wb").truncate(17 * 2**30)
def test_inner_link(): (make("fine") / "again").symlink_to("file")
def test_twin(): make("FINE")
"""
    producer, _ = one_pair(pairs, exports, code=1)
    messages = [test["message"] for test in producer["tests"]]
    expected = ["cannot name", "leaves its folder", "no file", "16 GiB", "", "that name too"]
    assert all(words in message for words, message in zip(expected, messages, strict=True))
    assert [artifact["name"] for artifact in producer["artifacts"]] == ["fine"]


def test_a_flaky_producer_gives_the_files_of_the_try_that_passed(pairs, tmp_path):
    exports = f"""
def test_a():
    is_retry = os.path.exists({str(tmp_path / "tried")!r})
    open({str(tmp_path / "tried")!r}, "w").close()
    (produce("a") / str(is_retry)).touch()
    assert is_retry
"""
    serves = (
        "def test_it(artifact):\n    assert [p.name for p in artifact.path.iterdir()] == ['True']"
    )
    one_pair(pairs, exports, serves, ["--retries", "1"], code=0)


def test_a_choice_of_tests_leaves_the_producer_whole(pairs):
    exports = "def test_a(): make('a')\ndef test_b(): make('b')"
    producer, pair = one_pair(pairs, exports, arguments=["--", "-k", "serve and b"], code=0)
    assert (len(producer["tests"]), outcomes(pair)) == (2, {"test_serve[b]": "passed"})


def test_failed_repeats_a_pair_with_its_cached_producer(pairs):
    pairs.run(code=1)
    again = pairs.run("--failed", code=1)
    assert list(again.statuses) == ["export-writer2", "serve-reader1-from-export-writer2"]
    assert ran(again) == {"serve-reader1-from-export-writer2"}


def test_known_bugs_guards_and_selection_see_the_producer(pairs):
    bug = 'title = "New", unreported = true, error = "too new", when = ["export.writer>=2", "reader<2"]'
    pairs.write("known-bugs.toml", f"bugs.new = {{ {bug} }}")
    guarded = """
from compatmatrix.testing import cell, skip_if

@skip_if("export.writer==2")
def test_guarded(artifact): pass

def test_version(artifact):
    assert cell.version("export.writer") == "2" and cell.version("export.reader") is None
    assert cell.matches("export.python>=3.11", "export.pytest")
"""
    pairs.write("serve/test_guarded.py", guarded)
    result = pairs.run("--where", "export.writer>=2", "--where", "reader==1", code=0)
    assert outcomes(by_id(result)["serve-reader1-from-export-writer2"]) == {
        "test_guarded[model]": "skipped",
        "test_version[model]": "passed",
        "test_serve[model]": "known-bug",
    }
    assert len(result.statuses) == 2


def test_a_consumer_may_produce_in_turn(pairs):
    pairs.write(
        "compatmatrix.toml", ONE_PAIR + '[matrix.last]\ntests = ["last"]\nconsumes = "serve"'
    )
    pairs.write("serve/test_serve.py", HEAD + "def test_it(artifact): make(artifact.name + '2')")
    pairs.write(
        "last/test_last.py",
        """
        from compatmatrix.testing import cell

        def test_last(artifact):
            assert cell.matches("serve.reader==1", "export.writer==1")
        """,
    )
    result = pairs.run("-m", "last", code=0)
    assert outcomes(by_id(result)[f"last-from-{PAIR}"]) == {"test_last[model2]": "passed"}


def test_a_consumer_starts_while_another_producer_is_still_running(pairs, tmp_path):
    flag = str(tmp_path / "consumed")
    waits = f"""
import os, time, writer
while writer.__version__ == "2" and not os.path.exists({flag!r}):
    time.sleep(0.05)
"""
    pairs.write("export/test_export.py", waits + EXPORTS)
    pairs.write("serve/test_serve.py", f"def test_it(artifact): open({flag!r}, 'w').close()")
    pairs.write("compatmatrix.toml", MATRIX.replace("axes.writer", 'timeout = "3m"\naxes.writer'))
    pairs.run("-j", "2", code=0)


def test_a_producer_in_conflict_leaves_its_pairs_without_a_verdict(pairs):
    pairs.write(
        "compatmatrix.toml", ONE_PAIR.replace("axes.writer", 'deps = ["writer>1"]\naxes.writer')
    )
    pair = by_id(pairs.run(code=1))[PAIR]
    assert pair["status"] == "error"
    assert "export-writer1 ended in conflict" in pair["message"]


def test_a_users_own_artifact_fixture_is_left_alone(pairs):
    serves = """
import pytest

@pytest.mark.parametrize("artifact", ["mine"])
def test_direct(artifact): assert artifact == "mine"

class TestOwn:
    @pytest.fixture
    def artifact(self): return "own"

    def test_own(self, artifact): assert artifact == "own"
"""
    _, pair = one_pair(pairs, "def test_a(): make('a')" + serves, OPENS + serves, code=0)
    assert list(outcomes(pair)) == ["test_serve[a]", "test_direct[mine]", "test_own"]


def test_auto_takes_the_newest_python_that_has_wheels_and_is_locked(pairs, index, need_python):
    need_python("3.12")
    need_python("3.13")
    index.add("native", "1", tag="cp311-none-any")
    index.add("native", "2", tag="cp311.cp312-none-any")
    pairs.matrix('axes.python = ["auto"]\naxes.native = ["1", "2"]')
    pairs.tests()
    pairs.cli("lock", code=0)
    pythons = {i: cell["python"][:4] for i, cell in by_id(pairs.run("--locked", code=0)).items()}
    assert pythons == {"m-native1": "3.11", "m-native2": "3.12"}
    assert pairs.cli("list", "--where", "python==3.12").out.split() == ["m-native2"]

"""Pairs and measurements in the terminal, Markdown, JUnit and the GitHub summary."""

import io
import re
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from support.sample_pairs import every_entry, fails_if, pair, producer, wide
from support.sample_runs import HOSTILE, cell, record, result

from compatmatrix.history.diff import diff
from compatmatrix.history.store import unfinished
from compatmatrix.plan.ids import cell_id
from compatmatrix.reports import github
from compatmatrix.reports.artifact_grids import Cases
from compatmatrix.reports.cell_view import print_cell
from compatmatrix.reports.columns import Column
from compatmatrix.reports.diff_view import print_diff
from compatmatrix.reports.junit import junit
from compatmatrix.reports.markdown import markdown
from compatmatrix.reports.progress import Progress
from compatmatrix.reports.terminal import print_run
from compatmatrix.reports.text import Printer
from compatmatrix.results.record import Planned, Run


def run_of(*cells):
    return Run(run="r", cells=cells)


def printed(function, *arguments):
    stream = io.StringIO()
    function(Printer(stream), *arguments)
    return stream.getvalue()


def terminal(*cells):
    return printed(print_run, run_of(*cells), None)


def squeezed(text):
    return re.sub(" +", " ", text)


def test_the_terminal_has_a_grid_for_each_way_in_which_artifacts_fared():
    text = terminal(*every_entry())
    assert (
        """
serve
  export.writer  1         2
  reader
  1              failed
  2              passed    error
  3              conflict  conflict

  artifacts a, b
  export.writer  1         2
  reader
  1              failed
  2              passed    passed
"""
        in text
    )
    for rows in (
        "1 known-bug\n 2 passed missing\n",
        "artifact d\n export.writer 1 2\n reader\n 2 passed missing (bug)\n",
        "artifact e\n export.writer 1\n reader\n 1 passed\n 2 passed\n 3 conflict\n",
        "blocks serve-reader2-from-export-writer2\n",
        "follows the consumer",
        "ms 1.5 1.5 1.5 1 tests/test_it.py::test_serve[a]",
    ):
        assert rows in squeezed(text)


def test_an_artifact_that_fared_as_its_pairs_did_gets_no_second_grid():
    maker = producer("1")
    text = terminal(pair(maker, "1"), pair(maker, "2", fails_if(True)))
    assert " 1 passed\n 2 failed\n the same for artifact model\n" in squeezed(text)


def test_a_large_matrix_stays_short_and_keeps_each_boundary():
    text = terminal(*wide())
    assert len(text.splitlines()) < 120
    assert max(map(len, text.splitlines())) <= 120
    boundary = f" 1.11.0{' failed' * 6}\n 1.12.0{' passed' * 6}\n (14 alike)\n"
    assert boundary in squeezed(text)


def test_producers_that_do_not_fit_side_by_side_are_all_shown():
    text = terminal(*(pair(producer(f"10.{minor}"), "1") for minor in range(40)))
    grid = text.partition("the same for")[0]
    assert max(map(len, grid.splitlines())) <= 120
    assert grid.count("passed") == 40


def test_sides_that_their_axes_do_not_tell_apart_are_named():
    one = producer("1")
    twin = replace(one, id="export-twin")
    pairs = [pair(maker, "1", label=[name]) for name in ("a", "b") for maker in (one, twin)]
    text = squeezed(terminal(*pairs))
    assert "producer export.writer 1 twin\n" in text
    assert " a-reader1 passed passed\n b-reader1 passed passed\n" in text


def explicit(label, **axes):
    """Return a producer that is an explicit cell, with a label or with every axis in its id."""
    name = cell_id(["export", label], []) if label else cell_id(["export"], axes.items())
    return replace(producer("1"), id=name, axes=axes)


def served_by(maker, runtime, version, **arguments):
    name = cell_id(["serve"], [(runtime, version)], maker.id)
    return replace(pair(maker, version, **arguments), id=name, axes={runtime: version})


def test_explicit_cells_go_by_their_labels_or_their_own_axes():
    makers = [explicit("old", tf="1", numpy="1"), explicit("new", tf="2", numpy="2", keras="3")]
    runtimes = [("ort", "1.1"), ("ort", "1.2"), ("tvm", "0.1")]
    pairs = [served_by(maker, *runtime) for runtime in runtimes for maker in makers]
    text = squeezed(terminal(*pairs))
    assert " producer old new\n consumer\n ort 1.1 passed passed\n" in text
    assert " tvm 0.1 passed passed\n" in text
    assert " old export.tf 1, export.numpy 1\n" in text
    table = markdown(run_of(*pairs))
    assert "| consumer | producer old | producer new |" in table
    assert "- new: export.tf 2, export.numpy 2, export.keras 3\n" in table


def test_cells_with_many_axes_and_no_label_go_by_the_axes_that_tell_them_apart():
    versions = [("1", "1", "1", "1"), ("1", "2", "2", "2"), ("2", "2", "3", "2")]
    makers = [explicit("", **dict(zip("abcd", labels, strict=True))) for labels in versions]
    text = squeezed(terminal(*(pair(maker, "1") for maker in makers)))
    assert "serve\n export.c 1 2 3\n reader\n" in text
    assert " 3 export.a 2, export.b 2, export.d 2\n" in text


def test_an_artifact_has_only_the_rows_and_columns_that_tested_it():
    makers = [producer("1", onnx="passed", lite="passed"), producer("2", onnx="passed")]

    def reading(kind, one):
        return replace(one, tests=tuple(test for test in one.tests if test.artifact == kind))

    pairs = [reading("onnx", pair(maker, "1")) for maker in makers]
    pairs.append(reading("lite", pair(makers[0], "2")))
    text = squeezed(terminal(*pairs))
    assert "artifact lite\n export.writer 1\n reader\n 2 passed\n\n" in text
    assert "artifact onnx\n export.writer 1 2\n reader\n 1 passed passed\n\n" in text
    table = "**Artifact lite**\n\n| reader | export.writer 1 |\n| --- | --- |\n| 2 | ✅ works |\n\n"
    assert table in markdown(run_of(*pairs))


def test_a_side_that_broke_keeps_its_place_in_the_grid_of_an_artifact():
    whole = producer("1", a="passed", b="passed")
    clash = replace(producer("2"), status="conflict", tests=(), artifacts=())
    pairs = [
        pair(whole, "1"),
        pair(clash, "1"),
        replace(pair(whole, "2"), status="error", tests=()),
    ]
    assert "reader\n 1 passed missing\n 2 error\n" in squeezed(terminal(*pairs))


def test_an_artifact_that_every_pair_skipped_is_still_named():
    def serve(name):
        return {"outcome": "skipped" if name == "b" else "passed"}

    one = pair(producer("1", a="passed", b="passed"), "1", serve)
    assert "artifact b\n skipped in every pair\n" in squeezed(terminal(one))
    assert "**Artifact b**\n\nSkipped in every pair.\n" in markdown(run_of(one))


def test_a_pair_that_never_ran_has_its_place():
    one, two = producer("1"), producer("2")
    whole = pair(two, "1")
    planned = Planned(whole.id, whole.matrix, whole.axes, two.id, whole.producer_axes)
    text = squeezed(terminal(one, two, pair(one, "1"), unfinished(planned)))
    assert "export.writer 1 2\n reader\n 1 passed cancelled\n" in text


@pytest.mark.parametrize(
    ("other", "status", "word"),
    [
        (result("test_b[model]", "skipped", artifact="model"), "passed", "passed"),
        (result("test_b[model]", "known-bug", artifact="model"), "passed", "known-bug"),
        (result("test_b[model]", "not-run", artifact="model"), "error", "not-run"),
        (result("tests/test_b.py", "failed", collection=True), "failed", "failed"),
        (result("test_without_artifact", "failed"), "failed", "passed"),
        (result("test_b"), "error", "error"),
        (result("test_b"), "cancelled", "cancelled"),
    ],
)
def test_an_artifact_has_passed_only_if_nothing_casts_doubt_on_it(other, status, word):
    green = pair(producer("1"), "1")
    cases = Cases(replace(green, tests=(*green.tests, other), status=status))
    assert cases.entry("model").word == word
    assert cases.entry("other").word != "passed"


def test_an_artifact_that_was_never_named_is_missing():
    clash = replace(producer("1"), status="conflict", tests=(), artifacts=())
    assert Cases(pair(clash, "1")).entry("model").word == "missing"


def test_markdown_has_a_table_for_each_artifact():
    text = markdown(run_of(*every_entry()))
    head = "| reader | export.writer 1 | export.writer 2 |\n| --- | --- | --- |\n"
    assert f"**Artifact a**\n\n{head}| 1 | ❌ fails |  |\n| 2 | ✅ works (ms 1.5) | ✅" in text
    for entry in (
        "not made: the producer is red",
        "not made: known bug loops",
    ):
        assert f"| 2 | ✅ works | \N{HEAVY MINUS SIGN} {entry} |" in text
    assert "| ms | tests/test_it.py::test_serve\\[a\\] | 1 | 1.5 |" in text


def test_columns_give_each_pair_a_row_with_the_axes_of_both_sides():
    pairs = [pair(producer(version), "1", fails_if(version == "2")) for version in "12"]
    text = markdown(run_of(*pairs), [Column("Serve", ["*"], pairs)])
    assert "| 3.11 | 1 | 1 | ✅ works |\n| 3.11 | 1 | 2 | ❌ fails |" in text


def test_the_names_of_measurements_and_axes_stay_text():
    one = pair(producer("1"), "1", lambda _: {"measurements": {HOSTILE: 1}})
    one = replace(one, axes={"reader": HOSTILE}, producer_axes={"export.writer": HOSTILE})
    bare = replace(one, tests=(replace(one.tests[0], measurements={HOSTILE: 2}),))
    moved = printed(print_diff, diff(run_of(one), run_of(bare)))
    for text in (terminal(one), printed(print_cell, run_of(one), one, None), moved):
        assert not re.search(r"[\x00\x1b]|^\s*::|##\[", text, re.MULTILINE)
    assert not re.search(r"[\x00\x1b<]|\|\[", markdown(run_of(one)))


def test_junit_and_the_summary_count_a_missing_artifact_once(tmp_path):
    maker = producer("1", a="failed")
    early = replace(maker, tests=(replace(maker.tests[0], produced=()),))
    blocked = pair(early, "1")
    run, folder, store = record(tmp_path, [early, blocked])
    suite = ElementTree.fromstring(junit(run, folder))[1]
    (case,) = suite.iter("testcase")
    assert (case.get("name"), suite.get("errors")) == (blocked.tests[0].id, "1")
    properties = {one.get("name"): one.get("value") for one in suite.iter("property")}
    assert (properties["producer"], properties["axis.export.writer"]) == (maker.id, "1")
    summary = github.summary(run, store, 2**20).decode()
    assert summary.count("####") == len(github.annotations(run, store, tmp_path)) == 1
    assert f"Leaves 1 pair without a verdict: {blocked.id}" in summary


def test_a_cell_shows_its_producer_and_its_measurements():
    one = pair(producer("1"), "1", lambda _: {"measurements": {"ms": 1.23456, "bytes": 123456}})
    text = printed(print_cell, run_of(one), one, None)
    for part in ("producer  export-writer1", "export.writer==1", "ms 1.235, bytes 123456"):
        assert part in text


def test_a_failed_setup_is_not_printed_again_for_each_pair():
    why = "setup `make` exited with code 1"
    stopped = replace(producer("1"), status="error", message=why, tests=(), artifacts=())
    cells = [replace(stopped, stage="setup"), pair(stopped, "1"), pair(stopped, "2")]
    lines = printed(lambda out: [Progress(out, 3).finished(one) for one in cells])
    assert lines.count("no artifact from export-writer1") == 2
    assert (lines + terminal(*cells)).count(why) == 1
    assert printed(print_cell, run_of(*cells), cells[1], None).count(why) == 1


def test_diff_lists_the_largest_moves_and_sums_up_the_rest():
    def timed(values):
        tests = [result(f"test_{n}", measurements={"ms": value}) for n, value in enumerate(values)]
        return run_of(cell("1", tests=tests))

    text = squeezed(printed(print_diff, diff(timed([10] * 100), timed([10.1] * 98 + [19, 2]))))
    assert "ms moved in 100 tests, by a median of +1.0%\n 10 -> 2 -80.0% m-lib1" in text
    assert "10 -> 19 +90.0%" in text
    assert len(text.splitlines()) < 12
    assert text.endswith("100 measurements moved, and nothing else changed in 1 cell\n")
    assert "1.0 -> 1.00001" in printed(print_diff, diff(timed([1.0]), timed([1.00001])))

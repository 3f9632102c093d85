"""A cell that passed only in part, because of known bugs, must not look as if it worked."""

import io

import pytest
from support.sample_pairs import pair, producer
from support.sample_runs import cell, result

from compatmatrix.reports.cell_view import print_cell
from compatmatrix.reports.markdown import markdown
from compatmatrix.reports.progress import Progress
from compatmatrix.reports.terminal import print_run
from compatmatrix.reports.text import Printer
from compatmatrix.results.record import Run

UNLOADED = result("tests/test_models.py", "known-bug", collection=True)
STOPPED = result("test_b", "known-bug")


@pytest.mark.parametrize(
    ("stopped", "in_terminal", "in_markdown"),
    [
        ([STOPPED], "1 of 2 pass", "in 1 of 2 tests"),
        ([UNLOADED], "1 file not loaded", "in 1 whole file"),
        ([UNLOADED, STOPPED], "1 file not loaded", "in 1 whole file and in 1 of 2 tests"),
    ],
)
def test_no_view_says_that_a_limited_cell_works(stopped, in_terminal, in_markdown):
    limited = cell("1", tests=[result("test_a"), *stopped])
    run = Run(run="r", status="passed", cells=(limited,))
    stream = io.StringIO()
    out = Printer(stream)
    Progress(out, 1).finished(limited)
    print_run(out, run, None)
    print_cell(out, run, limited, None)
    text = stream.getvalue()
    assert text.startswith("limited    m-lib1")
    assert f"\n  limited ({in_terminal})\n" in text
    assert "1 passed (1 limited)" in text
    assert "\nm-lib1  limited\n" in text
    assert f"| ⚠️ known bug loops {in_markdown} |" in markdown(run)


def test_an_artifact_that_passed_is_not_taken_to_be_like_its_limited_pair():
    def serve(name):
        return {"outcome": "known-bug" if name == "b" else "passed"}

    stream = io.StringIO()
    one = pair(producer("1", a="passed", b="passed"), "1", serve)
    print_run(Printer(stream), Run(run="r", cells=(one,)), None)
    assert "limited (1 of 2 pass)" in stream.getvalue()
    assert "the same for" not in stream.getvalue()

"""The step summary and annotations, against GitHub's limits."""

import re

import pytest
from markdown_it import MarkdownIt
from support.sample_runs import cell, every_kind, hostile, record, result

from compatmatrix.reports import github


def many_causes(count):
    words = ["".join(chr(97 + int(digit)) for digit in str(n)) for n in range(count)]
    tests = [[result("é%" * 3000, "failed", f"{word}Error: {'é%' * 3000}")] for word in words]
    return [cell(str(n), "failed", t, allowed=n % 2 == 0) for n, t in enumerate(tests)]


def test_annotations_keep_to_the_limits_and_say_what_is_left(tmp_path):
    run, _, store = record(tmp_path, many_causes(30))
    lines = github.annotations(run, store, tmp_path)
    assert [line.split()[0] for line in lines] == ["::error"] * 10 + ["::warning"] * 10
    assert max(len(line.encode()) for line in lines) <= 4096
    assert "And 6 more errors" in lines[9]


def test_an_annotation_points_at_the_line_within_the_repository(tmp_path):
    (tmp_path / "a,b" / "tests").mkdir(parents=True)
    (tmp_path / "a,b" / "tests" / "test_it.py").touch()
    run, _, store = record(tmp_path / "a,b", [cell("1", "failed")])
    (line,) = github.annotations(run, store, tmp_path)
    assert line.startswith("::error title=ValueError%3A no,file=a%2Cb/tests/test_it.py,line=7::")
    assert "file=" not in github.annotations(run, store, tmp_path / "elsewhere")[0]


def test_the_summary_has_causes_changes_and_flags(tmp_path):
    record(tmp_path, [cell("4.0", packages={"lib": "3.9"})])
    run, _, store = record(tmp_path, every_kind())
    summary = github.summary(run, store, github.SUMMARY_BYTES, "out.zip").decode()
    for part in ("❌ compatmatrix: Failed", "#### ValueError: no", "lib 3.9 -&gt; 4.0", "forced"):
        assert part in summary
    assert "compatmatrix repro m-lib4.0 --from out.zip" in summary
    assert summary.index("why it is error") < summary.index("why it is conflict (allowed)")


@pytest.mark.parametrize("room", [-5, 0, 100, 300, 5000])
def test_the_summary_fits_in_the_room_that_is_left(tmp_path, room):
    run, _, store = record(tmp_path, many_causes(10))
    summary = github.summary(run, store, room)
    assert len(summary) <= max(room, 0)
    assert ("Cut short" in summary.decode()) == (room >= 300)


@pytest.mark.parametrize("status", ["cancelled", "running", "error"])
def test_a_run_without_a_verdict_is_not_green(tmp_path, status):
    run, _, store = record(tmp_path, [cell("1")], status=status)
    assert github.summary(run, store, 9000).decode().startswith("\n\n## ⚠️")
    assert github.annotations(run, store, tmp_path)[0].startswith("::error ")


def test_hostile_text_stays_text(tmp_path):
    run, _, store = hostile(tmp_path)
    lines = github.annotations(run, store, tmp_path)
    assert all(re.fullmatch(r"::(error|warning) title=[^:,]*::[^\x00-\x1f]*", x) for x in lines)
    assert "100%250A, é%0A::error::obeyed" in "".join(lines)
    html = (
        MarkdownIt("commonmark").enable("table").render(github.summary(run, store, 2**20).decode())
    )
    assert "&lt;/script&gt;" in html
    assert not re.search("<(script|img|a|em|!--)", html)

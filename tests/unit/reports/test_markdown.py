"""The support table, read back through a Markdown parser."""

import random

import pytest
from markdown_it import MarkdownIt
from support.sample_runs import HOSTILE, cell, every_kind, hostile, record, result

from compatmatrix.errors import UsageError
from compatmatrix.reports.columns import Column
from compatmatrix.reports.markdown import markdown
from compatmatrix.reports.markdown_text import text
from compatmatrix.reports.text import printable

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def table(source):
    rows, inside = [], False
    for token in PARSER.parse(source):
        inside = token.type == "tr_open" or (inside and token.type != "tr_close")
        if token.type == "tr_open":
            rows.append([])
        elif inside and token.type == "inline":
            rows[-1].append("".join(child.content for child in token.children))
    return rows


def with_columns(tmp_path, cells, **globs):
    run = record(tmp_path, cells)[0]
    return table(markdown(run, [Column(name, [glob], cells) for name, glob in globs.items()]))


def test_every_status_and_flag_is_said(tmp_path):
    source = markdown(record(tmp_path, every_kind())[0])
    assert [row[1:] for row in table(source)] == [
        ["lib", "Result"],
        ["1.0", "✅ works (forced dep==1)"],
        ["2.0", "✅ works (1 flaky test; stale known bug loops)"],
        ["3.0", "⚠️ known bug loops"],
        ["4.0", "❌ fails in 1 of 2 tests"],
        ["5.0", "🚫 versions conflict (allowed)"],
        ["6.0", "\N{HEAVY MINUS SIGN} not run: error"],
    ]
    assert "- **[loops](https://example.org/issues/1)**: Loops are unrolled." in source
    assert "1 cached" in source


def test_an_axis_goes_across_only_if_it_leaves_no_holes(tmp_path):
    cells = [cell(v, id=v + o, axes={"lib": v, "opset": o}) for v in "12" for o in "78"]
    assert table(markdown(record(tmp_path, cells)[0]))[0] == ["python", "lib", "opset 7", "opset 8"]
    assert table(markdown(record(tmp_path, cells[:3])[0]))[0][-2:] == ["opset", "Result"]


def test_the_installed_version_is_shown_and_equal_cells_are_told_apart(tmp_path):
    labels = {"a": "2.1", "b": "latest", "c": "latest"}
    cells = [cell("2.1.3", id=name, axes={"lib": label}) for name, label in labels.items()]
    rows = table(markdown(record(tmp_path, cells)[0]))[1:]
    assert [(row[0], row[2]) for row in rows] == [
        ("a", "2.1.3"),
        ("b", "latest (2.1.3)"),
        ("c", "latest (2.1.3)"),
    ]


@pytest.mark.parametrize("status", ["cancelled", "running", "error"])
def test_a_run_without_a_verdict_says_so_first(tmp_path, status):
    assert markdown(record(tmp_path, [cell("1")], status=status)[0]).startswith("> **Note:** This")


def test_columns(tmp_path):
    dense, lstm = "tests/a.py::test_dense", "tests/b.py::test_lstm[1]"
    cells = [
        cell("1", tests=[result(dense), result(lstm, "known-bug")]),
        cell("2", "failed", [result(dense, "failed"), result(lstm, "skipped")]),
        cell("3", "failed", [result(dense), result("tests/b.py", "failed", collection=True)]),
        cell("4", "failed", [result(dense), result(lstm), result("<exit>", "crashed")]),
        cell("5", "failed", [result("tests/conftest.py", "failed", collection=True)]),
        cell("6", "known-bug", [], bug="loops"),
        cell("7", "cancelled", [result(dense)]),
    ]
    rows = with_columns(tmp_path, cells, Dense="*dense*", LSTM="*::test_lstm")
    assert rows[0][2:] == ["Dense", "LSTM", "Notes"]
    assert [[entry.partition(" ")[2] for entry in row[2:]] for row in rows[1:]] == [
        ["works", "known bug loops", ""],
        ["fails", "not run", ""],
        ["works", "fails", ""],
        ["works", "works", "fails outside these columns"],
        ["fails", "fails", ""],
        ["known bug loops", "known bug loops", ""],
        ["not run: cancelled", "not run: cancelled", ""],
    ]


def test_a_glob_that_matches_nothing_is_refused(tmp_path):
    with pytest.raises(UsageError, match=r"--column A: no test matches '\*lsmt\*'"):
        with_columns(tmp_path, [cell("1")], A="*lsmt*")


def test_any_text_comes_back_as_it_went_in():
    chance = random.Random(0)
    samples = ["".join(chance.choices("\\`*_[]()<>&|#~!$:/a1; ", k=12)) for _ in range(500)]
    for sample in [HOSTILE, *samples]:
        shown = " ".join(printable(sample).split())
        assert table(f"| a |\n| - |\n| {text(sample)} |")[1] == [shown]


def test_hostile_text_makes_no_markup(tmp_path):
    source = markdown(hostile(tmp_path)[0])
    kinds = {child.type for token in PARSER.parse(source) for child in token.children or ()}
    assert kinds == {"text", "strong_open", "strong_close"}
    assert [len(row) for row in table(source)] == [4, 4, 4]
    assert not any(mark in source for mark in ("\x1b", "\x00", "\n::", "##[", "javascript:"))

"""Errors that are one cause, and differ in their numbers."""

import io

from support.sample_runs import cell, record, result

from compatmatrix.reports import github
from compatmatrix.reports.terminal import print_run
from compatmatrix.reports.text import Printer
from compatmatrix.reports.variants import variants
from compatmatrix.results.causes import causes


def failing(*errors):
    return [
        cell(str(number), "failed", [result("test_a", "failed", error)])
        for number, error in enumerate(errors)
    ]


def differences(*errors):
    (cause,) = causes(failing(*errors))
    return [
        ([piece.text for piece in variant.pieces if piece.differs], variant.cells)
        for variant in variants(cause)
    ]


def test_only_the_numbers_that_differ_are_marked():
    errors = [f"Fail: /tmp/{n}/m.onnx has IR 10, over {limit}" for n, limit in enumerate([8, 9, 8])]
    assert differences(*errors) == [(["8"], ["m-lib0", "m-lib2"]), (["9"], ["m-lib1"])]


def test_paths_and_addresses_make_no_variant():
    assert (
        differences("OSError: /tmp/a1/x.cc:17 at 0x7f01", "OSError: /tmp/b2/x.cc:19 at 0x7f02")
        == []
    )


def test_errors_that_differ_only_after_a_long_start_are_told_apart():
    start = "ValueError: " + "long " * 80
    assert len(differences(f"{start}in Gelu", f"{start}in Conv 2")) == 2


def test_the_terminal_and_the_summary_show_the_differences(tmp_path):
    start = "AssertionError: the outputs of the two runtimes differ by"
    run, _, store = record(tmp_path, failing(f"{start} 0.001", f"{start} 250.0"))
    stream = io.StringIO()
    print_run(Printer(stream), run, store)
    for text in (stream.getvalue(), github.summary(run, store, 2**20).decode()):
        assert "...of the two runtimes differ by 0.001 (1 cell)" in text
        assert "...of the two runtimes differ by 250.0 (1 cell)" in text


def test_an_excerpt_drops_what_lies_between_and_after_the_differences():
    filler = "a" * 100
    (cause,) = causes(failing(f"1 {filler} 3 {filler}", f"2 {filler} 4 {filler}"))
    excerpt = "".join(piece.text for piece in variants(cause)[0].excerpt())
    assert excerpt == f"1 {'a' * 29}...{'a' * 29} 3 {'a' * 29}..."

"""What matrix/publish_map.py makes of a run: the map's data, its summary and its news."""

import re

import pytest
from msgspec.structs import replace
from support.sample_stack import MATRIX, RELEASES, SCRIPT, WRONG, Stack, failed, stack_cells, usual

from compatmatrix.errors import UsageError

DOCS = MATRIX.parent / "docs"


@pytest.fixture
def stack(tmp_path):
    return Stack(tmp_path)


def spans(the_map, model, route, tool):
    (found,) = [
        one for m in the_map.models if m.name == model for one in m.routes if one.name == route
    ]
    return [(span.first, span.last, span.verdict, span.cause) for span in found.spans[tool]]


def test_releases_become_ranges_with_a_verdict_and_a_cause(stack):
    stack.publish(stack_cells(RELEASES[::-1]))
    made = stack.map()
    assert made.tools["onnxruntime"].releases == list(RELEASES)
    assert spans(made, "Pad-MaxPool.negative", "", "onnxruntime") == [
        (0, 0, "works", ""),
        (1, 2, "wrong", "pad-fusion"),
        (3, 3, "works", ""),
    ]
    assert spans(made, "Pad-MaxPool.negative", "optimisations off", "onnxruntime") == [
        (0, 3, "works", "")
    ]
    assert spans(made, "Activation-gelu", "tf2onnx", "onnxruntime") == [
        (0, 3, "unsupported", "no-erfc")
    ]
    assert spans(made, "Abs.empty", "", "tvm") == [(0, 0, "crash", "tvm-abort")]
    assert spans(made, "Pooling", "TFLite converter", "TFLite converter") == [(0, 0, "error", "")]
    audit = "compatmatrix bugs audit --locked map-tvm0.27.0-from-models-chains"
    assert made.causes["tvm-abort"].command == audit
    assert made.causes["pad-fusion"].command == (
        "compatmatrix run --locked map-onnxruntime1.11.0-from-models-chains"
        " -- 'test_runtime.py::test_optimised[Pad-MaxPool.negative.onnx]'"
    )


def test_a_fault_whose_entry_is_gone_is_unexplained_again(stack):
    def serve(*case):
        fields = usual(*case)
        return fields | {"outcome": "known-bug", "bug": "gone"} if "failures" in fields else fields

    (stack.root / "known-bugs.toml").write_text("")
    stack.publish(stack_cells(serve=serve))
    assert spans(stack.map(), "Pad-MaxPool.negative", "", "onnxruntime")[1] == (1, 2, "wrong", "")
    assert spans(stack.map(), "Abs.empty", "", "tvm") == [(0, 0, "crash", "")]
    assert "No entry explains 8 of them" in stack.summary.read_text()


def test_a_range_never_passes_over_a_release_with_no_result(stack):
    whole = stack_cells()
    lost = "map-onnxruntime1.10.1-from-models-layers"
    stopped = {"status": "error", "message": "no space in /var/cache/uv", "tests": ()}
    cells = [replace(cell, **stopped) if cell.id == lost else cell for cell in whole]
    stack.publish(cells)
    verdicts = [span[2] for span in spans(stack.map(), "Pooling", "tf2onnx", "onnxruntime")]
    assert verdicts == ["works", "untested", "works"]
    assert stack.map().gaps == [f"{lost}: no space in uv"]

    stack.publish(cells, [whole[0], *(cell for cell in whole if cell.id == lost)])
    assert spans(stack.map(), "Pooling", "tf2onnx", "onnxruntime") == [(0, 3, "works", "")]
    assert stack.map().gaps == []
    mended = stack.map()
    stack.publish(whole, [replace(cell, packages={}, **stopped) for cell in whole])
    assert stack.map() == mended


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        ("OSError: /tmp/pytest-of-me/a0/model.onnx is bad", "OSError: model.onnx is bad"),
        (r"OSError: C:\Users\me\model.onnx is bad", "OSError: model.onnx is bad"),
        ("OSError: see https://index.example/simple/x\n  now", "OSError: see ... now"),
        ("Error: no FlatBuffer./srv/env/a.py:7", "Error: no FlatBuffer.a.py:7"),
        ("Error: in graph/root/.cache/env/a.py", "Error: in grapha.py"),
        ("TypeError: <Var at 0x7f3a9c001230>", "TypeError: <Var at 0x...>"),
        ("KeyError: model/gelu/Erfc, 1/2", "KeyError: model/gelu/Erfc, 1/2"),
    ],
)
def test_an_error_holds_nothing_of_the_machine(stack, error, shown):
    stack.publish(stack_cells(["1.9.0"], lambda *_: failed(error, "load")))
    assert shown in stack.map().errors


def test_a_long_error_keeps_the_part_that_names_its_cause(stack):
    error = f"Fail: {'dump ' * 200}No Op registered for Erfc{' dump' * 200}"
    stack.publish(stack_cells(["1.9.0"], lambda *_: failed(error, "load")))
    assert any("dump No Op registered for Erfc dump" in one for one in stack.map().errors)


def test_a_runtime_that_was_not_given_a_suite_has_no_result_for_it(stack):
    stack.publish([cell for cell in stack_cells() if cell.id != "map-tvm0.27.0-from-models-chains"])
    assert spans(stack.map(), "Abs.empty", "", "tvm") == [(0, 0, "untested", "")]


def test_a_model_that_a_later_run_leaves_out_loses_its_results(stack):
    cells = stack_cells()
    skipped = [replace(test, outcome="skipped", message="disputed") for test in cells[1].tests]
    stack.publish(cells, [replace(cells[1], tests=tuple(skipped), artifacts=())])
    routes = [
        one for model in stack.map().models if model.suite == "chains" for one in model.routes
    ]
    assert [(route.note, route.spans) for route in routes] == [("Left out: disputed", {})] * 3


def test_the_summary_is_counted_and_replaces_only_the_generated_part(stack):
    stack.publish(stack_cells())
    first = stack.summary.read_text()
    assert first.startswith("# The map\n")
    assert (
        "34 results, recorded on 2026-12-30 on linux-x86_64. 8 are faults, with 3 causes" in first
    )
    assert "| chains | 2 | 1 | onnx 1.24.0 |" in first
    assert "| onnxruntime 1.12.0 | 5 | 1 | 0 | 0 | 0 | 4, from 1.9.0 |" in first
    assert "| onnxruntime 1.10.1 to 1.11.0 | Pad is folded into MaxPool |" in first
    assert "There is no new release, and no result has moved" in stack.publish(stack_cells())
    assert stack.summary.read_text() == first


def test_the_news_holds_a_new_release_against_the_one_that_it_replaces(stack):
    def serve(runtime, release, function, artifact):
        if release == "1.11.1" and artifact.startswith("Pooling"):
            return failed(f"{WRONG} <img>", "compare")
        return usual(runtime, release, function, artifact)

    stack.publish(stack_cells(RELEASES[:3]))
    news = stack.publish(stack_cells([*RELEASES[:2], "1.11.1"], serve))
    assert [line for line in news.splitlines() if line] == [
        "## Since the map of 2026-12-30",
        "### onnxruntime 1.11.1 is new: against 1.11.0",
        "**Broke: 1 model**",
        "- works → silently wrong: Pooling (tf2onnx). Not in the registry; the first says: "
        f"{WRONG} &lt;img&gt;",
        "**Fixed: 1 model**",
        "- silently wrong → works: Pad-MaxPool.negative. Pad is folded into MaxPool (pad-fusion)",
    ]
    news = stack.publish(stack_cells([*RELEASES[:2], "1.11.1", "1.12.0"]))
    assert "onnxruntime 1.11.1 is not new, and its results have moved" in news
    assert "1.12.0 is new: against 1.11.1\n\nIt broke nothing, and fixed nothing." in news


def test_a_new_release_that_gave_no_result_is_not_called_harmless(stack):
    stack.publish(stack_cells(RELEASES[:3]))
    stopped = {"status": "error", "message": "it does not install", "tests": ()}
    news = stack.publish([replace(c, **stopped) if "1.12" in c.id else c for c in stack_cells()])
    assert "**Has no result now: 6 models**" in news
    assert "broke nothing" not in news and "it does not install" in news


def test_bad_input_is_refused_before_anything_is_written(stack):
    cells = stack_cells()
    with pytest.raises(UsageError, match="has no cell of the map"):
        stack.publish([replace(cells[0], matrix="survey")])
    pruned = tuple(replace(one, digest="0" * 64) for one in cells[0].artifacts)
    with pytest.raises(UsageError, match="no longer in the cache: Activation-gelu"):
        stack.publish([replace(cells[0], artifacts=pruned)])
    stack.page.write_text("<html>")
    with pytest.raises(UsageError, match=r"map\.html is not a page that"):
        stack.publish(cells)
    assert stack.summary.read_text() == "# The map\n\n"


def test_the_committed_page_is_small_portable_and_agrees_with_its_summary():
    text = (DOCS / "map.html").read_text(encoding="utf-8")
    assert len(text.encode()) < 1_500_000
    assert not re.search(r"/(home|root|tmp|usr|Users)/|site-packages", text)
    the_map = SCRIPT["read_page"](DOCS / "map.html")
    assert (DOCS / "map.md").read_text(encoding="utf-8").endswith(SCRIPT["summary"](the_map))

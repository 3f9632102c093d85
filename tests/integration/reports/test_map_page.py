"""The map in a real browser."""

import pytest
from support.browsing import PHONE, colour, outside, search, settle, words
from support.sample_runs import HOSTILE
from support.sample_stack import MATRIX, Stack, failed, stack_cells

MODELS = ".models tbody th a"
CAUSES = ".entry > div > a"


@pytest.fixture
def show(open_page, tmp_path):
    def opened(fragment="", cells=None, **options):
        stack = Stack(tmp_path)
        stack.publish(cells or stack_cells())
        return open_page(stack.page, fragment, **options)

    return opened


def test_a_search_finds_layers_operators_and_errors(show):
    tab = show()
    gelu = (["Activation-gelu"], ["tf2onnx leaves Erfc in the graph"])
    fusion = "Pad is folded into MaxPool"
    expected = {
        "GELU": gelu,
        "max_pool": (["Pad-MaxPool.negative", "Pooling"], [fusion]),
        "pad onnxruntime 1.10": (["Pad-MaxPool.negative"], [fusion]),
        "pad onnxruntime 1.9": (["Pad-MaxPool.negative"], []),
        '"op registered"': gelu,
        "Load of my.onnx failed: No Op registered for Erfc at encoder_7": gelu,
        "round": (["Round.mixed"], []),
        "(_TensorLike)": ([], ["An old Keras cannot be imported"]),
        "gelu sigabrt": ([], []),
    }
    for query, answer in expected.items():
        search(tab, query)
        assert (words(tab, MODELS), words(tab, CAUSES)) == answer, query
    assert tab.inner_text("#showing").startswith("0 of 5 models match")


def test_the_kinds_of_fault_are_kept_apart(show):
    tab = show()
    expected = {
        "unsupported": ("Activation-gelu", "⊘ 1.9 to 1.12 not supported"),
        "error": ("Pooling", "! TFLite converter 2.21 raises an error"),
        "crash": ("Abs.empty", "✕ 0.27 crashes"),
        "wrong": ("Pad-MaxPool.negative", "≠ 1.10 to 1.11 silently wrong"),
    }
    colours = {colour(tab.locator(f".range.{verdict}")) for verdict in [*expected, "works"]}
    assert len(colours) == 5
    assert "No entry of the registry explains 1 of the faults" in tab.inner_text("header")
    for verdict, (model, label) in expected.items():
        tab.click(f"[data-verdict={verdict}]")
        assert words(tab, MODELS) == [model]
        assert words(tab, ".models .range:not(.dimmed)") == [label]
        tab.go_back()
    assert len(words(tab, MODELS)) == 5


def test_a_cause_has_its_boundary_workaround_link_and_reproducer(show):
    def facts():
        return dict(zip(words(tab, "dt"), words(tab, "dd"), strict=True))

    tab = show("#q=pad")
    tab.click(".models .range.wrong")
    assert "is wrong in 3 of 9 values" in tab.inner_text(".detail >> nth=0")
    tab.click(".said a")
    assert facts()["Seen in"] == "≠ onnxruntime 1.10 to 1.11 silently wrong"
    assert facts()["Boundary"] == "onnxruntime>=1.10,<1.12"
    assert facts()["Reproducer"] == "print('<b>0 for -1</b>')"
    assert facts()["In a checkout"].startswith("compatmatrix run --locked map-onnxruntime1.11.0")
    tab.click("text=← The map")
    assert tab.input_value("#search") == "pad"
    tab = show("#cause=no-erfc")
    assert facts()["Workaround"] == "Approximate it"
    assert tab.get_attribute("dd a", "href") == "https://example.org/issues/1"


def test_each_release_leads_to_what_it_broke_and_fixed(show):
    tab = show("#tool=onnxruntime&suite=gone&release=0&verdict=gone", viewport=PHONE)
    assert words(tab, ".releases tbody tr:nth-child(2) td") == ["4", "1", "", "", "1", "1", ""]
    assert outside(tab, ".range, th, td, select", PHONE["width"]) == []
    tab.click(".releases tbody tr:last-child td:last-child a")
    assert tab.url.endswith("change=fixed&release=1.12.0&suite=gone&tool=onnxruntime")
    assert words(tab, MODELS) == ["Pad-MaxPool.negative"]
    assert words(tab, CAUSES) == ["Pad is folded into MaxPool"]


def test_hostile_errors_stay_text_even_without_the_content_policy(show):
    cells = stack_cells(["1.9.0"], lambda *_: failed(HOSTILE, "load"))
    tab = show("#model=layers/Pooling", cells, bypass_csp=True)
    assert '<img src=x onerror="window.broken=1">' in tab.inner_text("#sections")
    assert "No entry of the registry explains this" in tab.inner_text("#sections")
    assert (tab.evaluate("window.broken"), tab.locator("img").count()) == (None, 0)


def test_the_committed_page_answers_offline(open_page):
    tab = open_page(MATRIX.parent / "docs" / "map.html", "#q=MaxPool")
    assert "maxpool_2d_default" in words(tab, MODELS)
    tab.click("text=Reset")
    tab.click(".models + .more")
    settle(tab)
    assert len(words(tab, MODELS)) == 200

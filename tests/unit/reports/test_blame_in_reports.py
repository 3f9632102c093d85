"""The part of a model that `check` blamed is shown with the failure, in every view."""

import io
import re
from xml.etree import ElementTree

from support.sample_runs import HOSTILE, cell, record, result

from compatmatrix.reports import github
from compatmatrix.reports.cell_view import print_cell
from compatmatrix.reports.junit import junit
from compatmatrix.reports.markdown import markdown
from compatmatrix.reports.terminal import print_run
from compatmatrix.reports.text import Printer
from compatmatrix.results.record import Blame


def views(root, blame):
    red = cell("1", "failed", [result("test_a", "failed", blame=blame)])
    run, folder, store = record(root, [red, cell("2")])
    whole = io.StringIO()
    print_run(Printer(whole), run, store)
    one = io.StringIO()
    print_cell(Printer(one), run, red, store)
    return {
        "show": whole.getvalue(),
        "show CELL": one.getvalue(),
        "markdown": markdown(run),
        "summary": github.summary(run, store, 2**20).decode(),
        "junit": junit(run, folder),
    }


def test_every_view_names_the_operator_the_node_and_the_reproducer(tmp_path):
    found = views(tmp_path, Blame("Gelu", "n3", "small/model.onnx", layer="act"))
    for name, text in found.items():
        assert "Gelu (node n3, from layer act); reproducer small/model.onnx" in text, name
    assert "| ❌ fails at Gelu |" in found["markdown"]
    failure = ElementTree.fromstring(found["junit"]).find(".//failure")
    assert failure.get("message") == "in Gelu, ValueError: no"


def test_a_fault_of_several_nodes_names_each_operator(tmp_path):
    found = views(tmp_path, Blame("Relu", "", "model.onnx", operators=("Conv", "Relu")))
    assert "  blame     Conv -> Relu; reproducer model.onnx\n" in found["show"]


def test_blame_stays_text(tmp_path):
    found = views(tmp_path, Blame(HOSTILE, HOSTILE, HOSTILE, layer=HOSTILE))
    for name, text in found.items():
        assert not re.search(r"[\x00\x1b]|^\s*::|##\[", text, re.MULTILINE), name
    assert "<" not in found["markdown"]

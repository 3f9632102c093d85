"""JUnit XML: its shape, and that it is red just when the run is."""

import re
from xml.etree import ElementTree

import pytest
from support.sample_runs import cell, every_kind, hostile, record, result

from compatmatrix.reports.junit import junit

# What junit-10.xsd allows in the elements that we write: attributes, then children.
PROBLEM = "type message", ""
ALLOWED = {
    "testsuites": ("name time tests failures errors", "testsuite"),
    "testsuite": ("name tests failures errors skipped time timestamp", "properties testcase"),
    "properties": ("", "property"),
    "property": ("name value", ""),
    "testcase": ("name classname time", "skipped error failure flakyFailure system-out"),
    "flakyFailure": ("type message", "stackTrace"),
    **dict.fromkeys(["skipped", "error", "failure"], PROBLEM),
    **dict.fromkeys(["system-out", "stackTrace"], ("", "")),
}


def parsed(run, folder, _store):
    root = ElementTree.fromstring(junit(run, folder))
    for element in root.iter():
        attributes, children = ALLOWED[element.tag]
        assert set(element.attrib) <= set(attributes.split())
        assert {child.tag for child in element} <= set(children.split())
        assert re.fullmatch(r"\d+\.\d{3}", element.get("time", "0.000"))
    for suite in [root, *root]:
        for count, tag in {"tests": "testcase", "failures": "failure", "errors": "error"}.items():
            assert int(suite.get(count)) == len(list(suite.iter(tag)))
    return root


def test_each_outcome_and_each_cell_without_tests_has_an_entry(tmp_path):
    root = parsed(*record(tmp_path, every_kind(), {"m-lib6.0": "the installer's log"}))
    found = {
        (case.get("classname"), case.get("name")): [(c.tag, c.get("type")) for c in case]
        for case in root.iter("testcase")
    }
    assert found == {
        ("m-lib1.0.tests.test_it", "test_a"): [],
        ("m-lib2.0.tests.test_it", "test_a"): [("flakyFailure", "flaky")],
        ("m-lib2.0.tests.test_it", "test_b"): [("system-out", None)],
        ("m-lib3.0.tests.test_it", "test_a"): [("skipped", "known-bug")],
        ("m-lib4.0.tests.test_it", "test_a"): [("failure", "failed")],
        ("m-lib4.0.tests.test_it", "test_b"): [],
        ("m-lib5.0", "cell (resolve)"): [("skipped", "allowed")],
        ("m-lib6.0", "cell (install)"): [("error", "error"), ("system-out", None)],
    }
    assert root.find(".//failure").get("message") == "at convert: ValueError: no"
    assert "https://example.org/issues/1" in root.find(".//skipped").get("message")
    names = {entry.get("name") for entry in root.iter("property")}
    assert {"forced", "cached", "allowed", "flaky", "stale", "axis.lib", "package.lib"} <= names


@pytest.mark.parametrize(
    ("cells", "fields", "red"),
    [
        ([cell("1"), cell("2", "failed", allowed=True)], {}, False),
        ([cell("1", "known-bug", [], bug="loops")], {}, False),
        ([cell("1", "conflict")], {}, True),
        ([cell("1", "conflict", allowed=True)], {}, True),
        ([cell("1", "failed", [result("test_a", "stale")])], {}, True),
        ([cell("1", "error", [result("test_a", "skipped")])], {}, True),
        ([cell("1", "cancelled", [result("test_a")], allowed=True)], {}, True),
        *(([cell("1")], {"status": s}, True) for s in ("cancelled", "running", "error")),
    ],
)
def test_it_is_red_just_when_the_run_is_not_green(tmp_path, cells, fields, red):
    root = parsed(*record(tmp_path, cells, **fields))
    assert (int(root.get("failures")) + int(root.get("errors")) > 0) == red


def test_a_class_goes_in_the_classname_and_parameters_stay_whole(tmp_path):
    tests = [result("tests/a.py::Cases::test_b[x::y/z.py]")]
    case = parsed(*record(tmp_path, [cell("1", tests=tests)])).find(".//testcase")
    assert (case.get("classname"), case.get("name")) == (
        "m-lib1.tests.a.Cases",
        "test_b[x::y/z.py]",
    )


def test_hostile_text_stays_text(tmp_path):
    run, folder, store = hostile(tmp_path)
    case = parsed(run, folder, store).find(".//testcase")
    for text in (case.get("name"), case.find("failure").text, case.find("system-out").text):
        assert r"\x1b[2J\x00\uffff]]></script>" in text
        assert "\n::error::obeyed" in text and "##[error]" in text
    assert not re.search(r"^\s*::|##\[", junit(run, folder), re.MULTILINE)


def test_measurements_are_properties_of_the_suite(tmp_path):
    tests = [result("test_a[x]", measurements={"ms": 1.23456789, "error": 4e-07})]
    root = parsed(*record(tmp_path, [cell("1", tests=tests)]))
    properties = {one.get("name"): one.get("value") for one in root.iter("property")}
    assert properties["measurement.ms.tests/test_it.py::test_a[x]"] == "1.23456789"
    assert properties["measurement.error.tests/test_it.py::test_a[x]"] == "4e-07"

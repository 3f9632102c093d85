"""The parts of a test's id."""

import pytest

from compatmatrix.shared import test_ids

parse = test_ids.TestId.parse


@pytest.mark.parametrize(
    ("text", "path", "names", "parameters"),
    [
        ("tests", "tests", (), ""),
        ("a[1]/b.py::test_it", "a[1]/b.py", ("test_it",), ""),
        ("b.py::Class::test_it[x::y[0]]", "b.py", ("Class", "test_it"), "[x::y[0]]"),
    ],
)
def test_an_id_comes_apart_and_together_again(text, path, names, parameters):
    test_id = parse(text)
    assert (test_id.path, test_id.names, test_id.parameters) == (path, names, parameters)
    assert str(test_id) == text
    assert str(test_id.function) + parameters == text


@pytest.mark.parametrize(
    ("place", "expected"),
    [(".", True), ("./tests/", True), ("tests/a.py", True), ("test", False), ("tests/a", False)],
)
def test_an_id_is_under_its_file_and_folders(place, expected):
    assert parse("tests/a.py::test_it").is_under(place) is expected

"""The registry in matrix/known-bugs/."""

import pytest

from compatmatrix.config.load import load_config
from compatmatrix.results.patterns import Patterns
from compatmatrix.shipped_files import shipped_folder

SHIPPED = load_config(shipped_folder() / "compatmatrix.toml")
WRONG = "WrongOutputError: output 'y' is wrong in 2 of 3 values, such as -2 for 0"


def test_the_matrix_file_names_every_registry_file():
    on_disk = sorted(f"known-bugs/{path.name}" for path in SHIPPED.root.glob("known-bugs/*"))
    assert list(SHIPPED.registries) == on_disk


def test_the_silently_wrong_answers_are_those_with_a_reproducer():
    wrong = {bug_id for bug_id, bug in SHIPPED.bugs.items() if bug.kind == "wrong"}
    assert wrong == {path.stem for path in SHIPPED.root.glob("reproducers/*.py")}


def test_each_entry_of_the_map_says_its_kind():
    for bug_id, bug in SHIPPED.bugs.items():
        if any(glob.startswith("suites/map/") for glob in bug.tests):
            assert bug.kind, bug_id


@pytest.mark.parametrize(
    ("bug_id", "error", "matches"),
    [
        ("onnxruntime-pad-maxpool", f"{WRONG} (operators: Pad, MaxPool)", True),
        ("onnxruntime-pad-maxpool", f"{WRONG} (operators: MaxPool)", False),
        ("tf2onnx-erfc", "No Op registered for Erfc with domain_version of 17", True),
        ("tf2onnx-erfc", "No Op registered for Erf with domain_version of 8", False),
    ],
)
def test_patterns_fit_the_words_of_check(bug_id, error, matches):
    assert Patterns().found(SHIPPED.bugs[bug_id].error, [error]) == matches

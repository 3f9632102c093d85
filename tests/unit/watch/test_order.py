"""Which cells and tests `watch` runs first."""

import pytest
from msgspec.structs import replace

from compatmatrix.execute.runner import Batch
from compatmatrix.history.store import RunStore
from compatmatrix.jobs.watch.order import Order
from compatmatrix.plan.cells import Cell, EnvironmentSpec
from compatmatrix.results.record import CellResult, TestResult


def cell(name, tests="tests", producer=None):
    spec = EnvironmentSpec("3.11")
    return Cell(name, "m", {}, {}, {}, name, spec, (tests,), {}, (), False, (), producer=producer)


def result(name, red=False, slow=10.0):
    tests = (
        TestResult("tests/test_slow.py::test_it", "passed", duration=slow),
        TestResult("tests/test_quick.py::test_it", "failed" if red else "passed", duration=0.1),
    )
    status = "failed" if red else "passed"
    return CellResult(id=name, matrix="m", axes={}, status=status, tests=tests, duration=slow + 1)


@pytest.fixture
def order(tmp_path):
    return Order(RunStore(tmp_path))


@pytest.fixture
def edit(order, tmp_path):
    def write(name):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
        order.note_edits([str(tmp_path / name)])

    return write


def test_red_cells_and_their_producers_go_before_edited_and_new_ones(order, edit):
    producer = cell("producer", "export")
    cells = [cell("other", "other"), cell("edited"), cell("new"), producer]
    cells.append(cell("red", producer=producer))
    for name in ("other", "edited", "producer", "red"):
        order.note_result(result(name, red=name == "red"))
    edit("tests/test_new.py")
    assert order.urgency(cells) == {"other": 0, "edited": 1, "new": 1, "producer": 2, "red": 2}


def test_a_first_look_has_the_red_tests_and_the_edited_files(order, edit):
    batch = Batch(cells=[cell("green"), cell("red"), cell("quick")])
    for last in (result("green"), result("red", red=True), result("quick", red=True, slow=0.5)):
        order.note_result(last)
    edit("tests/helper.py")
    assert order.first_look(batch) == {"red": ("tests/test_quick.py::test_it",)}
    edit("tests/test_new.py")
    assert order.first_look(batch)["green"] == ("tests/test_new.py",)
    assert order.first_look(replace(batch, pytest_args=("tests/test_slow.py",))) == {}
    edit("tests/test_slow.py")
    assert order.first_look(batch) == {}
    order.forget_edits()
    assert list(order.first_look(batch)) == ["red"]

"""The screen of `watch`."""

import re

import pytest

from compatmatrix.reports.watch_screen import WatchScreen
from compatmatrix.results.record import CellResult, Planned, Run, TestResult, planned


def cell(number, status="passed"):
    tests = (TestResult("test_it.py::test_it", status, message="ValueError: no"),)
    return CellResult(
        id=f"m-{number}", matrix="m", axes={"lib": str(number)}, status=status, tests=tests
    )


def screen_after(cells):
    screen = WatchScreen()
    screen.started([planned(one) for one in cells])
    for one in cells:
        screen.finished(one)
    screen.ended(Run(run="1", status="passed", cells=tuple(cells)))
    return screen


@pytest.mark.parametrize("problem", ["", "line 3 is not TOML"])
def test_no_pass_stands_after_an_edit(problem):
    screen = screen_after([cell(1), cell(2)])
    assert "\n".join(screen.lines(24)).count("passed") == 4
    screen.edited(["test_it.py"])
    if problem:
        screen.broken(problem)
    text = "\n".join(screen.lines(24))
    assert re.findall(r"(?:was )?passed", text) == ["was passed"] * 2
    assert problem in text and "\x1b[32m" not in text


@pytest.mark.parametrize("height", [1, 5, 16, 24])
def test_a_grid_that_is_too_tall_leaves_room_for_a_failure_in_its_hidden_part(height):
    lines = screen_after([*map(cell, range(60)), cell(60, "failed")]).lines(height)
    assert len(lines) <= height
    assert "1 failed" in lines[0]
    assert height == 1 or any("ValueError: no" in line or "more lines" in line for line in lines)
    assert height < 16 or any("in m-60" in line for line in lines)


def test_pairs_that_are_waiting_have_their_places_in_the_grid():
    screen = WatchScreen()
    pairs = [
        Planned(f"{made}-{lib}", "serve", {"lib": lib}, made, {"export.lib": made})
        for made in "12"
        for lib in "12"
    ]
    screen.started(pairs)
    screen.progress("2-1", "installing")
    rows = [re.sub(r"\x1b\[[\d;]*m", "", line).split() for line in screen.lines(24)[-2:]]
    assert rows == [["1", "waiting", "installing"], ["2", "waiting", "waiting"]]

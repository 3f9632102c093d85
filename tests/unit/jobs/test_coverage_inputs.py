"""Which cells have coverage data, and which file of the checkout each measured file is."""

import zipfile

import msgspec
import pytest

from compatmatrix.builds.scanner import Scanner
from compatmatrix.builds.wheels import Wheel
from compatmatrix.config.requirements import Local
from compatmatrix.history.coverage_data import CoverageNote, MeasuredFile, data_files, source_digest
from compatmatrix.history.store import COVERAGE_NOTE, RunFolder
from compatmatrix.jobs.coverage_cells import doubts_about, sort_cells
from compatmatrix.jobs.coverage_paths import CheckoutPaths, sources_of_installed
from compatmatrix.results.record import CellResult, Run, TestResult


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def sorted_cell(tmp_path, change=None, **fields):
    """Sort one cell that measured, after `change` has had its folder."""
    folder = RunFolder(tmp_path)
    home = folder.cell_folder("c")
    write(home, {".coverage": b"data"})
    write(home, {COVERAGE_NOTE: msgspec.json.encode(CoverageNote(list(data_files(home))))})
    if change:
        change(home)
    cell = CellResult(**{"id": "c", "matrix": "m", "axes": {}, "status": "passed"} | fields)
    return sort_cells(Run(run="r", cells=(cell,)), folder)


def empty(home):
    for path in home.iterdir():
        path.unlink()


@pytest.mark.parametrize(
    ("change", "fields", "reason", "expected"),
    [
        (lambda home: (home / ".coverage").unlink(), {}, "gone or damaged", True),
        (lambda home: write(home, {".coverage": b"da"}), {}, "gone or damaged", True),
        (lambda home: write(home, {COVERAGE_NOTE: b"\xff"}), {}, "gone or damaged", True),
        (lambda home: (home / COVERAGE_NOTE).unlink(), {}, "older compatmatrix", True),
        (empty, {"status": "cancelled", "message": "interrupted"}, "interrupted", True),
        (empty, {"status": "error", "stage": "install"}, "error", True),
        (empty, {"status": "error", "allowed": True}, "error", False),
        (empty, {"status": "conflict", "stage": "resolve"}, "conflict before its tests", False),
        (empty, {}, "did not measure", False),
    ],
)
def test_a_cell_without_data_is_named(tmp_path, change, fields, reason, expected):
    measured, (gap,) = sorted_cell(tmp_path, change, **fields)
    assert measured == []
    assert reason in gap.reason
    assert gap.expected is expected


@pytest.mark.parametrize(
    ("fields", "doubts"),
    [
        ({}, []),
        ({"partial": True}, ["only some tests were selected in c"]),
        ({"status": "failed"}, ["the run was not green in c"]),
        (
            {"status": "known-bug", "tests": (TestResult("t", "crashed"),)},
            ["a process died, and what it had measured was lost, in c"],
        ),
    ],
)
def test_data_that_may_be_less_than_usual_counts_with_a_warning(tmp_path, fields, doubts):
    measured, missing = sorted_cell(tmp_path, **fields)
    assert missing == []
    assert doubts_about(measured) == doubts


def test_an_installed_file_is_found_by_its_content_in_any_layout(tmp_path):
    project = {
        "lib/a.py": b"a\r\n",  # The build renames the folder.
        "old/pkg/a.py": b"another",
        "lib/sub/__init__.py": b"",
        "tests/__init__.py": b"",
        "lib/_version.py": b"ask git",
        "build/lib/pkg/_version.py": b"1.0",
        "single.py": b"single",
    }
    members = {
        "pkg/a.py": b"a\n",
        "pkg/sub/__init__.py": b"",
        "pkg/_version.py": b"1.0",
        "pkg-1.data/purelib/single.py": b"single",
    }
    write(tmp_path / "project", project)
    with zipfile.ZipFile(tmp_path / "w.whl", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    wheel = Wheel(tmp_path / "w.whl", "", "pkg", "1", (), (), Local("../project"))
    expected = {
        "pkg/a.py": "../project/lib/a.py",
        "pkg/sub/__init__.py": "../project/lib/sub/__init__.py",
        "pkg/_version.py": None,
        "single.py": "../project/single.py",
    }
    (tmp_path / "matrix").mkdir()
    scanner = Scanner(tmp_path / "matrix", [])
    assert sources_of_installed([*expected, "pkg/gone.py"], [wheel], scanner) == expected


def test_each_kind_of_change_is_noticed(tmp_path):
    now = source_digest(b"now")
    then = source_digest(b"then")
    write(tmp_path, dict.fromkeys(["same.py", "edited.py", "aliased.py", "test.py"], b"now"))
    sources = {f"p/{name}": name for name in ("same.py", "edited.py", "aliased.py")}
    note = CoverageNote(
        files={
            "1": MeasuredFile("installed", "p/same.py"),
            "2": MeasuredFile("installed", "p/edited.py"),
            "3": MeasuredFile("installed", "p/removed.py"),
            "4": MeasuredFile("installed", "p/built.py"),
            "5": MeasuredFile("checkout", "aliased.py", now),
            "6": MeasuredFile("checkout", "test.py", then),
            "7": MeasuredFile("elsewhere", "flask/app.py"),
            "8": MeasuredFile("checkout", "src/p/built.py", then),
        },
        installed={"p/same.py": now, "p/edited.py": then, "p/aliased.py": then},
    )
    checkout = CheckoutPaths(tmp_path, sources | {"p/built.py": None})
    paths = checkout.of(note)
    assert paths == {"1": "same.py", "2": "edited.py", "5": "aliased.py", "6": "test.py"}
    assert checkout.changed == {"edited.py", "p/removed.py", "aliased.py", "test.py"}
    assert checkout.outside == {"p/built.py", "src/p/built.py", "flask/app.py"}

"""Each cell keeps its own coverage data and reports, also from the cache and in a bundle."""

import shutil
import zipfile

import pytest

COVERAGE = ["--cov=lib", "--cov-report=xml", "--cov-report=html", "--junitxml=out/junit.xml"]


@pytest.fixture
def measured(project):
    project.matrix('deps = ["pytest-cov"]\naxes.mode = { values = ["a", "b"], env = "MODE" }')
    project.write("lib/__init__.py", "def a():\n    return 1\ndef b():\n    return 1\n")
    project.tests("""
        import os, lib
        def test_it(): assert getattr(lib, os.environ["MODE"])()
    """)
    return project


def kept(project, result):
    """Return the files of a run's cells, apart from their records and logs."""
    cells = project.root / ".compatmatrix/runs" / result.json["run"] / "cells"
    files = [path for path in cells.rglob("*") if path.is_file()]
    return {
        path.relative_to(cells).as_posix(): path.read_bytes()
        for path in files
        if path.name not in ("result.json", "log.txt")
    }


def test_each_cell_has_its_own_reports_and_the_cache_gives_the_same(measured, tmp_path):
    first = measured.run("--", *COVERAGE, code=0)
    files = kept(measured, first)
    assert b'number="2" hits="1"' in files["m-mode_a/reports/coverage.xml"]
    assert b'number="2" hits="0"' in files["m-mode_b/reports/coverage.xml"]
    for name in (".coverage", "reports/junit.xml", "reports/htmlcov/index.html"):
        assert {f"m-mode_a/{name}", f"m-mode_b/{name}"} <= files.keys()
    assert "coverage.xml is only the last cell's report" in first.err
    assert "m-mode_a/reports" in measured.cli("show", "m-mode_a", code=0).out

    again = measured.run("--bundle", tmp_path / "run.zip", "--", *COVERAGE, code=0)
    assert [cell["cached"] for cell in again.json["cells"]] == [True, True]
    assert kept(measured, again) == files
    with zipfile.ZipFile(tmp_path / "run.zip") as bundle:
        assert bundle.read("cells/m-mode_a/.coverage") == files["m-mode_a/.coverage"]
    merged = kept(measured, measured.cli("merge", "--json", tmp_path / "run.zip", code=0))
    assert merged["m-mode_b/.coverage"] == files["m-mode_b/.coverage"]
    assert merged["m-mode_b/reports/coverage.xml"] == files["m-mode_b/reports/coverage.xml"]


def test_a_report_also_arrives_where_it_was_asked_for(measured, tmp_path):
    arguments = ["m-mode_a", "--", "--cov=lib", f"--cov-report=xml:{tmp_path}/c.xml", COVERAGE[-1]]
    places = [tmp_path / "c.xml", measured.root / "out/junit.xml"]
    assert measured.run(*arguments, code=0).cell["warnings"] == []
    contents = [place.read_bytes() for place in places]
    places[0].unlink()
    shutil.rmtree(measured.root / "out")
    assert measured.run(*arguments, code=0).cell["cached"]
    assert [place.read_bytes() for place in places] == contents


def test_a_report_of_everything_holds_only_the_users_code(measured):
    result = measured.run("m-mode_a", "--", "--cov", "--cov-report=lcov", code=0)
    lines = kept(measured, result)["m-mode_a/reports/coverage.lcov"].splitlines()
    files = {line for line in lines if line.startswith(b"SF:")}
    assert files == {b"SF:lib/__init__.py", b"SF:tests/test_it.py"}


def test_a_report_with_a_secret_is_not_kept_or_cached(project):
    project.matrix('pass-env = ["API_TOKEN"]')
    project.tests("""
        import os
        def test_it(record_property): record_property("token", os.environ["API_TOKEN"])
    """)
    result = project.run("--", "--junitxml=junit.xml", env={"API_TOKEN": "hunter2hunter2"}, code=0)
    assert kept(project, result) == {}
    assert result.cell["not_cached"] == "one of its reports holds a secret"
    assert (project.root / "junit.xml").exists()


def test_coverage_with_no_report_named(measured):
    assert measured.run("m-mode_a", "--", "--cov=lib", code=0).cell["status"] == "passed"

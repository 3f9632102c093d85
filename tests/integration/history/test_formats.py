"""What an earlier release wrote still opens, and what a later one wrote is refused by name.

tests/fixtures/format-1 is real output. Never write it again: add a folder for a new format.
"""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest

from compatmatrix.machine import platform_name

ROOT = Path(__file__).parents[3]
SAMPLE = ROOT / "tests/fixtures/format-1"
STATUSES = {"m-py3.11-lib1.0": "passed", "m-py3.11-lib2.0": "failed", "m-py3.11-lib3.0": "conflict"}
RESULTS = json.loads((ROOT / "docs/schemas/results.schema.json").read_text(encoding="utf-8"))


@pytest.fixture
def sample(project):
    """The sample project, with its locks as this platform's and its run as the last one."""
    for name in ("compatmatrix.toml", "known-bugs.toml", "run.zip"):
        shutil.copy(SAMPLE / name, project.root)
    shutil.copytree(SAMPLE / "locks", project.root / "locks/m" / platform_name())
    run = json.loads((SAMPLE / "run/run.json").read_text(encoding="utf-8"))["record"]["run"]
    shutil.copytree(SAMPLE / "run", project.root / ".compatmatrix/runs" / run)
    return project


def test_the_sample_locks_are_still_up_to_date(sample, index):
    """Or an upgrade of compatmatrix would fail every user's `--locked`."""
    assert "3 locked, 0 changed, 1 in conflict" in sample.cli("lock", "--check", code=0).out
    assert sample.cli("list", code=0).out.split() == list(STATUSES)
    assert index.requests == []


@pytest.mark.skipif(platform_name() != "linux-x86_64", reason="such a plan is for one platform")
def test_the_sample_strategy_is_still_up_to_date(sample, index):
    sample.cli("lock", "--check", "--strategy", "extremes", code=0)
    assert index.requests == []


@pytest.mark.parametrize("source", ["last", "run.zip"])
def test_the_sample_run_opens(sample, source):
    shown = sample.cli("show", "--json", "--run", source, code=0)
    assert shown.statuses == STATUSES
    failed = shown.json["cells"][1]
    assert failed["packages"]["lib"] == "2.0"
    assert [(t["outcome"], t["bug"], t["stage"]) for t in failed["tests"]] == [
        ("failed", None, "convert"),
        ("known-bug", "b", None),
        ("skipped", None, None),
    ]


@pytest.mark.parametrize(
    ("file", "command", "what"),
    [
        ("locks/m/*/*lib1.0.txt", "lock", "a lock"),
        ("locks/m/*/plan.json", "lock", "a plan"),
        (".compatmatrix/runs/*/run.json", "show", "a run record"),
    ],
)
def test_a_newer_format_is_refused_by_name(sample, file, command, what):
    (path,) = sample.root.glob(file)
    text = path.read_text(encoding="utf-8")
    for spelling in ("format: ", '"format": ', '"format":'):
        text = text.replace(f"{spelling}1", f"{spelling}2")
    path.write_text(text, encoding="utf-8")
    message = sample.cli(command, code=2).err
    assert f"{path.name}: {what} of format 2" in message and "upgrade compatmatrix" in message
    assert path.read_text(encoding="utf-8") == text


def test_a_real_run_fits_the_published_schema(project, index):
    index.add("lib", "1.0.0")
    project.matrix('axes.lib = ["1.0.0", "9.0.0"]')
    shutil.copy(SAMPLE / "known-bugs.toml", project.root)
    project.tests("""
        from compatmatrix.testing import requires
        def test_fails(): assert False
        @requires("absent")
        def test_guarded(): pass
    """)
    record = project.run("--shard", "1/1", code=1).json
    jsonschema.validate(record, RESULTS)
    record["cells"][0]["status"] = "fine"
    assert not jsonschema.Draft202012Validator(RESULTS).is_valid(record)

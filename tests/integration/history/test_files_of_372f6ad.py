"""The locks, runs and bundles that commit 372f6ad wrote open whole, and can still be used.

tests/fixtures/format-1/372f6ad is that commit's real output for the project in the same folder. Only
the paths of the machine were replaced, by /sample and /usr. Never write it again.
"""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from support.index import repack_installed, write_wheel

from compatmatrix.machine import platform_name

SAMPLE = Path(__file__).parents[2] / "fixtures/format-1/372f6ad"
WHOLE, SHARD_1, SHARD_2, CANCELLED, AUDIT = sorted((SAMPLE / "runs").iterdir())
RED = "m-py3.11-lib_latest-mode_fast"
on_its_platform = pytest.mark.skipif(
    platform_name() != "linux-x86_64", reason="locks are for one platform"
)


@pytest.fixture
def sample(project):
    shutil.copytree(SAMPLE, project.root, dirs_exist_ok=True)
    shutil.move(project.root / "runs", project.root / ".compatmatrix/runs")
    return project


@pytest.fixture
def installable(sample, index, tmp_path, need_python):
    """The index has the locked releases, and newer ones that only a new resolution would take."""
    need_python("3.11")
    for name in ("lib", "dep", "helper"):
        for version in ("1.0", "2.0", "3.0"):
            index.add(name, version)
    repack_installed(tmp_path, "setuptools")
    index.publish(next(tmp_path.glob("setuptools-*.whl")))
    # Today's pytest, and what it needs, stand in for the locked releases.
    lock = (SAMPLE / "locks/odd/linux-x86_64/odd-setup.txt").read_text(encoding="utf-8")
    for name, version in re.findall(r"(?m)^(\w+)==(\S+)", lock):
        (file,) = [file for file in index.files.values() if file["filename"].startswith(f"{name}-")]
        with zipfile.ZipFile(file["path"]) as wheel:
            code = {path: wheel.read(path) for path in wheel.namelist() if ".dist-info" not in path}
        index.publish(write_wheel(index.folder, name, version, code))
    return sample


def stored(run):
    """Return the record in a run's folder, read without compatmatrix."""
    header = json.loads((run / "run.json").read_bytes())
    files = [run / "cells" / cell["id"] / "result.json" for cell in header["planned"]]
    return header["record"] | {"cells": [json.loads(file.read_bytes()) for file in files]}


def with_only_the_keys_of(old, new):
    """Return `new` without the keys that later releases have added."""
    if isinstance(old, dict):
        return {key: with_only_the_keys_of(value, new[key]) for key, value in old.items()}
    if isinstance(old, list):
        return [with_only_the_keys_of(*pair) for pair in zip(old, new, strict=True)]
    return new


def verdicts(cells):
    return {
        cell["id"]: (cell["status"], {test["id"]: test["outcome"] for test in cell["tests"]})
        for cell in cells
    }


@pytest.mark.parametrize(
    ("run", "source"),
    [
        *((run, run.name) for run in (WHOLE, SHARD_1, CANCELLED, AUDIT)),
        (WHOLE, "whole.zip"),
        (SHARD_2, "shards/2.zip"),
    ],
)
def test_every_field_and_log_of_a_run_is_read(sample, run, source):
    shown = sample.cli("show", "--json", "--log", "--run", source, code=0).json
    assert with_only_the_keys_of(stored(run), shown) == stored(run)
    for log in run.glob("cells/*/log.txt"):
        assert shown["logs"][log.parent.name] == log.read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", ["html", "markdown", "junit"])
def test_reports_are_written_from_a_bundle(sample, kind):
    sample.cli("report", "--run", "whole.zip", "--format", kind, "-o", "report", code=0)
    assert "example.org/issues/1" in (sample.root / "report").read_text(encoding="utf-8")


def test_shards_merge_and_compare_with_the_whole_run(sample):
    assert list(sample.cli("merge", "shards", "--json", code=0).statuses.values()) == ["passed"] * 3
    compared = sample.cli("diff", "whole.zip", "--json", code=0).json
    assert ({cell["change"] for cell in compared["cells"]}, compared["unchanged"]) == ({"gone"}, 3)


@on_its_platform
def test_the_locks_and_the_plan_are_up_to_date_and_give_the_same_verdicts(installable):
    assert "8 locked, 0 changed" in installable.cli("lock", "--check", code=0).out
    failed = installable.run("--failed", "--locked", RED, "--", "-k", "not hangs", code=1)
    assert failed.outcomes == {"test_fails": "failed", "test_crashes": "crashed"}
    again = installable.run("--retries", "1", code=1).json
    assert verdicts(again["cells"]) == verdicts(stored(WHOLE)["cells"])
    for lock in SAMPLE.glob("locks/*/*/*"):
        assert (installable.root / lock.relative_to(SAMPLE)).read_bytes() == lock.read_bytes()


def test_a_bundles_failure_is_reproduced_with_its_kept_files(installable):
    command = ["repro", RED, "--from", "whole.zip", "--json", "--", "-k", "fails"]
    assert installable.cli(*command, code=1).json["reproduced"] is True
    (kept,) = installable.root.glob(".compatmatrix/repro/*/bundle-files/*/model.txt")
    assert kept.read_text() == "kept"

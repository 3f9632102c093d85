"""Pairs in shards, exports and the commands on known bugs."""

import os
import subprocess
import sys

import pytest

MATRIX = """
[matrix.export]
tests = ["export"]
axes.writer = ["1", "2"]

[matrix.serve]
tests = ["serve"]
consumes = "export"
axes.reader = ["1"]
"""
FIRST, SECOND = (f"serve-reader1-from-export-writer{number}" for number in "12")
EXPORTS = """
from compatmatrix.testing import measure, produce

def test_export():
    (produce("model") / "file").touch()
    measure("bytes", 0)
"""


@pytest.fixture
def pairs(project, index):
    index.add("reader", "1")
    for version in "12":
        index.add("codec", version)
        index.add("writer", version, requires=[f"codec=={version}"])
    project.write("compatmatrix.toml", MATRIX)
    project.write("export/test_export.py", EXPORTS)
    project.write("serve/test_serve.py", "def test_serve(artifact): pass")
    return project


def test_a_missing_shards_pairs_keep_their_producers_and_have_no_verdict(pairs):
    jobs = pairs.cli("export", "github", "-m", "serve", code=0).json["include"]
    assert [job["cells"] for job in jobs] == [["export-writer1", FIRST], ["export-writer2", SECOND]]
    pairs.run("-m", "serve", "--shard", jobs[0]["shard"], "--bundle", "1.zip", code=0)
    merged = pairs.cli("merge", "1.zip", "--json", code=3).json["cells"]
    assert [(c["id"], c["status"], c["producer"], c["producer_axes"]) for c in merged[2:]] == [
        (FIRST, "passed", "export-writer1", {"export.writer": "1"}),
        (SECOND, "error", "export-writer2", {"export.writer": "2"}),
    ]


def test_a_github_job_has_the_pythons_of_both_sides(pairs):
    matrix = MATRIX.replace("axes.writer", 'axes.python = ["3.9"]\naxes.writer')
    pairs.write("compatmatrix.toml", matrix + 'axes.python = ["3.12"]')
    jobs = pairs.cli("export", "github", "-m", "serve", code=0).json["include"]
    assert [job["pythons"] for job in jobs] == [["3.9", "3.12"]] * 2


def test_a_pair_is_exported_as_its_packages_and_never_as_tests(pairs):
    packages = pairs.cli("export", "requirements", "-m", "serve", code=0).out.splitlines()
    assert "reader==1" in packages
    assert not any(line.startswith("writer") for line in packages)
    assert "cannot hold a pair" in pairs.cli("export", "dockerfile", FIRST, code=2).err
    exported = pairs.cli("export", "tox", "-o", "tox.ini", "--json", code=0).json
    assert exported["cells"] == ["export-writer1", "export-writer2"]
    assert "left out 2 pairs of serve" in exported["warnings"][0]

    plugin = pairs.root / "compatmatrix-plugin"
    env = os.environ | {
        "PYTHONPATH": str(plugin),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "COMPATMATRIX_SETTINGS": str(plugin / "export-writer1.json"),
    }
    command = [sys.executable, "-m", "pytest", "-p", "compatmatrix.testing.plugin"]
    done = subprocess.run(command, cwd=pairs.root, env=env, capture_output=True, text=True)
    assert (done.returncode, "1 passed" in done.stdout) == (1, True)
    assert "this matrix has no producer" in done.stdout


def test_lock_list_and_check_read_a_condition_on_the_producer(pairs):
    rule = 'rules = { when = "export.writer==2", deps = ["reader>1"] }'
    pairs.write("compatmatrix.toml", MATRIX + rule)
    bug = 'bugs.clash = {{ title = "Clash", unreported = true, stage = "resolve", error = "reader", when = ["{}"] }}'
    pairs.write("known-bugs.toml", bug.format("export.codec<2"))
    pairs.cli("lock", code=1)
    pairs.write("known-bugs.toml", bug.format("export.codec>=2"))
    pairs.cli("lock", code=0)
    (listed,) = pairs.cli("bugs", "list", "--json", code=0).json["bugs"]
    assert listed["cells"] == [{"id": SECOND, "certain": True, "tests": []}]
    checked = pairs.cli("bugs", "check", pairs.write("freeze.txt", "reader==1"), "--json").json
    assert {bug["id"]: bug["undecided"] for bug in checked["bugs"]}["clash"] == ["export.codec>=2"]

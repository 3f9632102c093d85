import json
import shutil
import subprocess

import pytest
from support.project import Project

MATRIX = """
[matrix.m.axes]
lib = ["1.0.0", "2.0.0", "3.0.0"]
mode = { values = ["a", "b"], env = "MODE" }
"""


def outcomes(result):
    return [
        (
            cell["id"],
            cell["status"],
            cell["packages"],
            {t["id"]: t["outcome"] for t in cell["tests"]},
        )
        for cell in result.json["cells"]
    ]


def copy_of(project, name):
    """As on another machine: another path, and a cache of its own."""
    root = project.root.with_name(name) / "checkout"
    shutil.copytree(project.root, root)
    return Project(root, project.env | {"COMPATMATRIX_CACHE_DIR": str(root.with_name("cache"))})


def test_three_machines_give_the_outcomes_of_one_run(project, index, tmp_path):
    for version in ("1.0.0", "2.0.0", "3.0.0"):
        index.add("lib", version)
    project.matrix(MATRIX)
    project.tests("""
        import os, lib
        def test_it(tmp_path):
            (tmp_path / "model.bin").write_text("kept")
            assert (lib.__version__, os.environ["MODE"]) != ("2.0.0", "b"), "a marked failure"
    """)
    bundles = [tmp_path / "bundles" / f"shard-{n}" / "bundle.zip" for n in (1, 2, 3)]
    for n, bundle in enumerate(bundles, 1):
        shard = copy_of(project, f"machine {n}").run("--shard", f"{n}/3", "--bundle", bundle)
        assert [cell["axes"]["lib"] for cell in shard.json["cells"]] == [f"{n}.0.0"] * 2

    gate = Project(tmp_path / "no matrix file", project.env)
    merged = gate.cli("merge", tmp_path / "bundles", "--json", "--bundle", "all.zip", code=1)
    assert outcomes(merged) == outcomes(project.run(code=1))
    assert "a marked failure" in gate.cli("show", "--log", code=0).out
    assert [path.read_text() for path in gate.root.rglob("model.bin")] == ["kept"]
    assert outcomes(gate.cli("merge", "all.zip", "--json", code=1)) == outcomes(merged)

    partial = gate.cli("merge", bundles[0], bundles[2], "--json", code=3)
    assert list(partial.statuses.values()) == ["passed"] * 2 + ["error"] * 2 + ["passed"] * 2
    assert "shard 2/3 is missing" in partial.err
    assert "both shard 1/3" in gate.cli("merge", *bundles, bundles[0], code=2).err


def test_shards_in_one_folder_agree_although_each_leaves_locks_and_files(project):
    project.matrix()
    project.tests()
    for n in (1, 2):
        project.run("--shard", f"{n}/2", "--bundle", f"{n}.zip", "--junit", f"{n}.xml", code=0)
    for _ in range(2):
        assert "passed: 1 cell" in project.cli("merge", ".", "--bundle", "all.zip", code=0).out


def test_merge_names_what_differs(project, index):
    for version in ("1.0", "1.1"):
        index.add("helper", version)
    project.matrix('deps = ["helper"]')
    project.tests()
    project.cli("lock", code=0)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]

    def commit(root):
        for words in (["init"], ["add", "."], ["commit", "--allow-empty", "-m", "A commit"]):
            subprocess.run([*git, *words], cwd=root, check=True, capture_output=True)

    def edit_lock(other):
        (lock,) = other.root.glob("locks/m/*/*.txt")
        lock.write_text(lock.read_text().replace("helper==1.1", "helper==1.0"))

    commit(project.root)
    # The later shards are empty, so they install nothing.
    project.run("--shard", "2/3", "--bundle", "2.zip", code=0)
    bug = '[bugs.b]\ntitle = "t"\nunreported = true\nwhen = ["helper<1"]\nerror = "boom"\n'
    changes = {
        "different commits": (lambda other: commit(other.root), []),
        "their locks of": (edit_lock, []),
        "their tests": (lambda other: other.tests("def test_other(): pass"), []),
        "their known bugs": (lambda other: other.write("known-bugs.toml", bug), []),
        "packages or settings": (lambda other: other.matrix('deps = ["helper<1.1"]'), []),
        "pytest arguments": (lambda other: None, ["--", "-k", "ok"]),
    }
    for number, (message, (change, arguments)) in enumerate(changes.items()):
        other = copy_of(project, f"other{number}")
        change(other)
        other.run("--shard", "3/3", "--bundle", "3.zip", *arguments, code=0)
        assert message in other.cli("merge", "2.zip", "3.zip", code=2).err


def test_a_shard_of_allowed_conflicts_does_not_fail_its_job(project, index):
    index.add("lib", "1.0.0")
    index.add("lib", "2.0.0", requires=["pytest<1"])
    project.matrix('conflicts = "allow"\naxes = { lib = ["1.0.0", "2.0.0"] }')
    project.tests()
    assert project.run("--shard", "2/2", code=0).cell["status"] == "conflict"


def test_export_github_describes_the_shards_that_run_takes(project):
    project.matrix(MATRIX)
    project.tests()
    jobs = project.cli("export", "github", code=0).json["include"]
    assert [(job["shard"], len(job["cells"])) for job in jobs] == [(f"{n}/3", 2) for n in (1, 2, 3)]

    cells = [
        {"id": name, "matrix": "m", "axes": {}, "status": "passed", "duration": 10.0**n}
        for n, job in enumerate(jobs)
        for name in job["cells"]
    ]
    project.write("times.json", json.dumps({"run": "r", "cells": cells}))
    options = ["--durations", "times.json"]
    packed = project.cli("export", "github", "--max-jobs", 2, *options, "--json", code=0).json
    slow, rest = packed["matrix"]["include"]
    assert (slow["cells"], len(rest["cells"])) == (jobs[2]["cells"], 4)
    # The index has no lib, so these cells end before any install.
    assert (
        list(project.run("--shard", "1/2", *options, "--bundle", "1.zip").statuses) == slow["cells"]
    )
    project.run("--shard", "2/2", "--bundle", "2.zip")
    assert "split differently" in project.cli("merge", "1.zip", "2.zip", code=2).err


def test_export_github_packs_a_large_matrix_into_the_limit(project):
    versions = json.dumps([f"1.0.{n}" for n in range(30)])
    project.matrix(f"axes = {{ a = {versions}, b = {versions} }}")
    jobs = project.cli("export", "github", code=0).json["include"]
    assert len(jobs) == 256
    assert len({name for job in jobs for name in job["cells"]}) == 900


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["run", "--shard", "0/2"], 2, "is not I/N"),
        (["run", "--shard", "1/2", "--durations", "absent.json"], 2, "No such file"),
        (["run", "--shard", "1/2", "--durations", "compatmatrix.toml"], 2, "neither a bundle"),
        (["export", "github", "--max-jobs", "257"], 2, "at most 256"),
        (["merge", "tests"], 3, "every shard is missing"),
        (["merge", "compatmatrix.toml"], 2, "not a readable bundle"),
    ],
)
def test_bad_input_names_its_cause(project, arguments, code, message):
    project.matrix()
    project.tests()
    assert message in project.cli(*arguments, code=code).err

"""A container's limits, on made-up copies of the kernel's files, on a host of 64 cores and 256 GiB."""

import os
from types import SimpleNamespace

import psutil
import pytest

from compatmatrix.execute.pools import LocalPool
from compatmatrix.processes import cgroups
from compatmatrix.processes.memory import default_cap, free_memory

GIB = 2**30
VERSION_2 = {
    "cpu.max": "200000 100000",
    "memory.max": 4 * GIB,
    "memory.high": "max",
    "memory.current": 3 * GIB,
    "memory.stat": f"anon {GIB}\nactive_file {GIB}\ninactive_file {GIB}",
}
UNLIMITED_2 = {"cpu.max": "max 100000", "memory.max": "max", "memory.current": GIB}
CPU_1 = {"cpu.cfs_quota_us": 150000, "cpu.cfs_period_us": 100000}
MEMORY_1 = {
    "memory.limit_in_bytes": 4 * GIB,
    "memory.usage_in_bytes": 3 * GIB,
    "memory.stat": f"inactive_file 0\ntotal_active_file {GIB}\ntotal_inactive_file {GIB}",
}
UNLIMITED_1 = {"cpu.cfs_quota_us": -1, "cpu.cfs_period_us": 100000}
UNLIMITED_1 |= {"memory.limit_in_bytes": 9223372036854771712}
LIMITED_FROM_ABOVE = MEMORY_1 | UNLIMITED_1
LIMITED_FROM_ABOVE["memory.stat"] += f"\nhierarchical_memory_limit {4 * GIB}"


@pytest.fixture
def limits(tmp_path, monkeypatch):
    """Return `-j`, the memory cap and the free memory of a process in the group `own`."""
    host = SimpleNamespace(total=256 * GIB, available=200 * GIB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: host)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cgroups, "OWN_PROCESS", tmp_path)

    def measure(own=None, top="/", groups=None):
        if own:
            mounts = tmp_path / "the groups"
            spelt = str(mounts).replace(" ", r"\040")
            (tmp_path / "cgroup").write_text(f"4:memory:{own}\n3:cpu,cpuacct:{own}\n0::{own}\n")
            (tmp_path / "mountinfo").write_text(
                "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                f"31 20 0:31 {top} {spelt}/cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
                f"32 20 0:32 {top} {spelt}/memory rw - cgroup cgroup rw,memory\n"
                f"33 20 0:33 {top} {spelt}/unified rw - cgroup2 cgroup2 rw,nsdelegate\n"
            )
            for folder, files in groups.items():
                (mounts / folder).mkdir(parents=True, exist_ok=True)
                for name, value in files.items():
                    (mounts / folder / name).write_text(f"{value}\n")
        return LocalPool(None).slots, default_cap() / GIB, free_memory() / GIB

    return measure


@pytest.mark.parametrize(
    ("own", "top", "groups"),
    [
        ("/", "/", {"unified": VERSION_2}),
        ("/pod/box", "/", {"unified/pod": VERSION_2, "unified/pod/box": UNLIMITED_2}),
        ("/a:b", "/", {"unified/a:b": VERSION_2 | {"memory.max": "max", "memory.high": 4 * GIB}}),
        ("/../elsewhere", "/", {"unified": VERSION_2}),
        ("/docker/1f", "/docker/1f", {"cpu": CPU_1, "memory": MEMORY_1}),
        ("/job/step", "/", {"cpu": UNLIMITED_1, "cpu/job": CPU_1, "memory/job/step": MEMORY_1}),
        ("/task/1f", "/task/1f", {"cpu": CPU_1, "memory": LIMITED_FROM_ABOVE}),
    ],
)
def test_jobs_and_memory_follow_the_limits(limits, own, top, groups):
    assert limits(own, top, groups) == (2, 3, 3)


def test_without_limits_they_follow_the_host(limits):
    assert limits() == (64, 192, 200)
    groups = {"unified": UNLIMITED_2, "cpu": UNLIMITED_1, "memory": UNLIMITED_1}
    assert limits("/", groups=groups) == (64, 192, 200)


def test_the_smallest_container_still_runs_a_cell(limits):
    full = {"cpu.max": "10000 100000", "memory.max": GIB, "memory.current": 2 * GIB}
    assert limits("/", groups={"unified": full}) == (1, 0.75, 0)

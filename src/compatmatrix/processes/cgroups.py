"""The limits of a Linux container or service, which the system's own totals do not show.

A limit may be set on this process's control group or on any above it, in version 1 or 2 of the
kernel's interface. Where there is none, as on other systems, each function returns infinity.
"""

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

OWN_PROCESS = Path("/proc/self")


def cpu_limit() -> float:
    """Return the CPU time that this process and its children may use, in cores."""
    limits = [math.inf]
    for group in _groups("cpu"):
        version_1 = _words(group / "cpu.cfs_quota_us") + _words(group / "cpu.cfs_period_us")
        words = _words(group / "cpu.max") or version_1
        # No limit is spelt "max" or "-1".
        if len(words) == 2 and words[0].isdecimal():
            quota, period = map(int, words)
            limits.append(quota / period)
    return min(limits)


def memory_limit() -> float:
    """Return the most bytes that this process and its children may hold."""
    return min(map(_memory_limit_of, _groups("memory")), default=math.inf)


def memory_left() -> float:
    """Return the bytes that can still be taken before a limit is reached."""
    left = [_memory_limit_of(group) - _memory_held_by(group) for group in _groups("memory")]
    return max(0, min(left, default=math.inf))


def _memory_limit_of(group: Path) -> float:
    names = ("memory.max", "memory.high", "memory.limit_in_bytes")
    limits = [int(word) for name in names for word in _words(group / name) if word.isdecimal()]
    # Version 1 also tells of the limits on groups that a container cannot see.
    return min([*limits, _statistics(group).get("hierarchical_memory_limit", math.inf)])


def _memory_held_by(group: Path) -> int:
    """Leave out cached files, which an install fills the group with and the kernel can drop."""
    usage = _words(group / "memory.current") or _words(group / "memory.usage_in_bytes") or ["0"]
    statistics = _statistics(group)
    # In version 1, only the figures with this prefix include the groups below.
    prefix = "total_" if "total_inactive_file" in statistics else ""
    cached = sum(statistics.get(prefix + name, 0) for name in ("active_file", "inactive_file"))
    return max(0, int(usage[0]) - cached)


def _statistics(group: Path) -> dict[str, int]:
    rows = (line.split() for line in _lines(group / "memory.stat"))
    return {row[0]: int(row[1]) for row in rows if len(row) == 2 and row[1].isdecimal()}


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folder of this process's group, and of each one above it that is mounted."""
    for line in _lines(OWN_PROCESS / "cgroup"):
        _, controllers, path = line.split(":", 2)
        is_version_2 = not controllers
        if not is_version_2 and controller not in controllers.split(","):
            continue
        own = PurePosixPath(path)
        for top, mount_point in _mounts(None if is_version_2 else controller):
            # A container may have only its own part of the tree, under a name that it cannot see.
            is_inside = own.is_relative_to(top) and ".." not in own.parts
            inside = own.relative_to(top) if is_inside else PurePosixPath()
            yield from (mount_point / folder for folder in (inside, *inside.parents))


def _mounts(controller: str | None) -> Iterator[tuple[str, Path]]:
    """Yield the top group and the folder of each mount. None stands for those of version 2."""
    for line in _lines(OWN_PROCESS / "mountinfo"):
        place, _, file_system = line.partition(" - ")
        kind, *_, options = file_system.split(" ")
        is_version_1 = kind == "cgroup" and controller in options.split(",")
        if is_version_1 or (kind == "cgroup2" and controller is None):
            top, mount_point = map(_unescaped, place.split(" ")[3:5])
            yield top, Path(mount_point)


def _unescaped(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field)


def _words(path: Path) -> list[str]:
    return " ".join(_lines(path)).split()


def _lines(path: Path) -> list[str]:
    try:
        return [os.fsdecode(line) for line in path.read_bytes().splitlines()]
    except OSError:
        return []

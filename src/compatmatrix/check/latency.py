"""Which releases are slower than the fastest of their runtime.

A cell's timing is short, and other cells run beside it. So it only raises a suspicion, which runs
of one release at a time must then bear out.
"""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from compatmatrix.check.answer import Release

_SUSPECT = 1.5
_SLOWER = 1.3
_LEAST_GAP_MS = 1.0
"""A smaller gap may be the cost of a call from Python, and not of the model."""
_ROUNDS = 3

Timer = Callable[[Release], float]


def with_slower_marked(releases: Sequence[Release], time_alone: Timer) -> list[Release]:
    timed = {release.cell: release for release in releases}
    for runtime in dict.fromkeys(release.runtime for release in releases):
        working = [r for r in releases if r.runtime == runtime and r.latency_ms is not None]
        if working:
            timed |= {release.cell: release for release in _compared(working, time_alone)}
    return list(timed.values())


def _compared(working: Sequence[Release], time_alone: Timer) -> list[Release]:
    """Return the releases that were timed again, with their new figures."""
    fastest = min(working, key=_latency)
    suspects = [r for r in working if _is_slower(_latency(r), _latency(fastest), _SUSPECT)]
    timed_again: dict[str, Release] = {}
    for _ in range(_ROUNDS):
        if not suspects:
            break
        base = time_alone(fastest)
        suspects = [replace(release, latency_ms=time_alone(release)) for release in suspects]
        timed_again |= {r.cell: r for r in (replace(fastest, latency_ms=base), *suspects)}
        suspects = [r for r in suspects if _is_slower(_latency(r), base, _SLOWER)]
    timed_again |= {r.cell: replace(r, slower_than=fastest.version) for r in suspects}
    return list(timed_again.values())


def _is_slower(milliseconds: float, base: float, factor: float) -> bool:
    return milliseconds >= max(base * factor, base + _LEAST_GAP_MS)


def _latency(release: Release) -> float:
    return release.latency_ms or 0.0

"""Which releases are slower than the fastest of their runtime.

A cell's timing is short, and other cells run beside it. So it only raises a suspicion, which runs
of one release at a time must then bear out.
"""

import time
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from compatmatrix.check.answer import Release

_SUSPECT = 1.5
_SLOWER = 1.3
_LEAST_GAP_MS = 1.0
"""A smaller gap may be the cost of a call from Python, and not of the model."""
_ROUNDS = 3
_AT_ONCE = 3
"""So many suspects share each timing of the fastest."""
_SECONDS = 60
"""Each timing loads the model again. After this long, no further suspects are taken up."""

Timer = Callable[[Release], float]


def with_slower_marked(
    releases: Sequence[Release], time_alone: Timer
) -> tuple[list[Release], list[Release]]:
    """Return the releases, and the suspects among them for which there was no time."""
    deadline = time.monotonic() + _SECONDS
    timed = {release.cell: release for release in releases}
    figures: dict[str, list[float]] = {}
    left_out = []

    def time_and_note(release: Release) -> float:
        milliseconds = time_alone(release)
        figures.setdefault(release.cell, []).append(milliseconds)
        return milliseconds

    for fastest, suspects in _suspicions(releases):
        if time.monotonic() > deadline:
            left_out += suspects
            continue
        for release in _borne_out(fastest, suspects, time_and_note):
            timed[release.cell] = replace(release, slower_than=fastest.version)
    for cell, taken in figures.items():
        timed[cell] = replace(timed[cell], latency_ms=min(taken))
    return list(timed.values()), left_out


def _suspicions(releases: Sequence[Release]) -> Iterator[tuple[Release, list[Release]]]:
    """Yield the fastest release of a runtime with a few that seem slower, the slowest first."""
    for runtime in dict.fromkeys(release.runtime for release in releases):
        working = [r for r in releases if r.runtime == runtime and r.latency_ms is not None]
        working.sort(key=_latency, reverse=True)
        suspects = [r for r in working if _is_slower(_latency(r), _latency(working[-1]), _SUSPECT)]
        for start in range(0, len(suspects), _AT_ONCE):
            yield working[-1], suspects[start : start + _AT_ONCE]


def _borne_out(fastest: Release, suspects: list[Release], time_alone: Timer) -> list[Release]:
    """Return the suspects that are slower than the fastest in every round."""
    for _ in range(_ROUNDS):
        if suspects:
            base = time_alone(fastest)
            suspects = [r for r in suspects if _is_slower(time_alone(r), base, _SLOWER)]
    return suspects


def _is_slower(milliseconds: float, base: float, factor: float) -> bool:
    return milliseconds >= max(base * factor, base + _LEAST_GAP_MS)


def _latency(release: Release) -> float:
    return release.latency_ms or 0.0

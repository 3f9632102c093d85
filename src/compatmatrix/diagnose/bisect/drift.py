"""From a passing lock and a failing one to the guilty packages and their releases. Pure.

One round explains one error: it closes in on it from both locks, looks for packages without
which it does not show, and narrows each to a release. The failing lock is then run with what was
found held back. If it still fails, with whatever error, that starts the next round.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import msgspec

from compatmatrix.diagnose.bisect.boundary import Verdict, find_boundary

Pins = Mapping[str, str]

ABSENT = "absent"
"""The version of a package that is not installed, where being installed is what is in question."""


class Prober(Protocol):
    def settle(self, fixed: Pins, near: Pins, far: Pins) -> Pins | None:
        """The lock with `fixed` that is most like `near`; what must move goes to `far` if it can.

        None if there is no such lock. It runs no test.
        """

    def move(self, package: str, version: str, near: Pins, far: Pins) -> Pins | None:
        """`settle` for one release under test. Where it has no lock, that counts as a probe."""

    def probe(self, pins: Pins, like: Pins) -> Verdict:
        """ "bad" if `pins` fails as `like` does. A lock is run once, however often it is asked."""

    def between(self, package: str, good: str, bad: str) -> Sequence[str]:
        """The releases to try, from the good side to the bad, without those two."""

    def suspect(self, packages: Sequence[str]) -> None:
        """Told as soon as packages are named, before their releases are searched."""


class Finding(msgspec.Struct, frozen=True):
    """Two locks that were run, as close to each other as the package's releases allow."""

    package: str
    good: Pins
    bad: Pins
    undecided: tuple[str, ...] = ()
    partners: tuple[str, ...] = ()
    """It breaks only together with these."""


class Explanation(msgspec.Struct, frozen=True):
    findings: tuple[Finding, ...]
    held: Pins
    """What to pin in the failing lock."""
    cured: Pins | None
    """That lock with those pins, if it was seen to pass."""


def installed(pins: Pins) -> dict[str, str]:
    return {name: version for name, version in pins.items() if version != ABSENT}


def changed(one: Pins, other: Pins) -> list[str]:
    """A package that only one of them has comes and goes with whatever requires it."""
    return sorted(name for name in one.keys() & other.keys() if one[name] != other[name])


def narrow(prober: Prober, package: str, good: Pins, bad: Pins, near: Pins) -> Finding:
    """One package's releases between two locks that were run, with the rest held at `near`."""
    row = [good[package], *prober.between(package, good[package], bad[package]), bad[package]]
    locks = {0: good, len(row) - 1: bad}

    def probe(at: int) -> Verdict:
        pins = prober.move(package, row[at], near, good)
        if pins is None:
            return "untestable"
        locks[at] = pins
        return prober.probe(pins, bad)

    found = find_boundary(len(row), probe)
    undecided = tuple(row[found.good + 1 : found.bad])
    return Finding(package, locks[found.good], locks[found.bad], undecided)


def explain(prober: Prober, good: Pins, bad: Pins) -> Explanation:
    """`good` is known to pass and `bad` to fail."""
    rounds: list[tuple[list[Finding], Pins]] = []
    seen: list[Pins] = []
    failing: Pins | None = bad
    while failing is not None and failing not in seen and changed(good, failing):
        seen.append(failing)
        rounds.append(_round(prober, good, failing))
        failing = prober.settle(_held(rounds), bad, good)
        verdict = "untestable" if failing is None else prober.probe(failing, failing)
        if failing is not None and verdict == "good":
            return _fewest(prober, rounds, good, bad, failing)
        if verdict == "untestable":
            break
    return Explanation(_findings(rounds), _held(rounds), None)


def _round(prober: Prober, good: Pins, failing: Pins) -> tuple[list[Finding], Pins]:
    """The packages behind one error, and the pins that should avoid it."""
    pairs = [_isolate(prober, good, failing)]
    names = changed(*pairs[0])
    # If what was found passes on its own, it has a partner among the rest.
    while True:
        smallest = pairs[-1][1]
        alone = prober.settle({n: smallest[n] for n in names if n in smallest}, good, smallest)
        if alone is None or prober.probe(alone, failing) != "good":
            break
        pair = _isolate(prober, alone, smallest)
        if not (more := [name for name in changed(*pair) if name not in names]):
            break
        pairs.append(pair)
        names += more
    prober.suspect(names)
    groups = [_narrow_all(prober, passes, fails) for passes, fails in pairs]
    guilty = {found.package: found for group in groups for found in group}
    findings = [
        msgspec.structs.replace(found, partners=tuple(sorted(guilty.keys() - {name})))
        for name, found in guilty.items()
    ]
    # Of partners it is enough to hold one back; packages that move only as one are all held.
    passing = groups[0][0].good
    return findings, {f.package: passing[f.package] for f in groups[0] if f.package in passing}


def _narrow_all(prober: Prober, passes: Pins, fails: Pins) -> list[Finding]:
    """Packages that two locks cannot part may yet be parted by a release between the locks."""
    findings = []
    for name in changed(passes, fails):
        found = narrow(prober, name, passes, fails, fails)
        if changed(found.good, found.bad) == [name] and not found.undecided:
            return [found]
        findings.append(found)
    return findings


def _isolate(prober: Prober, passes: Pins, fails: Pins) -> tuple[Pins, Pins]:
    """Moves two locks towards each other until no lock between them is good or bad.

    This is the isolating form of delta debugging (Zeller and Hildebrandt, 2002). Where every lock
    is good or bad it is a binary search.
    """
    like = fails
    while True:
        for pins in _locks_between(prober, passes, fails):
            verdict = prober.probe(pins, like)
            if verdict in ("good", "bad"):
                passes, fails = (pins, fails) if verdict == "good" else (passes, pins)
                break
        else:
            return passes, fails


def _locks_between(prober: Prober, passes: Pins, fails: Pins) -> Iterator[Pins]:
    """Halves first, then ever smaller parts: moved on from one lock, or back from the other."""
    names, parts = changed(passes, fails), 1
    while parts < len(names):
        parts = min(parts * 2, len(names))
        for n in range(parts):
            part = names[n * len(names) // parts : (n + 1) * len(names) // parts]
            for near, far in ((passes, fails), (fails, passes)):
                pins = prober.settle({name: far[name] for name in part}, near, far)
                if pins is not None and all(
                    0 < len(changed(pins, end)) < len(names) for end in (passes, fails)
                ):
                    yield pins


def _fewest(
    prober: Prober, rounds: list[tuple[list[Finding], Pins]], good: Pins, bad: Pins, cured: Pins
) -> Explanation:
    """Drops each earlier round whose pins the later ones make needless."""
    for earlier in rounds[:-1]:
        others = [one for one in rounds if one is not earlier]
        pins = prober.settle(_held(others), bad, good)
        if pins is not None and prober.probe(pins, bad) == "good":
            rounds, cured = others, pins
    return Explanation(_findings(rounds), _held(rounds), cured)


def _held(rounds: list[tuple[list[Finding], Pins]]) -> Pins:
    return {name: version for _, pins in rounds for name, version in pins.items()}


def _findings(rounds: list[tuple[list[Finding], Pins]]) -> tuple[Finding, ...]:
    return tuple({found.package: found for findings, _ in rounds for found in findings}.values())

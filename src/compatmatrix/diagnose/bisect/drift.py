"""From a passing lock and a failing one to the guilty packages and their releases. Pure.

One round explains one error: it closes in on it from both locks, looks for packages without
which it does not show, and narrows each to a release. The failing lock is then run with what was
found held back. If it still fails, with whatever error, that starts the next round.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import msgspec

from compatmatrix.diagnose.bisect.boundary import Verdict, find_boundary

Pins = Mapping[str, str]

ABSENT = "absent"
"""The version of a package that is not installed, where being installed is what is in question."""


class Prober(Protocol):
    def settle(self, fixed: Pins, near: Pins, far: Pins) -> Pins | None:
        """Return the lock with `fixed` that is most like `near`, or None if there is none.

        A package that must move takes its version in `far` if it can. No test is run.
        """

    def move(self, package: str, version: str, near: Pins, far: Pins) -> Pins | None:
        """Settle a lock with one release under test. If there is none, that counts as a probe."""

    def probe(self, pins: Pins, like: Pins) -> Verdict:
        """Return the verdict on `pins`, which is "bad" if it fails as `like` does.

        A lock is run once, however often it is asked about.
        """

    def between(self, package: str, good: str, bad: str) -> Sequence[str]:
        """Return the releases to try, from the good side to the bad, without those two."""

    def suspect(self, packages: Sequence[str]) -> None:
        """Take note of the packages as soon as they are named, before releases are searched."""


class Suspect(msgspec.Struct, frozen=True):
    """Two locks that were run, as close to each other as the package's releases allow."""

    package: str
    good: Pins
    bad: Pins
    undecided: tuple[str, ...] = ()
    partners: tuple[str, ...] = ()
    """It breaks only together with these."""


class Explanation(msgspec.Struct, frozen=True):
    suspects: tuple[Suspect, ...]
    held: Pins
    """What to pin in the failing lock."""
    cured: Pins | None
    """That lock with those pins, if it was seen to pass."""


class _Round(msgspec.Struct, frozen=True):
    """The packages behind one error, and the pins that should avoid it."""

    suspects: list[Suspect]
    held: Pins


def installed(pins: Pins) -> dict[str, str]:
    return {name: version for name, version in pins.items() if version != ABSENT}


def changed(one: Pins, other: Pins) -> list[str]:
    """Return the packages that both locks have, at different versions.

    A package that only one of them has comes and goes with whatever requires it.
    """
    return sorted(name for name in one.keys() & other.keys() if one[name] != other[name])


def narrow(prober: Prober, package: str, good: Pins, bad: Pins, near: Pins) -> Suspect:
    """Search one package's releases between two locks that were run, holding the rest at `near`."""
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
    return Suspect(package, locks[found.good], locks[found.bad], undecided)


def explain(prober: Prober, good: Pins, bad: Pins) -> Explanation:
    """Return the releases that make `bad` fail, where `good` passes."""
    rounds: list[_Round] = []
    seen: list[Pins] = []
    failing: Pins | None = bad
    while failing is not None and failing not in seen and changed(good, failing):
        seen.append(failing)
        rounds.append(_round(prober, good, failing))
        failing = prober.settle(_held(rounds), bad, good)
        if failing is None:
            break
        verdict = prober.probe(failing, failing)
        if verdict == "good":
            return _fewest(prober, rounds, good, bad, failing)
        if verdict == "untestable":
            break
    return Explanation(_suspects(rounds), _held(rounds), None)


def _round(prober: Prober, good: Pins, failing: Pins) -> _Round:
    """Explain the error that `failing` shows."""
    pairs = [_isolate(prober, good, failing)]
    names = changed(*pairs[0])
    # If what was found passes on its own, it has a partner among the rest.
    while True:
        _, smallest = pairs[-1]
        differing = {name: smallest[name] for name in names if name in smallest}
        alone = prober.settle(differing, good, smallest)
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
    suspects = [
        msgspec.structs.replace(found, partners=tuple(sorted(guilty.keys() - {name})))
        for name, found in guilty.items()
    ]
    # Of partners it is enough to hold one back; packages that move only as one are all held.
    passing = groups[0][0].good
    to_hold = [found.package for found in groups[0] if found.package in passing]
    return _Round(suspects, {name: passing[name] for name in to_hold})


def _narrow_all(prober: Prober, passes: Pins, fails: Pins) -> list[Suspect]:
    """Narrow each package that differs, and return only the first that proves guilty alone.

    Packages that move together between two locks may yet be parted by a release between them.
    """
    suspects = []
    for name in changed(passes, fails):
        found = narrow(prober, name, passes, fails, fails)
        if changed(found.good, found.bad) == [name] and not found.undecided:
            return [found]
        suspects.append(found)
    return suspects


def _isolate(prober: Prober, passes: Pins, fails: Pins) -> tuple[Pins, Pins]:
    """Move two locks towards each other until no lock between them is good or bad.

    This is the isolating form of delta debugging (Zeller and Hildebrandt, 2002). Where every lock
    is good or bad it is a binary search.
    """
    like = fails
    while True:
        for pins in _locks_between(prober, passes, fails):
            verdict = prober.probe(pins, like)
            if verdict == "good":
                passes = pins
                break
            if verdict == "bad":
                fails = pins
                break
        else:
            return passes, fails


def _locks_between(prober: Prober, passes: Pins, fails: Pins) -> Iterator[Pins]:
    """Yield locks that take some of the changed packages from one end and the rest from the other.

    The packages are moved by halves first, and then in ever smaller parts.
    """
    names = changed(passes, fails)

    def lies_between(pins: Pins) -> bool:
        return all(0 < len(changed(pins, end)) < len(names) for end in (passes, fails))

    parts = 1
    while parts < len(names):
        parts = min(parts * 2, len(names))
        cuts = [number * len(names) // parts for number in range(parts + 1)]
        for start, end in itertools.pairwise(cuts):
            for near, far in ((passes, fails), (fails, passes)):
                pins = prober.settle({name: far[name] for name in names[start:end]}, near, far)
                if pins is not None and lies_between(pins):
                    yield pins


def _fewest(
    prober: Prober, rounds: list[_Round], good: Pins, bad: Pins, cured: Pins
) -> Explanation:
    """Drop each earlier round whose pins the later ones make needless."""
    for earlier in rounds[:-1]:
        others = [one for one in rounds if one is not earlier]
        pins = prober.settle(_held(others), bad, good)
        if pins is not None and prober.probe(pins, bad) == "good":
            rounds = others
            cured = pins
    return Explanation(_suspects(rounds), _held(rounds), cured)


def _held(rounds: list[_Round]) -> Pins:
    return {name: version for one in rounds for name, version in one.held.items()}


def _suspects(rounds: list[_Round]) -> tuple[Suspect, ...]:
    """Return the latest suspect on each package."""
    by_package = {found.package: found for one in rounds for found in one.suspects}
    return tuple(by_package.values())

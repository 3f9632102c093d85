"""The search between two package lists, such as the `pip freeze` of two machines."""

import msgspec
from msgspec.structs import replace

from compatmatrix.diagnose.bisect.drift import ABSENT, Explanation, Pins, changed, explain
from compatmatrix.diagnose.bisect.ends import End, Ends, between_ends
from compatmatrix.diagnose.bisect.mixtures import Mixtures
from compatmatrix.diagnose.bisect.prober import CellProber
from compatmatrix.errors import NoVerdictError
from compatmatrix.execute.job import CellJob
from compatmatrix.locking.lockfile import Lock, pin_changes


class Side(msgspec.Struct, frozen=True):
    """One of the two lists, as a cell that can be run here."""

    name: str
    job: CellJob


def over_freezes(prober: CellProber, good: Side, bad: Side) -> Explanation:
    """Search between two lists. `prober` has the job of the bad one."""
    for side in (good, bad):
        if conflict := side.job.lock.conflict:
            raise NoVerdictError(f"{side.name} cannot be installed here: {conflict}")
    locks = [good.job.lock, bad.job.lock]
    addressed = {name for lock in locks for name in lock.urls}
    for name in sorted(addressed):
        if good.job.lock.urls.get(name) != bad.job.lock.urls.get(name):
            prober.observer.note(f"{name} comes from an address, so it stays as in {bad.name}")
    of_both = good.job.lock.pins | bad.job.lock.pins
    listed = {name: version for name, version in of_both.items() if name not in addressed}
    good_pins = _with_absent(good.job.lock, listed)
    bad_pins = _with_absent(bad.job.lock, listed)
    elsewhere = (
        "The cause may lie in Python (--python), a package that was left out, or the system."
    )
    if not changed(good_pins, bad_pins):
        raise NoVerdictError(f"{good.name} and {bad.name} have the same versions. {elsewhere}")
    prober.observer.note(f"changed: {', '.join(pin_changes(good_pins, bad_pins))}")
    good_end, bad_end = _mix(prober, listed, good_pins, bad_pins)
    ends = Ends(
        good=End(good.name, good_end),
        bad=End(bad.name, bad_end),
        if_both_pass=elsewhere,
        if_both_fail=elsewhere,
        if_swapped="Swap --good-freeze and --bad-freeze.",
    )
    return between_ends(prober, ends, lambda: explain(prober, good_end, bad_end))


def _with_absent(lock: Lock, listed: Pins) -> dict[str, str]:
    return {name: lock.pins.get(name, ABSENT) for name in listed}


def _mix(prober: CellProber, listed: Pins, good: Pins, bad: Pins) -> tuple[Pins, Pins]:
    """Set the prober to mix the lists, and return the locks of both as it resolves them.

    Mixtures keep to what packages require of each other, unless one of the lists does not.
    """
    job = prober.job
    for force in (False, True):
        mixtures = Mixtures(prober.engine, job.cell.spec, job.lock, listed, force)
        prober.cell.mix(mixtures, replace(job.lock, pins={**job.lock.pins, **bad}))
        good_end = prober.settle(good, good, bad)
        bad_end = prober.settle(bad, bad, good)
        if good_end is not None and bad_end is not None:
            if force:
                prober.observer.note("a list breaks its packages' requirements, so pins are forced")
            return good_end, bad_end
    raise NoVerdictError("the two lists do not resolve with the same cell's requirements")

"""The two searches, from the user's words to suspects: one package's releases, and drift."""

from msgspec.structs import replace
from packaging.version import Version

from compatmatrix.config import values
from compatmatrix.diagnose.bisect.drift import Explanation, Pins, changed, explain, narrow
from compatmatrix.diagnose.bisect.ends import End, Ends, between_ends
from compatmatrix.diagnose.bisect.prober import CellProber
from compatmatrix.diagnose.bisect.start import known_good
from compatmatrix.errors import NoVerdictError, UsageError, suggestion
from compatmatrix.files import relative_path
from compatmatrix.history.queries import last_pass
from compatmatrix.history.store import RunStore
from compatmatrix.locking.lockfile import Lock, parse_lock, pin_changes
from compatmatrix.shared.conditions import normalise


def installed_name(prober: CellProber, name: str, may_add: bool) -> str:
    """Return the distribution that `--package` means. With `may_add`, add one the cell lacks."""
    job = prober.job
    name = normalise(name)
    present = [
        *job.lock.pins,
        *(package.dist for package in job.cell.spec.axis_packages if not package.url),
    ]
    dists = [*job.aliases.get(name, ()), name]
    if found := next((dist for dist in dists if dist in present), None):
        return found
    if name == "python" or name in job.cell.variables:
        raise UsageError(f"--package: {name} is not a package; list its values as an axis, and run")
    built = [
        *job.lock.urls,
        *(wheel.name for wheel in prober.engine.packages.wheels(job.cell.spec, job.lock)),
    ]
    if set(dists) & set(built):
        raise UsageError(
            f"--package: {job.cell.id} gets {name} from an address or a folder, not from the "
            "index; use `git bisect` for its commits"
        )
    if job.lock.conflict:
        raise NoVerdictError(f"{job.cell.id} does not resolve: {job.lock.conflict}")
    advice = suggestion(name, sorted({*present, *job.aliases}), "packages")
    if not may_add or advice.startswith("did you mean"):
        raise UsageError(f"--package: {job.cell.id} does not install {name}; {advice}")
    prober.observer.note(f"the cell does not install {dists[0]}, so each probe adds it")
    spec = replace(job.cell.spec, requirements=(*job.cell.spec.requirements, dists[0]))
    prober.job = replace(job, cell=replace(job.cell, spec=spec))
    return dists[0]


def release_ends(
    prober: CellProber, package: str, good: str | None, bad: str | None, find_fix: bool
) -> tuple[str, str]:
    """Return the good release and the bad, as given or as the lock and the records have them."""
    job = prober.job
    catalogue = prober.catalogue(package)
    bad = catalogue.named(bad, "--bad") if bad else job.lock.pins.get(package)
    if bad is None:
        raise UsageError(f"{job.cell.id} does not resolve, so name a failing release with --bad")
    given = bool(good)
    if good or find_fix:
        good = catalogue.named(good or values.LATEST, "--good")
    elif (good := known_good(RunStore(prober.engine.root), job, package, bad)) is None:
        raise UsageError(
            f"no recorded run of {job.cell.id} passed with another release of {package}; "
            "name one that works with --good"
        )
    if find_fix and not given and Version(good) <= Version(bad):
        until = f" up to the cut-off, {prober.as_of}" if prober.as_of else ""
        raise NoVerdictError(f"{package} has no release after {bad} for this cell{until}")
    if Version(good) == Version(bad):
        raise UsageError(f"the good and the bad release are both {package} {bad}; change one")
    if given and find_fix and Version(good) < Version(bad):
        raise UsageError(
            f"--find-fix looks for a later release that passes, and --good {good} is before {bad}"
        )
    if given and not find_fix and Version(good) > Version(bad):
        raise UsageError(
            f"--good {good} is later than the bad release, {bad}; swap them, or add "
            "--find-fix to look for the first release that passes again"
        )
    return good, bad


def over_releases(prober: CellProber, package: str, good: str, bad: str) -> Explanation:
    own = prober.job.lock.pins
    count = len(prober.between(package, good, bad)) + 2
    prober.observer.note(f"{package}: {count} releases from {good} (good) to {bad} (bad)")

    def end(version: str, side: str) -> End:
        if (pins := prober.move(package, version, own, {})) is None:
            reason = prober.reasons[package, version]
            raise NoVerdictError(f"the {side} end, {package} {version}, has no lock: {reason}")
        return End(f"{package} {version}", pins)

    low, high = sorted([good, bad], key=Version)
    ends = Ends(
        bad=end(bad, "bad"),
        good=end(good, "good"),
        if_both_pass="That does not show the releases between them to pass. To run every one, "
        f'give the matrix the axis {package} = {{ range = ">={low},<={high}", pick = "all" }}',
        if_both_fail="Try another --good. If the cause may be another package, use --good-as-of.",
        if_swapped="Swap --good and --bad, and "
        f"{'add' if low == good else 'leave out'} --find-fix.",
    )

    def search() -> Explanation:
        found = narrow(prober, package, ends.good.pins, ends.bad.pins, own)
        return Explanation((found,), {package: found.good[package]}, found.good)

    return between_ends(prober, ends, search)


def lock_as_of(prober: CellProber, date: str) -> Lock:
    job = prober.job
    if job.lock.as_of and values.cut_off(date) >= values.cut_off(job.lock.as_of):
        raise UsageError(
            f"--good-as-of {date} is not before the cell's own cut-off, {job.lock.as_of}; "
            "give an earlier date"
        )
    prober.observer.doing("resolving")
    lock = prober.engine.resolver.resolve(replace(job.cell.spec, as_of=date), commits=job.lock.urls)
    if lock.conflict:
        raise NoVerdictError(
            f"{job.cell.id} does not resolve as of {date}: {lock.conflict}\n"
            "Try a later date, or search one package with --package."
        )
    return lock


def recorded_lock(prober: CellProber, run: str | None, before: str | None) -> tuple[str, Lock]:
    """Return the name of a run and the cell's lock in it. The default is its last passing run."""
    store = RunStore(prober.engine.root)
    cell_id = prober.job.cell.id
    if run:
        folder = store.find(run)
        run = folder.path.name
        result = folder.cell(cell_id)
        if result is None or not result.lock or result.status == "conflict":
            raise UsageError(f"--good-run: run {run} has no lock of {cell_id}; name another run")
    elif found := last_pass(store, cell_id, before):
        run, result = found
    else:
        raise UsageError(
            f"no run recorded in {relative_path(store.state)} has {cell_id} passing; give a "
            "date when it worked with --good-as-of, or search one package with --package"
        )
    return run, parse_lock(result.lock, f"the lock of {cell_id} in run {run}")


def over_drift(prober: CellProber, earlier: Lock, name: str) -> Explanation:
    job = prober.job
    bad = job.lock.pins
    if job.lock.conflict:
        raise NoVerdictError(f"{job.cell.id} has no lock to test: {job.lock.conflict}")
    prober.free(changed(earlier.pins, bad))
    # Today's requirements may have left some of the earlier pins behind.
    good = prober.settle(earlier.pins, earlier.pins, bad) or prober.settle({}, earlier.pins, bad)
    if good is None:
        raise NoVerdictError(f"{name} does not resolve with the cell's requirements of today")
    if lost := changed(earlier.pins, good):
        prober.observer.note(f"today's requirements do not allow the earlier {', '.join(lost)}")
    elsewhere = _not_searched(earlier, job.lock, good)
    if not (drifted := changed(good, bad)):
        raise NoVerdictError(f"no package changed its version since {name}. {elsewhere}")
    moves = pin_changes({n: good[n] for n in drifted}, {n: bad[n] for n in drifted})
    prober.observer.note(f"changed since {name}: {', '.join(moves)}")
    ends = Ends(
        good=End(name, good),
        bad=End("the cell's lock", bad),
        if_both_pass="If the cell fails only with newer releases, run `compatmatrix lock "
        "--upgrade` first; if only sometimes, see `run --retries`.",
        if_both_fail=f"Try an earlier date or run. {elsewhere}",
        if_swapped="To find the release that fixed it, use --package with --find-fix.",
    )
    return between_ends(prober, ends, lambda: explain(prober, good, bad))


def _not_searched(earlier: Lock, now: Lock, good: Pins) -> str:
    """Return a sentence on what else may be the cause, if versions are not."""
    others = []
    if earlier.python != now.python:
        others.append(f"Python, then {earlier.python}")
    for name, url in now.urls.items():
        if earlier.urls.get(name) != url:
            others.append(f"the source of {name}")
    others += [f"{name}, which is new" for name in good.keys() - earlier.pins.keys()]
    others += [f"{name}, which is gone" for name in earlier.pins.keys() - good.keys()]
    listed = "".join(f"{other}; " for other in sorted(others))
    return f"The cause may lie in {listed}your code or tests (`git bisect`), or the machine."

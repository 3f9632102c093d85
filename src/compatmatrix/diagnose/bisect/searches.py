"""The two searches, from the user's words to suspects: one package's releases, and drift."""

from collections.abc import Sequence

from msgspec.structs import replace
from packaging.version import Version

from compatmatrix.config import values
from compatmatrix.diagnose.bisect.drift import Explanation, Pins, changed, explain, narrow
from compatmatrix.diagnose.bisect.ends import End, Ends, between_ends
from compatmatrix.diagnose.bisect.names import dists_of, package_meant, split
from compatmatrix.diagnose.bisect.probed_cell import ProbedCell
from compatmatrix.diagnose.bisect.prober import CellProber
from compatmatrix.diagnose.bisect.start import known_good
from compatmatrix.errors import CompatmatrixError, NoVerdictError, UsageError, suggestion
from compatmatrix.files import relative_path
from compatmatrix.history.queries import last_pass
from compatmatrix.history.store import RunStore
from compatmatrix.locking.lockfile import Lock, parse_lock, pin_changes


def installed_name(prober: CellProber, text: str, may_add: bool) -> str:
    """Return the distribution that `--package` means. With `may_add`, add one the cell lacks."""
    meant = package_meant(text, prober.job.cell)
    cell = prober.cell_of(meant)
    job = cell.job
    prefix, name = split(meant)
    present = [
        *job.lock.pins,
        *(package.dist for package in job.cell.spec.axis_packages if not package.url),
    ]
    dists = dists_of(name, job.aliases)
    if found := next((dist for dist in dists if dist in present), None):
        return prefix + found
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
    known = {prefix + one for one in [*present, *job.aliases]}
    advice = suggestion(meant, sorted(known | prober.pins.keys()), "packages")
    for other in prober.cells:
        if not set(dists).isdisjoint(other.job.lock.pins):
            advice = f"did you mean {other.prefix + name!r}?"
    if not may_add or advice.startswith("did you mean"):
        raise UsageError(f"--package: {job.cell.id} does not install {name}; {advice}")
    prober.observer.note(f"the cell does not install {prefix}{dists[0]}, so each probe adds it")
    spec = replace(job.cell.spec, requirements=(*job.cell.spec.requirements, dists[0]))
    cell.job = replace(job, cell=replace(job.cell, spec=spec))
    return prefix + dists[0]


def release_ends(
    prober: CellProber, package: str, good: str | None, bad: str | None, find_fix: bool
) -> tuple[str, str]:
    """Return the good release and the bad, as given or as the lock and the records have them."""
    job = prober.job
    catalogue = prober.catalogue(package)
    bad = catalogue.named(bad, "--bad") if bad else prober.pins.get(package)
    if bad is None:
        cell_id = prober.cell_of(package).job.cell.id
        raise UsageError(f"{cell_id} does not resolve, so name a failing release with --bad")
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
    own = prober.pins
    count = len(prober.between(package, good, bad)) + 2
    prober.observer.note(f"{package}: {count} releases from {good} (good) to {bad} (bad)")

    def end(version: str, side: str) -> End:
        if (pins := prober.move(package, version, own, {})) is None:
            reason = prober.reasons[package, version]
            raise NoVerdictError(f"the {side} end, {package} {version}, has no lock: {reason}")
        return End(f"{package} {version}", pins)

    low, high = sorted([good, bad], key=Version)
    prefix, dist = split(package)
    matrix = f"the matrix {prober.cell_of(package).job.cell.matrix}" if prefix else "the matrix"
    ends = Ends(
        bad=end(bad, "bad"),
        good=end(good, "good"),
        if_both_pass="That does not show the releases between them to pass. To run every one, "
        f'give {matrix} the axis {dist} = {{ range = ">={low},<={high}", pick = "all" }}',
        if_both_fail="Try another --good. If the cause may be another package, use --good-as-of.",
        if_swapped="Swap --good and --bad, and "
        f"{'add' if low == good else 'leave out'} --find-fix.",
    )

    def search() -> Explanation:
        found = narrow(prober, package, ends.good.pins, ends.bad.pins, own)
        return Explanation((found,), {package: found.good[package]}, found.good)

    return between_ends(prober, ends, search)


def locks_as_of(prober: CellProber, date: str) -> list[Lock]:
    """Return the lock that each of the prober's cells had on a day.

    One side of a pair that cannot go back to that day keeps its lock, if another can.
    """
    locks = []
    obstacles = {}
    for cell in prober.cells:
        found = _lock_as_of(prober, cell, date)
        if isinstance(found, Lock):
            locks.append(found)
        else:
            locks.append(cell.job.lock)
            obstacles[cell.job.cell.matrix] = found
    if len(obstacles) == len(locks):
        raise obstacles[prober.job.cell.matrix]
    for matrix, error in obstacles.items():
        prober.observer.note(f"{matrix} keeps its lock: {str(error).splitlines()[0]}")
    return locks


def _lock_as_of(prober: CellProber, cell: ProbedCell, date: str) -> Lock | CompatmatrixError:
    """Return the lock of that day, or the reason why the cell has none."""
    job = cell.job
    if job.lock.as_of and values.cut_off(date) >= values.cut_off(job.lock.as_of):
        return UsageError(
            f"--good-as-of {date} is not before the cell's own cut-off, {job.lock.as_of}; "
            "give an earlier date"
        )
    prober.observer.doing("resolving")
    lock = prober.engine.resolver.resolve(cell.spec_as_of(date), commits=job.lock.urls)
    if lock.conflict:
        return NoVerdictError(
            f"{job.cell.id} does not resolve as of {date}: {lock.conflict}\n"
            "Try a later date, or search one package with --package."
        )
    return lock


def recorded_locks(
    prober: CellProber, run: str | None, before: str | None
) -> tuple[str, list[Lock]]:
    """Return a run's name, and its lock of each of the prober's cells.

    The default is the last run in which the cell passed.
    """
    store = RunStore(prober.engine.root)
    own_id = prober.job.cell.id
    if run:
        folder = store.find(run)
    elif found := last_pass(store, own_id, before):
        folder = store.folder(found[0])
    else:
        raise UsageError(
            f"no run recorded in {relative_path(store.state)} has {own_id} passing; give a "
            "date when it worked with --good-as-of, or search one package with --package"
        )
    run = folder.path.name
    locks = []
    for cell_id in (cell.job.cell.id for cell in prober.cells):
        result = folder.cell(cell_id)
        if result is None or not result.lock or result.status == "conflict":
            raise UsageError(f"--good-run: run {run} has no lock of {cell_id}; name another run")
        locks.append(parse_lock(result.lock, f"the lock of {cell_id} in run {run}"))
    return run, locks


def over_drift(prober: CellProber, locks: Sequence[Lock], name: str) -> Explanation:
    """Search between the earlier `locks` of the prober's cells and their present ones."""
    bad = prober.pins
    earlier: dict[str, str] = {}
    for cell, lock in zip(prober.cells, locks, strict=True):
        if conflict := cell.job.lock.conflict:
            raise NoVerdictError(f"{cell.job.cell.id} has no lock to test: {conflict}")
        earlier |= cell.named(lock.pins)
    prober.free(changed(earlier, bad))
    # Today's requirements may have left some of the earlier pins behind.
    good = prober.settle(earlier, earlier, bad) or prober.settle({}, earlier, bad)
    if good is None:
        raise NoVerdictError(f"{name} does not resolve with the cell's requirements of today")
    if lost := changed(earlier, good):
        prober.observer.note(f"today's requirements do not allow the earlier {', '.join(lost)}")
    others = []
    for cell, lock in zip(prober.cells, locks, strict=True):
        others += _not_searched(cell, lock, good)
    listed = "".join(f"{other}; " for other in sorted(others))
    elsewhere = f"The cause may lie in {listed}your code or tests (`git bisect`), or the machine."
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


def _not_searched(cell: ProbedCell, earlier: Lock, good: Pins) -> list[str]:
    """Return what else has changed in a cell and may be the cause, if versions are not."""
    prefix = cell.prefix
    others = []
    if earlier.python != cell.python(good):
        whose = f" in {cell.job.cell.matrix}" if prefix else ""
        others.append(f"Python{whose}, then {earlier.python}")
    for name, url in cell.job.lock.urls.items():
        if earlier.urls.get(name) != url:
            others.append(f"the source of {prefix}{name}")
    present = cell.own(good).keys()
    others += [f"{prefix}{name}, which is new" for name in present - earlier.pins.keys()]
    others += [f"{prefix}{name}, which is gone" for name in earlier.pins.keys() - present]
    return others

"""Where the search for bounds meets the resolver and the tests, through the prober of `bisect`."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compatmatrix.config import values
from compatmatrix.diagnose.bisect.boundary import Verdict
from compatmatrix.diagnose.bisect.confirmation import RUNS
from compatmatrix.diagnose.bisect.drift import Pins
from compatmatrix.diagnose.bisect.nearby import Nearby
from compatmatrix.diagnose.bisect.probed_cell import Key, key_of
from compatmatrix.diagnose.bisect.prober import CellProber
from compatmatrix.diagnose.bisect.pythons import has_wheels
from compatmatrix.diagnose.bisect.symptom import Symptom
from compatmatrix.diagnose.bounds.conclusion import YANKED
from compatmatrix.diagnose.bounds.declared import Declared, strictest
from compatmatrix.diagnose.bounds.search import Trial
from compatmatrix.errors import NoVerdictError
from compatmatrix.execute.engine import Engine
from compatmatrix.indexes.uv import Reply
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import Cell
from compatmatrix.results.record import GREEN_STATUSES, PASSING_OUTCOMES, CellResult


class _AnyFailure(Symptom, frozen=True):
    """A bisect traces one fault. A bound is false whatever the fault is."""

    def verdict(self, result: CellResult, like: CellResult) -> Verdict:
        if result.stage in ("resolve", "install"):
            return "untestable"
        return "good" if result.status in GREEN_STATUSES and _passed(result) else "bad"


def at_newest(
    engine: Engine, cell: Cell, packages: Collection[str], aliases: dict[str, list[str]]
) -> tuple[Cell, Lock]:
    """Return the cell and a lock of it in which the packages are as new as they can be."""
    as_of = None if cell.spec.as_of == values.RELEASE else cell.spec.as_of
    spec = replace(cell.spec, as_of=as_of, resolution="highest")
    blank = Lock(python=spec.python, platform=engine.platform, as_of=as_of)
    lock = Nearby(engine, spec, blank, packages).settle({}, {}, {})
    if lock.conflict:
        raise NoVerdictError(f"{cell.id} does not resolve: {lock.conflict}")
    # Tests can read their axes, which must name what is installed.
    axes = dict(cell.axes)
    for name in cell.axes.keys() - cell.variables.keys():
        for dist in aliases.get(name, [name]):
            if dist in packages and dist in lock.pins:
                axes[name] = lock.pins[dist]
    if "python" in axes:
        axes["python"] = spec.python  # With "auto", the prober would follow each release's wheels.
    return replace(cell, spec=spec, axes=axes), lock


class CellTrier:
    """One cell's tests, with some of the project's requirements held at older releases."""

    def __init__(self, prober: CellProber, packages: Collection[str]) -> None:
        """The prober's job must have the newest releases."""
        self.cell_id = prober.job.cell.id
        self.python = prober.job.lock.python
        self.newest: Pins = prober.pins
        self._prober = prober
        self._resolved: dict[Key, Pins | str] = {}
        prober.symptom = _AnyFailure(())
        prober.free(packages)

    def check_newest(self) -> None:
        """Raise NoVerdictError unless the tests pass with the newest releases."""
        trial = self.run(self.newest)
        if trial.verdict == "untestable":
            raise NoVerdictError(f"{self.cell_id} cannot be run: {trial.message}")
        if trial.verdict == "bad":
            raise NoVerdictError(
                f"{self.cell_id} fails with the newest releases, so no bound can be judged: "
                f"{trial.message}\nFix that first, cap the release that `bisect` blames, or name "
                "the tests that pass after --"
            )

    def releases(self, lines: Sequence[Declared]) -> dict[str, str]:
        """Return a package's releases up to the newest, each with the reason to pass it over.

        `lines` are the project's requirements of that package.
        """
        bound = strictest(lines)
        newest = self.newest[bound.package]
        admitted = SpecifierSet()
        for line in lines:
            admitted &= line.requirement.specifier
        job = self._prober.job
        index = self._prober.engine.resolver.releases(job.cell.spec.index_options)
        cut_off = values.cut_off(job.lock.as_of) if job.lock.as_of else None
        available = index.available(bound.package, str(admitted), cut_off)
        row = {}
        for release in index.of(bound.package):
            version = release.version
            if version >= Version(newest) or not admitted.contains(version, prereleases=True):
                continue
            if version.is_prerelease and version != bound.floor:
                continue
            if release.yanked:
                row[str(version)] = YANKED
            elif release in available:
                has_wheel = has_wheels(release, self.python)
                row[str(version)] = "" if has_wheel else f"no wheel for Python {self.python}"
        return row | {newest: ""}

    def resolve(self, fixed: Pins) -> Pins | str:
        key = key_of(fixed)
        if key not in self._resolved:
            self._resolved[key] = self._resolve(fixed)
        return self._resolved[key]

    def run(self, pins: Pins) -> Trial:
        verdict = self._prober.probe(pins, pins)
        if verdict == "good":
            return Trial(verdict, pins)
        message = self._prober.message(self._prober.result(pins))
        if verdict == "untestable":
            _refuse_outside_fault(message)
        return Trial(verdict, pins, message)

    def confirm(self, failed: Trial) -> None:
        verdicts = self._prober.verdicts(failed.pins, RUNS)
        if set(verdicts) != {"bad"}:
            raise NoVerdictError(
                f"the tests are flaky, so no bound can be judged: in {self.cell_id}, the runs of "
                f"{self._prober.describe(failed.pins)} were {', '.join(verdicts)}. Make them "
                "steady, or name steady ones after --; --no-cache forgets that failure"
            )

    def skipped_with(self, pins: Pins) -> tuple[str, ...]:
        """Return the tests that pass with the newest releases and not with these, which ran."""
        at_newest = _passed(self._prober.result(self.newest))
        return tuple(sorted(at_newest - _passed(self._prober.result(pins))))

    def _resolve(self, fixed: Pins) -> Pins | str:
        prober = self._prober
        if len(fixed) != 1:
            pins = prober.settle(fixed, self.newest, {})
            return pins or "these releases cannot be installed together"
        ((package, version),) = fixed.items()
        if pins := prober.move(package, version, self.newest, {}):
            return pins
        reason = prober.reasons[package, version]
        _refuse_outside_fault(reason)
        return reason


def _passed(result: CellResult) -> set[str]:
    return {test.id for test in result.tests if test.outcome in PASSING_OUTCOMES}


def _refuse_outside_fault(message: str) -> None:
    """End the search if the index or the disk failed, since that says nothing of a release."""
    if Reply(False, message).is_outside_fault:
        raise NoVerdictError(message)

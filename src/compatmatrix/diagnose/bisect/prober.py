"""Where the pure searches meet the resolver and the tests. It keeps the list of probes."""

import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from compatmatrix.diagnose.bisect.answer import Probe
from compatmatrix.diagnose.bisect.boundary import Verdict
from compatmatrix.diagnose.bisect.catalogue import Catalogue
from compatmatrix.diagnose.bisect.drift import Pins, installed
from compatmatrix.diagnose.bisect.names import split
from compatmatrix.diagnose.bisect.probed_cell import Key, ProbedCell, key_of
from compatmatrix.diagnose.bisect.symptom import Symptom, symptom_of
from compatmatrix.errors import CancelledError, NoVerdictError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, supplied
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import RED_OUTCOMES, CellResult
from compatmatrix.shared.conditions import producer_name

FORBIDDEN = "forbidden by the cell's other requirements"

_RunKey = tuple[Key, tuple[str, ...], bool]


class Observer(Protocol):
    def note(self, text: str) -> None: ...
    def doing(self, text: str) -> None: ...
    def probed(self, number: int, probe: Probe) -> None: ...
    def repeated(self, probe: Probe) -> None: ...


class CellProber:
    """For a pair, a set of pins has the packages of its producers too, as in `export.numpy`."""

    def __init__(
        self,
        job: CellJob,
        producers: Sequence[CellJob],
        engine: Engine,
        observer: Observer,
        use_cache: bool,
    ) -> None:
        """`producers` are in the order in which they run."""
        self.cell = ProbedCell(job, "", engine)
        self.producers = [
            ProbedCell(producer, producer_name(producer.cell.matrix, ""), engine)
            for producer in producers
        ]
        self.cells = [self.cell, *self.producers]
        self.engine = engine
        self.observer = observer
        self._use_cache = use_cache
        self.symptom = Symptom(())
        self.select = job.select
        """The tests that probes run. The job's own selection is the user's, and the widest."""
        self.probes: list[Probe] = []
        self.confirmations: list[Probe] = []
        self.caveats: list[str] = []
        self.reasons: dict[tuple[str, str], str] = {}
        """By package and release, why it was last found neither good nor bad."""
        self._results: dict[_RunKey, CellResult] = {}
        self._runs: dict[_RunKey, list[tuple[Verdict, CellResult]]] = {}
        self._latest: dict[Key, CellResult] = {}
        self._produced: dict[tuple[Key, ...], CellResult] = {}
        """Each producer's result, by its pins and those of the producers before it."""
        self._unlisted: list[CellResult] = []
        self._under_test: set[tuple[str, str]] = set()

    @property
    def job(self) -> CellJob:
        return self.cell.job

    @property
    def pins(self) -> dict[str, str]:
        """The pins that the search starts from."""
        pins: dict[str, str] = {}
        for cell in self.cells:
            pins |= cell.named(cell.job.lock.pins)
        return pins

    def cell_of(self, package: str) -> ProbedCell:
        prefix, _ = split(package)
        return next(cell for cell in self.cells if cell.prefix == prefix)

    def free(self, packages: Collection[str]) -> None:
        for cell in self.cells:
            cell.free(packages)

    def pythons(self, pins: Pins) -> dict[str, str]:
        """Return the Pythons of a settled lock, by names such as `python` and `export.python`."""
        return {f"{cell.prefix}python": cell.python(pins) for cell in self.cells}

    def other_pythons(self, pins: Pins) -> dict[str, str]:
        """Return those of them that are not the cells' own, as "auto" allows."""
        pythons = self.pythons(pins).items()
        return {n: python for n, python in pythons if python != self.cell_of(n).job.lock.python}

    def run_only(self, tests: Sequence[str]) -> None:
        """Run only these tests or files from now on, as far as the user selected them."""
        chosen = []
        for test in tests:
            narrower = [one for one in self.job.select if one.startswith(f"{test}::")]
            chosen += narrower or [test]
        self.select = tuple(chosen) or self.job.select

    @property
    def as_of(self) -> str | None:
        return next((cell for cell in self.cells if cell.moves), self.cell).as_of

    def catalogue(self, package: str) -> Catalogue:
        _, dist = split(package)
        return self.cell_of(package).catalogue(dist)

    def between(self, package: str, good: str, bad: str) -> Sequence[str]:
        return self.catalogue(package).between(good, bad)

    def suspect(self, packages: Sequence[str]) -> None:
        self.observer.note(f"suspects left: {', '.join(packages)}")

    def settle(self, fixed: Pins, near: Pins, far: Pins) -> Pins | None:
        pins, _ = self._settle(fixed, near, far)
        return pins

    def move(self, package: str, version: str, near: Pins, far: Pins) -> Pins | None:
        self._under_test = {one for one in self._under_test if one[0] == package}
        self._under_test.add((package, version))
        pins, reason = self._settle({package: version}, near, far)
        if pins is not None and package not in pins:
            pins = None
            reason = f"nothing in the cell requires {package} then"
        if pins is None:
            self.reasons[package, version] = reason
            changes: dict[str, str | None] = {package: version}
            self._list(Probe(changes=changes, packages={}, verdict="untestable", message=reason))
        return pins

    def probe(self, pins: Pins, like: Pins) -> Verdict:
        reference = self._latest.get(key_of(like))
        result = self.run(pins)
        verdict = self.symptom.verdict(result, reference or result)
        self.report(pins, result, verdict)
        return verdict

    def run(self, pins: Pins) -> CellResult:
        """Run a lock without judging it. The ends need this, as verdicts are measured by them."""
        key = self._run_key(pins)
        if key not in self._results:
            self._results[key] = self._execute(pins, self._use_cache)
            self._unlisted.append(self._results[key])
        self._latest[key_of(pins)] = self._results[key]
        return self._results[key]

    def result(self, pins: Pins) -> CellResult:
        return self._latest[key_of(pins)]

    def all_results(self) -> list[CellResult]:
        repeats = [result for runs in self._runs.values() for _, result in runs[1:]]
        return [*self._results.values(), *repeats]

    def has_failed_alone(self, like: CellResult) -> bool:
        """Tell whether the fault of `like` has been seen with only `select` running."""
        results = [r for (_, select, _), r in self._results.items() if select == self.select]
        return any(self.symptom.verdict(result, like) == "bad" for result in results)

    def verdicts(self, pins: Pins, runs: int) -> list[Verdict]:
        """Return the verdict of each run of a probed lock, which is run until there are `runs`."""
        first = self.result(pins)
        history = self._runs.setdefault(
            self._run_key(pins), [(self.symptom.verdict(first, first), first)]
        )
        while len(history) < runs:
            result = self._execute(pins, use_cache=False, again=True)
            # With the same lock, an error that reads otherwise only has a random part.
            verdict = self.symptom.verdict(result, result)
            history.append((verdict, result))
            self.confirmations.append(self._as_probe(pins, result, verdict))
            self.observer.repeated(self.confirmations[-1])
        return [verdict for verdict, _ in history]

    def overrule(self, pins: Pins, verdict: Verdict) -> None:
        """From now on, answer for this lock with a run that had this verdict."""
        key = self._run_key(pins)
        result = next(result for its, result in self._runs[key] if its == verdict)
        self._results[key] = result
        self._latest[key_of(pins)] = result

    def describe(self, pins: Pins) -> str:
        changes = [f"{name} {version or 'absent'}" for name, version in self._changes(pins).items()]
        return ", ".join(changes) or "the cell's lock"

    def report(self, pins: Pins, result: CellResult, verdict: Verdict) -> None:
        """List a run as a probe, the first time that it is judged."""
        if verdict in ("different-error", "untestable"):
            how = "fails with a different error: " if verdict == "different-error" else ""
            self.reasons |= dict.fromkeys(pins.items(), how + self.message(result))
        if any(result is other for other in self._unlisted):
            self._unlisted = [other for other in self._unlisted if other is not result]
            self._list(self._as_probe(pins, result, verdict))

    def message(self, result: CellResult) -> str:
        """Return one line on why a result is not good."""
        failures = self.symptom.failures(result)
        if not failures and (own := symptom_of(result)):
            failures = own.failures(result)
        if failures:
            return short_headline(failures[0])
        if result.status == "error":
            return result.message
        return f"not every failing test ran ({result.message})"

    def _as_probe(self, pins: Pins, result: CellResult, verdict: Verdict) -> Probe:
        return Probe(
            changes=self._changes(pins),
            packages=installed(pins),
            verdict=verdict,
            message="" if verdict == "good" else self.message(result),
            cached=result.cached,
            duration=result.duration,
        )

    def _changes(self, pins: Pins) -> dict[str, str | None]:
        own = installed(self.pins)
        new = installed(pins)
        # The release under test comes first, even where it is the locked one.
        changes: dict[str, str | None] = {n: v for n, v in self._under_test if new.get(n) == v}
        for name in sorted({*own, *new}):
            if own.get(name) != new.get(name):
                changes[name] = new.get(name)
        changes.update(self.other_pythons(pins))
        return changes

    def _run_key(self, pins: Pins) -> _RunKey:
        return key_of(pins), self.select, self.job.audit

    def _execute(self, pins: Pins, use_cache: bool, again: bool = False) -> CellResult:
        """Run the cell after its producers. With `again`, those that move produce once more."""
        job = replace(self.cell.job_for(pins), select=self.select)
        made: list[CellResult] = []
        upstream: tuple[Key, ...] = ()
        may_differ = False
        for cell in self.producers:
            upstream += (key_of(cell.own(pins)),)
            may_differ = may_differ or cell.moves
            if upstream not in self._produced or (again and may_differ):
                # A producer that stays as it is can share its pass with ordinary runs.
                result = self._run(cell.job_for(pins), made, use_cache, probe=may_differ)
                self._produced.setdefault(upstream, result)
            else:
                result = replace(self._produced[upstream], duration=0.0, cached=True)
            made.append(result)
        return _after_producers(self._run(job, made, use_cache, probe=True), made)

    def _run(
        self, job: CellJob, producers: Sequence[CellResult], use_cache: bool, probe: bool
    ) -> CellResult:
        def progress(step: str) -> None:
            whose = "" if job.cell.id == self.job.cell.id else f"{job.cell.matrix}: "
            self.observer.doing(f"probe {len(self.probes) + 1}: {whose}{step}")

        if producers:
            job = supplied(job, producers[-1])
        with tempfile.TemporaryDirectory(prefix="cm-probe-", ignore_cleanup_errors=True) as folder:
            result = self.engine.cell_runner.run(job, Path(folder), progress, use_cache, probe)
        if result.status == "cancelled" or self.engine.cancel.is_set():
            raise CancelledError("interrupted")
        return result

    def _list(self, probe: Probe) -> None:
        self.probes.append(probe)
        self.observer.probed(len(self.probes), probe)

    def _settle(self, fixed: Pins, near: Pins, far: Pins) -> tuple[Pins | None, str]:
        """Return the pins of the nearest lock, or None and the reason why there is none."""
        self.observer.doing("resolving")
        pins: dict[str, str] = {}
        for cell in self.cells:
            try:
                lock = cell.settle(fixed, near, far)
            except NoVerdictError as error:
                # A release that does not build or download is untestable. A dead index fails the
                # cell's own pins too, and that ends the search.
                cell.check_index()
                return None, str(error)
            if lock.conflict and cell.moves:
                return None, f"{FORBIDDEN}: {lock.conflict}"
            pins |= cell.named(lock.pins)
        return pins, ""


def _after_producers(result: CellResult, producers: Sequence[CellResult]) -> CellResult:
    """Count the producers' time, and give the first one's error to a pair that it starved."""
    ran = [producer for producer in producers if not producer.cached]
    result = replace(
        result,
        cached=result.cached and not ran,
        duration=result.duration + sum(producer.duration for producer in ran),
    )
    red = next((producer for producer in producers if producer.is_red), None)
    if red is None or result.status != "error" or result.stage != "test":
        return result
    failed = [test for test in red.tests if test.outcome in RED_OUTCOMES]
    error = short_headline(failed[0]) if failed else red.message
    return replace(result, message=f"its producer {red.matrix} did not pass: {error}")

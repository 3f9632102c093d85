"""Drafts known-bug entries from a search, for the tests, errors and releases that it saw fail."""

import re
from collections.abc import Collection, Iterator, Sequence

from packaging.version import Version

from compatmatrix.config.models import Bug
from compatmatrix.diagnose.bisect.boundary import Verdict
from compatmatrix.diagnose.bisect.drift import ABSENT, Suspect, installed
from compatmatrix.diagnose.bisect.names import dists_of, versions_in
from compatmatrix.diagnose.bisect.prober import CellProber
from compatmatrix.diagnose.bisect.start import sibling_results
from compatmatrix.diagnose.entries import entry_text
from compatmatrix.diagnose.error_tokens import without_varying
from compatmatrix.diagnose.faults import WHOLE_CELL, Seen, by_pattern, glob_for, shared_stage
from compatmatrix.diagnose.same_fault import same_fault
from compatmatrix.execute.job import CellJob
from compatmatrix.history.store import RunStore
from compatmatrix.plan.naming import requirement_name
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import CellResult, TestResult

_TITLE = 160


def draft_text(prober: CellProber, suspects: Sequence[Suspect], workaround: Sequence[str]) -> str:
    """Return registry text. Packages that break only together share their entries."""
    taken = set(prober.job.bugs)
    drafted: set[str] = set()
    texts = []
    for found in suspects:
        guilty = [one for one in suspects if one is found or one.package in found.partners]
        # No condition can say that a package is absent.
        if found.package in drafted or any(one.bad[one.package] == ABSENT for one in guilty):
            continue
        drafted.update(one.package for one in guilty)
        name = f"{_short(prober.job, found.package)}-{found.bad[found.package]}"
        for bug in _bugs(prober, found, guilty, workaround):
            bug_id = _free_id(re.sub(r"[^a-z0-9]+", "-", name), taken)
            taken.add(bug_id)
            texts.append(entry_text(bug_id, bug))
    return "\n".join(texts)


def _bugs(
    prober: CellProber, found: Suspect, guilty: Sequence[Suspect], workaround: Sequence[str]
) -> Iterator[Bug]:
    job = prober.job
    culprit = f"{_short(job, found.package)} {found.bad[found.package]}"
    conditions = [_condition(prober, one) for one in guilty]
    versions = _where_first_seen(prober, found)
    innocent = versions.keys() - {one.package for one in guilty}
    for pattern, failures in _faults(prober, found):
        victims = [
            f"{_short(job, name)}=={versions[name]}"
            for name in [*_victims(job, failures[0]), *_producer_axes(prober)]
            if name in innocent
        ]
        globs = dict.fromkeys(map(glob_for, failures))
        yield Bug(
            title=f"With {culprit}: {without_varying(short_headline(failures[0]))}"[:_TITLE],
            unreported=True,
            when=(*conditions, *victims),
            error=pattern,
            tests=() if WHOLE_CELL in globs else tuple(globs),
            stage=shared_stage({test.stage for test in failures}) if pattern else None,
            action="expect" if pattern else "skip",
            workaround=", ".join(workaround) or None,
        )


def _where_first_seen(prober: CellProber, found: Suspect) -> dict[str, str]:
    """Return the versions of the first probe with this fault, as a rule the cell's own.

    At the boundary, innocent packages may have gone back, and an entry with those versions would
    not cover the red cell.
    """
    boundary = prober.result(found.bad)
    alike = (one for one in prober.all_results() if prober.symptom.verdict(one, boundary) == "bad")
    first = versions_in(next(alike, boundary))
    return {name: first[name] for name in installed(found.bad) if name in first}


def _faults(prober: CellProber, found: Suspect) -> Iterator[tuple[str | None, list[TestResult]]]:
    """Yield each error pattern of the bad side with its failures, and None with its crashes."""
    boundary = prober.result(found.bad)
    failures = prober.symptom.failures(boundary)
    raised = [test for test in failures if test.failures]
    others = [*prober.all_results(), *_recorded(prober, found.package)]
    results = [boundary, *(result for result in others if result is not boundary)]
    seen = [Seen(0, test) for test in raised]
    for number, result in enumerate(results[1:], 1):
        for test in prober.symptom.failures(result):
            if any(test.id == own.id and same_fault(test, own) for own in raised):
                seen.append(Seen(number, test))
    for pattern, sightings in by_pattern(seen, results).items():
        if own := [one.test for one in sightings if one.result == 0]:
            yield pattern, own
    # A skip cannot hide a crash that comes before the test, as at import.
    if deaths := [test for test in failures if not (test.failures or test.collection)]:
        yield None, deaths


def _condition(prober: CellProber, found: Suspect) -> str:
    """Return the range of releases from the boundary into the bad side."""
    package = found.package
    name = _short(prober.job, package)
    bad = Version(found.bad[package])
    if found.good[package] == ABSENT:
        return f"{name}=={bad.public}"
    passing, failing = _releases_seen(prober, found)
    if bad > Version(found.good[package]):
        fixed = min((version for version in passing if version > bad), default=None)
        if fixed:
            return f"{name}>={bad.public},<{fixed.public}"
        return f"{name}>={bad.public}"
    # Before a fix there were as a rule releases that worked, so the range ends with the evidence.
    earlier = max((version for version in passing if version < bad), default=None)
    oldest = min(version for version in {bad, *failing} if earlier is None or version > earlier)
    if prober.catalogue(package).is_first(str(oldest)):
        return f"{name}<={bad.public}"
    return f"{name}=={bad.public}" if oldest == bad else f"{name}>={oldest.public},<={bad.public}"


def _releases_seen(prober: CellProber, found: Suspect) -> tuple[set[Version], set[Version]]:
    """Return the releases that passed in recorded runs, and those that were seen to fail so."""
    package = found.package
    like = prober.result(found.bad)
    recorded = _recorded(prober, package)

    def releases(results: Sequence[CellResult], verdict: Verdict) -> set[Version]:
        return {
            Version(versions_in(result)[package])
            for result in results
            if package in versions_in(result) and prober.symptom.verdict(result, like) == verdict
        }

    return releases(recorded, "good"), releases([*prober.all_results(), *recorded], "bad")


def _recorded(prober: CellProber, package: str) -> list[CellResult]:
    """Return the latest recorded verdict on each release that the search did not run itself."""
    tried = {versions_in(result).get(package) for result in prober.all_results()}
    latest: dict[str, CellResult] = {}
    for result in sibling_results(RunStore(prober.engine.root), prober.job, package):
        version = versions_in(result)[package]
        if version not in tried and result.status not in ("error", "cancelled"):
            latest.setdefault(version, result)
    return list(latest.values())


def _victims(job: CellJob, failure: TestResult) -> list[str]:
    """Return what the cell asks for and the traceback passes through, or else the cell's axes."""
    spec = job.cell.spec
    axes = [package.dist for package in spec.axis_packages]
    asked = dict.fromkeys([*axes, *map(requirement_name, spec.requirements)])
    reports = [f"{one.error}\n{one.details}" for one in failure.failures]
    text = "\n".join([failure.output, *reports])
    folders = {name.lower() for name in re.findall(r"site-packages[/\\](\w+)", text)}
    folders.discard("pytest")
    met = []
    for dist in asked:
        modules = {name.replace("-", "_") for name in (dist, _short(job, dist))}
        if modules & folders:
            met.append(dist)
    return met or axes


def _producer_axes(prober: CellProber) -> list[str]:
    """Return the packages on the producers' axes, since a fault may need their artifacts."""
    return [
        producer.prefix + package.dist
        for producer in prober.producers
        for package in producer.job.cell.spec.axis_packages
    ]


def _short(job: CellJob, dist: str) -> str:
    """Return the name of the axis that installs a distribution, or else its own name."""
    return next((name for name in job.cell.all_axes if dist in dists_of(name, job.aliases)), dist)


def _free_id(stem: str, taken: Collection[str]) -> str:
    ids = [stem, *(f"{stem}-no{number}" for number in range(2, len(taken) + 2))]
    return next(bug_id for bug_id in ids if bug_id not in taken)

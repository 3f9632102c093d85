"""From findings to the answer: dates, what blurs a boundary, the pins, and draft entries."""

import re

from msgspec.structs import replace
from packaging.version import Version

from compatmatrix.config.models import Bug
from compatmatrix.diagnose.bisect.answer import Answer, Culprit
from compatmatrix.diagnose.bisect.bench import FORBIDDEN, CellBench
from compatmatrix.diagnose.bisect.drift import Explanation, Finding, changed
from compatmatrix.diagnose.entries import entry_text, error_pattern, without_varying
from compatmatrix.execute.job import Job
from compatmatrix.plan.naming import requirement_name
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import TestResult


def unanswered(bench: CellBench, message: str) -> Answer:
    return Answer(
        status="inconclusive",
        message=message,
        cell=bench.job.cell.id,
        as_of=bench.as_of,
        tests=bench.symptom.tests,
        probes=tuple(bench.probes),
    )


def conclude(bench: CellBench, explanation: Explanation, over_drift: bool = False) -> Answer:
    """Drift has its answer once the packages are named; one package, only at an exact release."""
    findings, held, cured = explanation.findings, explanation.held, explanation.cured
    culprits = tuple(_culprit(bench, found, over_drift) for found in findings)
    pins = []
    if cured is not None:
        names = dict.fromkeys([*held, *changed(bench.job.lock.pins, cured)])
        pins = [f"{name}=={cured[name]}" for name in names if name in cured]
    gaps = [
        f"the boundary of {culprit.package} is not exact: {', '.join(culprit.undecided)} could be "
        "called neither good nor bad"
        for culprit in culprits
        if culprit.undecided
    ]
    answered = cured is not None and (over_drift or not gaps)
    gaps += [
        f"{culprit.package} {', '.join(forbidden)} cannot be tested in this cell, and the change "
        "itself may lie there"
        for culprit in culprits
        if (forbidden := [v for v, why in culprit.passed_over.items() if why.startswith(FORBIDDEN)])
    ]
    if cured is None:
        gaps.append("the tests were not seen to pass with these held back, so there may be more")
    drafts = {
        frozenset([found.package, *found.partners]): _draft(bench, found, findings, pins)
        for found in reversed(findings)
    }
    return replace(
        unanswered(bench, "; ".join(gaps)),
        status="found" if answered else "inconclusive",
        culprits=culprits,
        workaround=tuple(pins),
        draft="\n".join(reversed(drafts.values())),
    )


def _culprit(bench: CellBench, found: Finding, over_drift: bool) -> Culprit:
    package, catalogue = found.package, bench.catalogue(found.package)
    good, bad = found.good[package], found.bad[package]
    reasons = {v: bench.reasons.get((package, v), "not tried") for v in found.undecided}
    # A release that the cell can never get does not blur its boundary.
    forbidden = {v: reason for v, reason in reasons.items() if reason.startswith(FORBIDDEN)}
    others = sorted({*found.good, *found.bad} - {package})
    sides = {name: (found.good.get(name), found.bad.get(name)) for name in others}
    failure = _failures(bench, found)[0]
    culprit = Culprit(
        package=package,
        dates={version: catalogue.date(version) for version in (good, bad)},
        error=short_headline(failure),
        undecided={v: reason for v, reason in reasons.items() if v not in forbidden},
        passed_over=catalogue.passed_over(good, bad) | forbidden,
        moved={name: pair for name, pair in sides.items() if pair[0] != pair[1]},
        together_with=found.partners,
        known_bug=failure.bug,
    )
    if not over_drift and Version(good) > Version(bad):
        return replace(culprit, last_bad=bad, first_good=good)
    return replace(culprit, last_good=good, first_bad=bad)


def _failures(bench: CellBench, found: Finding) -> list[TestResult]:
    return bench.symptom.failures(bench.result(found.bad))


def _draft(bench: CellBench, found: Finding, findings: tuple[Finding, ...], pins: list[str]) -> str:
    job, failures = bench.job, _failures(bench, found)
    first, version = failures[0], found.bad[found.package]
    guilty = [one for one in findings if one is found or one.package in found.partners]
    when = [_condition(job, one) for one in guilty]
    when += [
        f"{_short(job, name)}=={found.bad[name]}"
        for name in _victims(job, first)
        if name in found.bad and name not in {one.package for one in guilty}
    ]
    name = _short(job, found.package)
    bug = Bug(
        title=f"With {name} {version}: {without_varying(short_headline(first))}"[:160],
        unreported=True,
        when=tuple(when),
        workaround=", ".join(pins) or None,
    )
    if first.failures:
        bug = replace(bug, error=error_pattern(first), stage=first.stage)
    else:  # A crash or a hang has no error to expect.
        tests = [f"{test.id}*" if test.collection else test.id for test in failures]
        globs = (re.sub(r"\[.*", "*", test) for test in tests if not test.startswith("<"))
        bug = replace(bug, action="skip", tests=tuple(dict.fromkeys(globs)))
    bug_id = re.sub(r"[^a-z0-9]+", "-", f"{name}-{version}")
    while bug_id in job.bugs:
        bug_id += "-again"
    return entry_text(bug_id, bug)


def _condition(job: Job, found: Finding) -> str:
    good, bad = Version(found.good[found.package]), Version(found.bad[found.package])
    return f"{_short(job, found.package)}{'>=' if bad > good else '<='}{bad.public}"


def _victims(job: Job, failure: TestResult) -> list[str]:
    """What the cell asks for and the traceback passes through; else its axes."""
    needs = job.cell.needs
    axes = [want.dist for want in needs.wants]
    asked = dict.fromkeys([*axes, *map(requirement_name, needs.requirements)])
    text = "\n".join([failure.output, *(f"{f.error}\n{f.details}" for f in failure.failures)])
    folders = {name.lower() for name in re.findall(r"site-packages[/\\](\w+)", text)} - {"pytest"}
    met = [d for d in asked if folders & {d.replace("-", "_"), _short(job, d).replace("-", "_")}]
    return met or axes


def _short(job: Job, dist: str) -> str:
    return next((name for name in job.cell.axes if dist in job.aliases.get(name, ())), dist)

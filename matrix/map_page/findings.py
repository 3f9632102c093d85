"""Reading recorded runs: which tool did what with which model."""

from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from compatmatrix.errors import UsageError
from compatmatrix.modelcheck.runtimes import RUNTIMES
from compatmatrix.results.facts import facts_of
from compatmatrix.results.record import PASSING_OUTCOMES, RED_OUTCOMES
from compatmatrix.results.verdicts import Judge

from .data import FAULTS
from .verdicts import error_of, portable, verdict_of, was_spared

PRODUCERS = "models"
CONSUMERS = "map"
CONVERTERS = {
    "tf2onnx": ("tf2onnx", "tf2onnx"),
    "export": ("Keras export", "keras"),
    "tflite": ("TFLite converter", "tensorflow"),
}
"""For each route in the id of a test, its name on the map and the package that has its version."""
UNOPTIMISED = "optimisations off"


class Place(NamedTuple):
    suite: str
    model: str
    route: str

    def unoptimised(self):
        return self._replace(route=f"{self.route} {UNOPTIMISED}".strip())


class Finding(NamedTuple):
    verdict: str
    cause: str
    error: str
    cell: str
    test: str


class Findings(Struct):
    """All that some runs found. A later result replaces an earlier one."""

    by_place: dict = {}
    """A `Finding`, by place, then by tool, then by release."""
    artifacts: dict = {}
    notes: dict = {}
    """Both are by place."""
    releases: dict = {}
    """The set of each tool's releases."""
    makers: dict = {}
    """For each suite, the versions of the packages that made it."""
    gaps: dict = {}
    """By cell id, why its results are not whole. It is empty once any run has them all."""


def read_findings(runs, config):
    """Return what the runs found. Failures are held against the registry as it is now."""
    findings = Findings()
    places = {}
    for run in runs:
        producers = [cell for cell in run.cells if cell.matrix == PRODUCERS]
        pairs = [cell for cell in run.cells if cell.matrix == CONSUMERS]
        if not producers:
            raise UsageError(
                f"run {run.run} has no cell of the map; record one with "
                f"`compatmatrix bugs audit -m {CONSUMERS} --locked`"
            )
        for cell in producers:
            if cell.tests:
                places[cell.id] = _read_producer(cell, config, findings)
        for cell in pairs:
            _read_pair(cell, places.get(cell.producer, {}), config, findings)
        for cell in [*producers, *pairs]:
            _note_gap(cell, findings)
    return findings


def _read_producer(cell, config, findings):
    """Add the conversions of one suite, and return the place of each of its artifacts."""
    suite = cell.axes["suite"]
    facts = facts_of(cell, config.aliases)
    names = ("keras", "tensorflow", "tf2onnx", "onnx")
    findings.makers[suite] = {name: facts[name] for name in names if name in facts}
    judge = Judge(cell, config.bugs, config.aliases)
    kept = {artifact.name: artifact for artifact in cell.artifacts}
    places = {}
    for test in cell.tests:
        function, _, case = test.id.rstrip("]").partition("[")
        if not case:  # It tests the suite itself.
            continue
        if function.endswith("::test_convert"):
            model, _, route = case.rpartition("-")
            tool, package = CONVERTERS[route]
            place = Place(suite, model, tool)
        else:
            tool = package = "onnx"
            place = Place(suite, case, "")
        if test.outcome != "not-run" and kept.keys().isdisjoint(test.produced):
            _forget(findings, place)
        findings.by_place.setdefault(place, {})
        findings.notes[place] = _why_not_served(test)
        is_converted = tool != "onnx" and test.outcome != "skipped"
        if is_converted or test.outcome not in (*PASSING_OUTCOMES, "skipped"):
            _add(findings, place, tool, facts[package], cell, _judged(test, judge), config.bugs)
        for name in kept.keys() & test.produced:
            places[name] = place
            findings.artifacts[place] = kept[name]
    return places


def _forget(findings, place):
    """Drop what earlier runs found of a model that is no longer made."""
    for one in (place, place.unoptimised()):
        findings.by_place.pop(one, None)
        findings.artifacts.pop(one, None)


def _why_not_served(test):
    if test.outcome == "skipped":
        return f"Left out: {portable(test.message)}"
    return "The same graph as by tf2onnx" if "same_as_tf2onnx" in test.measurements else ""


def _read_pair(cell, places, config, findings):
    if not cell.packages:
        return
    runtime = next(name for name in cell.axes if name in RUNTIMES)
    release = facts_of(cell, config.aliases)[runtime]
    findings.releases.setdefault(runtime, set()).add(release)
    judge = Judge(cell, config.bugs, config.aliases)
    for test in cell.tests:
        if test.artifact in places and not test.lacks_artifact:
            place = places[test.artifact]
            if "::test_unoptimised[" in test.id:
                findings.artifacts[place.unoptimised()] = findings.artifacts[place]
                place = place.unoptimised()
            _add(findings, place, runtime, release, cell, _judged(test, judge), config.bugs)


def _judged(test, judge):
    """Return a failed test with the entry that explains it now, if any does."""
    if test.outcome in ("failed", "known-bug") and test.failures:
        test = judge.test(replace(test, outcome="failed", bug=None))
    if test.outcome in RED_OUTCOMES or was_spared(test):
        hidden = judge.as_hidden(test)
        if was_spared(test) and not hidden:
            return replace(test, outcome="skipped", bug=None)
        return replace(test, bug=hidden and hidden.bug)
    return test


def _add(findings, place, tool, release, cell, test, bugs):
    findings.releases.setdefault(tool, set()).add(release)
    by_release = findings.by_place.setdefault(place, {}).setdefault(tool, {})
    verdict = verdict_of(test, bugs)
    cause = test.bug if verdict in FAULTS and test.bug in bugs else ""
    earlier = by_release.get(release)
    # A test that did not run says less than one that did.
    if earlier and (verdict == "untested" or (was_spared(test) and earlier.cause == cause)):
        return
    error = error_of(test, tool, bugs[cause].error if cause else None)
    by_release[release] = Finding(verdict, cause, error, cell.id, test.id)


def _note_gap(cell, findings):
    """Note a cell whose results are not whole, unless it only lacks models that did not convert."""
    own = [test for test in cell.tests if not test.lacks_artifact]
    stopped = [test for test in own if test.collection or test.outcome == "not-run"]
    if stopped or not own:
        reason = (stopped and stopped[0].message) or cell.message or cell.status
        findings.gaps.setdefault(cell.id, portable(reason)[:200])
    elif cell.partial:
        findings.gaps.setdefault(cell.id, "only some of its tests were selected")
    else:
        findings.gaps[cell.id] = ""

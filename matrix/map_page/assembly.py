"""Making a `Map` of findings: releases become ranges, and entries of the registry become causes."""

import shlex
from itertools import groupby

from packaging.version import Version

from compatmatrix.modelcheck.runtimes import RUNTIMES

from .data import Cause, Map, Model, Route, Span, Tool
from .findings import CONVERTERS, UNOPTIMISED, Finding

SUITES = ("layers", "applications", "nodes", "chains")
_ROUTES = [name for name, _ in CONVERTERS.values()]
_TOOLS = [*_ROUTES, "onnx", "onnxruntime", "openvino", "tvm", "litert"]
_UNTESTED = Finding("untested", "", "", "", "")


def assemble(findings, bugs, operators, scripts, last_run):
    """Return the map. `operators` are by place, and `scripts` by the id of an entry."""
    tools = {
        name: Tool(name in RUNTIMES, sorted(findings.releases[name], key=Version))
        for name in sorted(findings.releases, key=lambda name: _rank(name, _TOOLS))
    }
    errors = {"": 0}
    models = []
    places = sorted(findings.by_place, key=_reading_order)
    for (suite, name), own in groupby(places, key=lambda place: place[:2]):
        routes = []
        for place in own:
            found = findings.by_place[place]
            spans = {
                tool: _spans(found.get(tool, {}), tools[tool].releases, errors)
                for tool in tools
                if tool in found or _could_serve(tool, place, findings)
            }
            note = findings.notes.get(place, "")
            routes.append(Route(place.route, operators.get(place, []), note, spans))
        models.append(Model(suite, name, routes))
    examples = _examples(findings, places)
    return Map(
        date=last_run.started[:10],
        platform=last_run.platform,
        suites={
            suite: ", ".join(map(" ".join, findings.makers[suite].items()))
            for suite in sorted(findings.makers, key=lambda suite: _rank(suite, SUITES))
        },
        gaps=[f"{cell}: {reason}" for cell, reason in sorted(findings.gaps.items()) if reason],
        tools=tools,
        causes={
            bug_id: _cause(bug, examples.get(bug_id), scripts.get(bug_id, ""))
            for bug_id, bug in sorted(bugs.items())
        },
        errors=list(errors),
        models=models,
    )


def _rank(name, order):
    """Return a key that sorts the names in `order` so, and any others after them."""
    return (order.index(name) if name in order else len(order), name)


def _reading_order(place):
    return _rank(place.suite, SUITES), place.model.lower(), place.model, _rank(place.route, _ROUTES)


def _could_serve(tool, place, findings):
    """Return whether a runtime reads a model's format, so that a lack of results must be shown."""
    artifact = findings.artifacts.get(place)
    if tool not in RUNTIMES or not artifact or place.route.endswith(UNOPTIMISED):
        return False
    return artifact.name.endswith(RUNTIMES[tool].READS)


def _spans(by_release, releases, errors):
    """Return the spans that cover all the releases, so that none passes over a missing result."""
    found = [by_release.get(release, _UNTESTED) for release in releases]
    spans = []
    for (verdict, cause), alike in groupby(found, key=lambda one: (one.verdict, one.cause)):
        group = list(alike)
        first = spans[-1].last + 1 if spans else 0
        error = errors.setdefault(group[-1].error, len(errors))
        spans.append(Span(first, first + len(group) - 1, verdict, cause, error))
    return spans


def _examples(findings, places):
    """Return, for each cause, its finding in the newest release with the shortest name."""
    best = {}
    for place in places:
        for by_release in findings.by_place[place].values():
            for release, finding in by_release.items():
                if finding.cause:
                    merit = (Version(release), -len(place.model))
                    if finding.cause not in best or merit > best[finding.cause][0]:
                        best[finding.cause] = (merit, finding)
    return {cause: finding for cause, (_, finding) in best.items()}


def _cause(bug, example, script):
    return Cause(
        title=bug.title,
        when=list(bug.when),
        pattern=bug.error or "",
        workaround=bug.workaround or "",
        url=bug.url,
        command=_command(bug, example) if example else "",
        script=script,
    )


def _command(bug, example):
    if bug.action == "skip":  # Only an audit runs such a test.
        return shlex.join(["compatmatrix", "bugs", "audit", "--locked", example.cell])
    return shlex.join(["compatmatrix", "run", "--locked", example.cell, "--", example.test])

"""A run as JUnit XML, in the dialect of junit-10.xsd: one suite a cell.

CI servers go red on `failure` and `error` alone, so these appear just when the run is not green.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from compatmatrix.history.store import RunFolder
from compatmatrix.reports import wording
from compatmatrix.reports.text import WORKFLOW_COMMAND, clipped, printable
from compatmatrix.results.causes import short_headline
from compatmatrix.results.pairs import all_axes, lacks_only_artifacts, producer_versions
from compatmatrix.results.record import GREEN_STATUSES, RED_OUTCOMES, CellResult, Run, TestResult
from compatmatrix.shared.test_ids import TestId

_MAX_MESSAGE = 900
_MAX_TEXT = 16_000
_PROBLEM_TAGS = {
    "failed": "failure",
    "conflict": "failure",
    "crashed": "error",
    "timeout": "error",
    "not-run": "error",
    "error": "error",
    "cancelled": "error",
}
"""The element for each status of a cell, or outcome of a test, that is not green."""


def junit(run: Run, folder: RunFolder, bundle: str | None = None) -> str:
    suites = [_cell_suite(run, cell, folder, bundle) for cell in run.cells]
    is_unfinished = run.status in ("cancelled", "running")
    looks_green = all(suite.get("failures") == suite.get("errors") == "0" for suite in suites)
    if is_unfinished or (looks_green and run.status != "passed"):
        suites.append(_run_suite(run))
    root = Element("testsuites", name="compatmatrix", time=f"{run.duration:.3f}")
    for attribute in ("tests", "failures", "errors"):
        total = sum(int(suite.attrib[attribute]) for suite in suites)
        root.set(attribute, str(total))
    root.extend(suites)
    indent(root)
    # It stays the same XML, spelt so that GitHub Actions obeys none of it in a log.
    xml = WORKFLOW_COMMAND.sub(_as_character_reference, tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n'


def _as_character_reference(workflow_command: re.Match[str]) -> str:
    sign = workflow_command[0][-1]
    return f"{workflow_command['indent'] or ''}&#{ord(sign)};"


def _run_suite(run: Run) -> Element:
    """Return a suite with one error, for a run whose cells do not show what went wrong."""
    case = _case("compatmatrix", "run")
    text = "\n".join([wording.tally(run), *wording.caveats(run)])
    _add_result(case, "error", run.status, wording.VERDICTS[run.status], text)
    return _suite("compatmatrix", [case], 0, [("run", run.run)])


def _cell_suite(run: Run, cell: CellResult, folder: RunFolder, bundle: str | None) -> Element:
    cases = [_test_case(run, cell, test) for test in cell.tests]
    if not _tests_explain_status(cell):
        cases.append(_cell_case(run, cell, folder.log(cell.id)))
    suite = _suite(cell.id, cases, cell.duration, _properties(run, cell, bundle))
    if run.started:
        suite.set("timestamp", printable(run.started))
    return suite


def _tests_explain_status(cell: CellResult) -> bool:
    if cell.status in GREEN_STATUSES:
        return bool(cell.tests)
    if lacks_only_artifacts(cell):
        return True
    return cell.status == "failed" and any(test.outcome in RED_OUTCOMES for test in cell.tests)


def _suite(
    name: str, cases: Sequence[Element], seconds: float, properties: Iterable[tuple[str, str]]
) -> Element:
    suite = Element("testsuite", name=printable(name), tests=str(len(cases)))
    for attribute, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        count = sum(case.find(tag) is not None for case in cases)
        suite.set(attribute, str(count))
    suite.set("time", f"{seconds:.3f}")
    listing = SubElement(suite, "properties")
    for key, value in properties:
        SubElement(listing, "property", name=printable(key), value=printable(value))
    suite.extend(cases)
    return suite


def _properties(run: Run, cell: CellResult, bundle: str | None) -> Iterator[tuple[str, str]]:
    yield "run", run.run
    yield "matrix", cell.matrix
    yield "status", cell.status
    yield from wording.flags(cell).items()
    for warning in [*wording.caveats(run), *cell.warnings]:
        yield "warning", warning
    if cell.producer:
        yield "producer", cell.producer
    for name, label in all_axes(cell).items():
        yield f"axis.{name}", label
    packages = cell.packages | producer_versions(cell, run.aliases)
    for name, version in sorted(packages.items()):
        yield f"package.{name}", version
    # The schema has no place for properties in a test case.
    for test in cell.tests:
        for name, value in test.measurements.items():
            yield f"measurement.{name}.{test.id}", repr(value)
    yield "repro", wording.repro_command(run, cell.id, bundle)


def _test_case(run: Run, cell: CellResult, test: TestResult) -> Element:
    test_id = TestId.parse(test.id)
    module = test_id.path.removesuffix(".py").replace("/", ".")
    *classes, function = test_id.names or [test_id.path]
    classname = ".".join([cell.id, module, *classes])
    case = _case(classname, function + test_id.parameters, test.duration)
    if test.lacks_artifact and test.collection:
        # Its id may hold that of the producer's test, and must not be split like one.
        case = _case(cell.id, test.id)
    output = test.output
    if test.outcome in _PROBLEM_TAGS:
        stage = f"at {test.stage}: " if test.stage else ""
        message = stage + short_headline(test)
        details = wording.failure_text(test)
        if test.blame:
            message = f"in {test.blame.operator}, {message}"
            details = f"blame: {wording.blame_text(test.blame)}\n\n{details}"
        _add_problem(case, cell, test.outcome, message, details)
    elif test.outcome == "known-bug":
        message = _bug_text(run, test.bug)
        _add_result(case, "skipped", "known-bug", message, wording.failure_text(test))
    elif test.outcome == "skipped":
        _add_result(case, "skipped", "skipped", test.message, "")
    elif test.outcome == "flaky":
        flaky = _add_result(case, "flakyFailure", "flaky", "failed, then passed on a retry", "")
        SubElement(flaky, "stackTrace").text = clipped(wording.failure_text(test), _MAX_TEXT)
    elif test.outcome == "stale":
        output = f"stale: passed despite {_bug_text(run, test.bug)}\n{output}"
    if output:
        SubElement(case, "system-out").text = clipped(output, _MAX_TEXT)
    return case


def _cell_case(run: Run, cell: CellResult, log: str) -> Element:
    """Return a case for what no test accounts for, such as a conflict or a failed install."""
    case = _case(cell.id, f"cell ({cell.stage})", 0 if cell.tests else cell.duration)
    if cell.status == "known-bug":
        _add_result(case, "skipped", "known-bug", _bug_text(run, cell.bug), cell.message)
    elif cell.status in _PROBLEM_TAGS:
        _add_problem(case, cell, cell.status, cell.message, cell.message)
    if log:
        SubElement(case, "system-out").text = clipped(log, _MAX_TEXT)
    return case


def _add_problem(case: Element, cell: CellResult, kind: str, message: str, text: str) -> None:
    if cell.allowed and cell.is_red:
        _add_result(case, "skipped", "allowed", f"{kind}, which is allowed: {message}", text)
    else:
        _add_result(case, _PROBLEM_TAGS[kind], kind, message, text)


def _bug_text(run: Run, bug_id: str | None) -> str:
    bug = wording.bug_of(run, bug_id or "")
    return f"known bug {bug_id}: {bug.title} ({bug.url or 'unreported'})"


def _case(classname: str, name: str, seconds: float = 0) -> Element:
    return Element(
        "testcase", classname=printable(classname), name=printable(name), time=f"{seconds:.3f}"
    )


def _add_result(case: Element, tag: str, kind: str, message: str, text: str) -> Element:
    child = SubElement(case, tag, type=kind, message=clipped(message, _MAX_MESSAGE))
    child.text = clipped(text, _MAX_TEXT)
    return child

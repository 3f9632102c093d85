"""A run as JUnit XML, in the dialect of junit-10.xsd: one suite a cell.

CI servers go red on `failure` and `error` alone, so these appear just when the run is not green.
"""

from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from compatmatrix.reports import wording
from compatmatrix.reports.text import WORKFLOW_COMMAND, clipped, printable
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import GREEN_STATUSES, RED_OUTCOMES, CellResult, Run, TestResult
from compatmatrix.results.store import RunFolder

_MESSAGE, _TEXT = 900, 16_000
_PROBLEMS = {"failed": "failure", "conflict": "failure"}
_PROBLEMS |= dict.fromkeys(["crashed", "timeout", "not-run", "error", "cancelled"], "error")


def junit(run: Run, folder: RunFolder, bundle: str | None = None) -> str:
    suites = [_cell_suite(run, cell, folder, bundle) for cell in run.cells]
    looks_green = all(suite.get("failures") == suite.get("errors") == "0" for suite in suites)
    if run.status in ("cancelled", "running") or (run.status != "passed" and looks_green):
        case = _case("compatmatrix", "run")
        text = "\n".join([wording.tally(run), *wording.caveats(run)])
        _child(case, "error", run.status, wording.VERDICTS[run.status], text)
        suites.append(_suite("compatmatrix", [case], 0, [("run", run.run)]))
    root = Element("testsuites", name="compatmatrix", time=f"{run.duration:.3f}")
    for count in ("tests", "failures", "errors"):
        root.set(count, str(sum(int(suite.attrib[count]) for suite in suites)))
    root.extend(suites)
    indent(root)
    # The same XML, spelt so that GitHub Actions obeys none of it in a log.
    xml = WORKFLOW_COMMAND.sub(
        lambda match: f"{match[1] or ''}&#{ord(match[0][-1])};", tostring(root, "unicode")
    )
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n'


def _cell_suite(run: Run, cell: CellResult, folder: RunFolder, bundle: str | None) -> Element:
    cases = [_test_case(run, cell, test) for test in cell.tests]
    tests_tell = cell.status in GREEN_STATUSES or (
        cell.status == "failed" and any(test.outcome in RED_OUTCOMES for test in cell.tests)
    )
    if not (cases and tests_tell):
        cases.append(_cell_case(run, cell, folder.log(cell.id)))
    properties = [*_properties(run, cell), ("repro", wording.repro_command(run, cell.id, bundle))]
    suite = _suite(cell.id, cases, cell.duration, properties)
    if run.started:
        suite.set("timestamp", printable(run.started))
    return suite


def _suite(
    name: str, cases: Sequence[Element], seconds: float, properties: Iterable[tuple[str, str]]
) -> Element:
    suite = Element("testsuite", name=printable(name), tests=str(len(cases)))
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(sum(case.find(tag) is not None for case in cases)))
    suite.set("time", f"{seconds:.3f}")
    listing = SubElement(suite, "properties")
    for key, value in properties:
        SubElement(listing, "property", name=printable(key), value=printable(value))
    suite.extend(cases)
    return suite


def _properties(run: Run, cell: CellResult) -> Iterator[tuple[str, str]]:
    yield from {"run": run.run, "matrix": cell.matrix, "status": cell.status}.items()
    yield from wording.flags(cell).items()
    yield from (("warning", warning) for warning in [*wording.caveats(run), *cell.warnings])
    yield from ((f"axis.{name}", label) for name, label in cell.axes.items())
    yield from ((f"package.{name}", version) for name, version in sorted(cell.packages.items()))


def _test_case(run: Run, cell: CellResult, test: TestResult) -> Element:
    path, bracket, parameters = test.id.partition("[")
    file, *names = path.split("::")
    module = file.removesuffix(".py").replace("/", ".")
    name = (names[-1] if names else file) + bracket + parameters
    case = _case(".".join([cell.id, module, *names[:-1]]), name, test.duration)
    stage = f"at {test.stage}: " if test.stage else ""
    if test.outcome in _PROBLEMS:
        _problem(case, cell, test.outcome, stage + short_headline(test), wording.failure_text(test))
    elif test.outcome == "known-bug":
        _child(case, "skipped", "known-bug", _bug_text(run, test.bug), wording.failure_text(test))
    elif test.outcome == "skipped":
        _child(case, "skipped", "skipped", test.message, "")
    elif test.outcome == "flaky":
        flaky = _child(case, "flakyFailure", "flaky", "failed, then passed on a retry", "")
        SubElement(flaky, "stackTrace").text = clipped(wording.failure_text(test), _TEXT)
    stale = f"stale: passed despite {_bug_text(run, test.bug)}\n" * (test.outcome == "stale")
    if output := stale + test.output:
        SubElement(case, "system-out").text = clipped(output, _TEXT)
    return case


def _cell_case(run: Run, cell: CellResult, log: str) -> Element:
    """For what no test accounts for: a conflict, a failed install, an interruption."""
    case = _case(cell.id, f"cell ({cell.stage})", 0 if cell.tests else cell.duration)
    if cell.status == "known-bug":
        _child(case, "skipped", "known-bug", _bug_text(run, cell.bug), cell.message)
    elif cell.status in _PROBLEMS:
        _problem(case, cell, cell.status, cell.message, cell.message)
    if log:
        SubElement(case, "system-out").text = clipped(log, _TEXT)
    return case


def _problem(case: Element, cell: CellResult, kind: str, message: str, text: str) -> None:
    if cell.allowed and cell.is_red:
        _child(case, "skipped", "allowed", f"{kind}, which is allowed: {message}", text)
    else:
        _child(case, _PROBLEMS[kind], kind, message, text)


def _bug_text(run: Run, bug_id: str | None) -> str:
    bug = wording.bug_of(run, bug_id or "")
    return f"known bug {bug_id}: {bug.title} ({bug.url or 'unreported'})"


def _case(classname: str, name: str, seconds: float = 0) -> Element:
    return Element(
        "testcase", classname=printable(classname), name=printable(name), time=f"{seconds:.3f}"
    )


def _child(case: Element, tag: str, kind: str, message: str, text: str) -> Element:
    child = SubElement(case, tag, type=kind, message=clipped(message, _MESSAGE))
    child.text = clipped(text, _TEXT)
    return child

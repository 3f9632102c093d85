"""A run for GitHub Actions: the step summary and the annotations, within its limits."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path

from compatmatrix.reports import wording
from compatmatrix.reports.markdown import caveat_lines, support_lines, text
from compatmatrix.reports.text import clipped, counted, printable
from compatmatrix.results.record import Run, TestResult
from compatmatrix.results.store import RunStore
from compatmatrix.results.triage import Finding, triage

SUMMARY_BYTES = 2**20
"""A larger summary is dropped whole."""
_ANNOTATIONS, _ANNOTATION_CHARACTERS = 10, 4096
_CAUSES, _CELLS = 30, 6
_ICONS = {"passed": "✅", "failed": "❌"}
_CUT = b"\n**Cut short** at GitHub's size limit. `compatmatrix report` has the rest.\n"


def summary(run: Run, store: RunStore, room: int, bundle: str | None = None) -> bytes:
    """At most `room` bytes, to follow whatever the file holds. What matters most comes first."""
    icon = _ICONS.get(run.status, "⚠️")
    head = f"\n\n## {icon} compatmatrix: {wording.VERDICTS[run.status]}\n\n{wording.tally(run)}\n"
    lines = itertools.chain(
        [head], caveat_lines(run), _causes(run, store, bundle), support_lines(run)
    )
    content = bytearray()
    for line in lines:
        piece = f"{line}\n".encode()
        if len(content) + len(piece) + len(_CUT) > room:
            return bytes(content + _CUT) if content else b""
        content += piece
    return bytes(content)


def _causes(run: Run, store: RunStore, bundle: str | None) -> Iterator[str]:
    findings = _counting_first(run, store)
    for finding, counts in findings[:_CAUSES]:
        facts = "".join(f"\n- {text(fact, 900)}" for fact in _facts(finding))
        step = printable(wording.next_step(run, finding, bundle)).replace("\n", " ")
        title = text(finding.cause.headline, 500) + " (allowed)" * (not counts)
        fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", step))])
        yield f"#### {title}\n{facts}\n\n{fence}\n{step}\n{fence}\n"
    if len(findings) > _CAUSES:
        yield f"And {counted(len(findings) - _CAUSES, 'more cause')}.\n"


def _counting_first(run: Run, store: RunStore) -> list[tuple[Finding, bool]]:
    """Each with whether it counts against the run."""
    allowed = {cell.id for cell in run.cells if cell.allowed}
    pairs = [(found, not allowed.issuperset(found.cause.cells)) for found in triage(run, store)]
    return sorted(pairs, key=lambda pair: not pair[1])


def _facts(finding: Finding) -> list[str]:
    cells = list(finding.cause.cells)
    tests = list(dict.fromkeys(t.id for tests in finding.cause.cells.values() for t in tests))
    stage = f" at {finding.cause.stage}" if finding.cause.stage else ""
    facts = [f"In {counted(len(cells), 'cell')}{stage}: {_some(cells)}"]
    facts += [f"Tests: {_some(tests)}"] if tests else []
    return facts + wording.leads(finding)


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _CELLS} more" if len(names) > _CELLS else ""
    return ", ".join(clipped(name, 200) for name in names[:_CELLS]) + more


def annotations(run: Run, store: RunStore, workspace: Path, bundle: str | None = None) -> list[str]:
    """One a cause, and not one a test: GitHub shows only the first ten of each level."""
    errors, warnings = [], []
    if run.status in wording.INCOMPLETE:
        message = "\n".join([wording.tally(run), *wording.caveats(run)])
        errors.append(_annotation("error", wording.VERDICTS[run.status], message))
    for finding, counts in _counting_first(run, store):
        title, step = finding.cause.headline, wording.next_step(run, finding, bundle)
        message = "\n".join([clipped(title, 900), *_facts(finding), step])
        tests = finding.cause.cells[finding.cell]
        place = _place(tests[0], store.state.parent, workspace) if tests else {}
        if counts:
            errors.append(_annotation("error", title, message, **place))
        else:
            warnings.append(_annotation("warning", f"Allowed: {title}", message, **place))
    doubts: dict[str, list[str]] = {}
    for cell in run.cells:
        stale = [f"Known bug {bug} is stale: it applies, and did not show" for bug in cell.stale]
        flaky = [f"{test.id} is flaky" for test in cell.tests if test.outcome == "flaky"]
        for doubt in [*stale, *flaky, *cell.warnings]:
            doubts.setdefault(doubt, []).append(cell.id)
    first = [_annotation("warning", "compatmatrix", warning) for warning in run.warnings]
    first += [_annotation("warning", d, f"{d}\nIn {_some(cells)}") for d, cells in doubts.items()]
    return _limited("error", errors) + _limited("warning", first + warnings)


def _limited(level: str, lines: list[str]) -> list[str]:
    if len(lines) <= _ANNOTATIONS:
        return lines
    kept = lines[: _ANNOTATIONS - 1]
    rest = f"And {len(lines) - len(kept)} more {level}s; see the log of this step."
    return [*kept, _annotation(level, "compatmatrix", rest)]


def _place(test: TestResult, root: Path, workspace: Path) -> dict[str, str]:
    """GitHub wants the path within the repository."""
    name = test.id.split("::")[0]
    if not os.path.isfile(root / name):
        return {}
    path, top = (root / name).resolve(), workspace.resolve()
    if not path.is_relative_to(top):
        return {}
    lines = re.findall(rf"^{re.escape(name)}:(\d+):", wording.failure_text(test), re.MULTILINE)
    return {"file": path.relative_to(top).as_posix(), **({"line": lines[-1]} if lines else {})}


def _annotation(level: str, title: str, message: str, **place: str) -> str:
    properties = {"title": " ".join(clipped(title, 200).split()), **place}
    listed = ",".join(f"{name}={_escaped(value, ':,')}" for name, value in properties.items())
    head, most = f"::{level} {listed}::", _ANNOTATION_CHARACTERS
    # Counted in bytes and with the escapes, so the limit holds however it is measured.
    while len(f"{head}{_escaped(clipped(message, most))}".encode()) > _ANNOTATION_CHARACTERS:
        if not (most := most * 3 // 4):
            break
    return head + _escaped(clipped(message, most))


def _escaped(value: str, also: str = "") -> str:
    return re.sub(f"[%\r\n{also}]", lambda match: f"%{ord(match[0]):02X}", value)

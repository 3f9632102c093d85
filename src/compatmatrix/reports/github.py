"""A run for GitHub Actions: the step summary and the annotations, within its limits."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from compatmatrix.history.store import RunStore
from compatmatrix.history.triage import Lead, triage
from compatmatrix.reports import wording
from compatmatrix.reports.markdown import caveat_lines, support_lines
from compatmatrix.reports.markdown_text import text
from compatmatrix.reports.text import clipped, printable
from compatmatrix.results.record import Run, TestResult
from compatmatrix.shared.test_ids import TestId
from compatmatrix.words import abbreviate, counted

SUMMARY_BYTES = 2**20
"""GitHub drops a larger summary whole."""
_MAX_ANNOTATIONS = 10
"""GitHub shows only this many annotations of each level."""
_ANNOTATION_BYTES = 4096
_CAUSES_LISTED = 30
_NAMES_LISTED = 6
_ICONS = {"passed": "✅", "failed": "❌"}
_CUT_NOTICE = b"\n**Cut short** at GitHub's size limit. `compatmatrix report` has the rest.\n"


def summary(run: Run, store: RunStore, room: int, bundle: str | None = None) -> bytes:
    """Return at most `room` bytes to append to the step summary. What matters most comes first."""
    icon = _ICONS.get(run.status, "⚠️")
    head = f"\n\n## {icon} compatmatrix: {wording.VERDICTS[run.status]}\n\n{wording.tally(run)}\n"
    lines = itertools.chain(
        [head], caveat_lines(run), _cause_sections(run, store, bundle), support_lines(run)
    )
    content = bytearray()
    for line in lines:
        piece = f"{line}\n".encode()
        if len(content) + len(piece) + len(_CUT_NOTICE) > room:
            return bytes(content + _CUT_NOTICE) if content else b""
        content += piece
    return bytes(content)


def annotations(run: Run, store: RunStore, workspace: Path, bundle: str | None = None) -> list[str]:
    """Return the workflow commands that annotate a run.

    There is one for each cause, and not for each test, since GitHub shows so few.
    """
    errors = []
    if run.status in wording.INCOMPLETE:
        message = "\n".join([wording.tally(run), *wording.caveats(run)])
        errors.append(_annotation("error", wording.VERDICTS[run.status], message))
    warnings = [_annotation("warning", "compatmatrix", warning) for warning in run.warnings]
    for warning, cell_ids in _cells_by_warning(run).items():
        warnings.append(_annotation("warning", warning, f"{warning}\nIn {_listed(cell_ids)}"))
    for lead, is_allowed in _leads(run, store):
        title = lead.cause.headline
        next_step = wording.next_step(run, lead, bundle)
        message = "\n".join([clipped(title, 900), *_facts(lead), next_step])
        tests = lead.cause.cells[lead.cell]
        location = _location(tests[0], store.state.parent, workspace) if tests else {}
        if is_allowed:
            warnings.append(_annotation("warning", f"Allowed: {title}", message, **location))
        else:
            errors.append(_annotation("error", title, message, **location))
    return _limited("error", errors) + _limited("warning", warnings)


def _cause_sections(run: Run, store: RunStore, bundle: str | None) -> Iterator[str]:
    leads = _leads(run, store)
    for lead, is_allowed in leads[:_CAUSES_LISTED]:
        title = text(lead.cause.headline, 500)
        if is_allowed:
            title += " (allowed)"
        facts = "".join(f"\n- {text(fact, 900)}" for fact in _facts(lead))
        next_step = printable(wording.next_step(run, lead, bundle)).replace("\n", " ")
        yield f"#### {title}\n{facts}\n\n{_code_block(next_step)}\n"
    if len(leads) > _CAUSES_LISTED:
        yield f"And {counted(len(leads) - _CAUSES_LISTED, 'more cause')}.\n"


def _code_block(code: str) -> str:
    fence = "```"
    while fence in code:
        fence += "`"
    return f"{fence}\n{code}\n{fence}"


def _leads(run: Run, store: RunStore) -> list[tuple[Lead, bool]]:
    """Return each lead, and whether all its cells are allowed to fail. Those come last."""
    allowed = {cell.id for cell in run.cells if cell.allowed}
    pairs = [(lead, allowed.issuperset(lead.cause.cells)) for lead in triage(run, store)]
    return sorted(pairs, key=lambda pair: pair[1])


def _facts(lead: Lead) -> list[str]:
    cause = lead.cause
    stage = f" at {cause.stage}" if cause.stage else ""
    facts = [f"In {counted(len(cause.cells), 'cell')}{stage}: {_listed(cause.cells)}"]
    test_ids = wording.test_ids(cause)
    if test_ids:
        facts.append(f"Tests: {_listed(test_ids)}")
    variants = wording.variant_texts(cause)
    if variants:
        facts.append(f"Varies: {'; '.join(variants)}")
    blames = wording.blame_texts(cause)
    if blames:
        facts.append(f"Blame: {_listed(blames)}")
    return facts + wording.leads(lead)


def _listed(names: Iterable[str]) -> str:
    return abbreviate((clipped(name, 200) for name in names), _NAMES_LISTED)


def _cells_by_warning(run: Run) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for cell in run.cells:
        stale = [f"Known bug {bug} is stale: it applies, and did not show" for bug in cell.stale]
        flaky = [f"{test.id} is flaky" for test in wording.flaky_tests(cell)]
        for warning in [*stale, *flaky, *cell.warnings]:
            found.setdefault(warning, []).append(cell.id)
    return found


def _limited(level: str, lines: list[str]) -> list[str]:
    """Return as many annotations as GitHub shows. The last one counts those left out."""
    if len(lines) <= _MAX_ANNOTATIONS:
        return lines
    kept = lines[: _MAX_ANNOTATIONS - 1]
    rest = f"And {len(lines) - len(kept)} more {level}s; see the log of this step."
    return [*kept, _annotation(level, "compatmatrix", rest)]


def _location(test: TestResult, root: Path, workspace: Path) -> dict[str, str]:
    """Return a failure's `file` within the repository, and its `line`, as far as they are known."""
    name = TestId.parse(test.id).path
    if not os.path.isfile(root / name):
        return {}
    path = (root / name).resolve()
    repository = workspace.resolve()
    if not path.is_relative_to(repository):
        return {}
    location = {"file": path.relative_to(repository).as_posix()}
    lines = re.findall(rf"^{re.escape(name)}:(\d+):", wording.failure_text(test), re.MULTILINE)
    if lines:
        location["line"] = lines[-1]
    return location


def _annotation(level: str, title: str, message: str, **location: str) -> str:
    properties = {"title": " ".join(clipped(title, 200).split()), **location}
    listed = ",".join(f"{name}={_escaped(value, also=':,')}" for name, value in properties.items())
    limit = _ANNOTATION_BYTES
    while True:
        line = f"::{level} {listed}::{_escaped(clipped(message, limit))}"
        # It is counted in bytes and with the escapes, so the limit holds however it is measured.
        if len(line.encode()) <= _ANNOTATION_BYTES or limit == 0:
            return line
        limit = limit * 3 // 4


def _escaped(value: str, also: str = "") -> str:
    return re.sub(f"[%\r\n{also}]", lambda match: f"%{ord(match[0]):02X}", value)

"""The template, style and script, filled in and joined.

The verdict, causes and known bugs are plain HTML. The script draws the grids and each cell's
panel from data, which is far smaller than their markup would be.
"""

import base64
import hashlib
from collections import Counter
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.history.triage import Lead, triage
from compatmatrix.reports import measurements, wording
from compatmatrix.reports.html.data import page_data
from compatmatrix.reports.text import clipped, json_line
from compatmatrix.results.record import Run
from compatmatrix.words import counted

_CAUSES_LISTED = 100
_NAMES_LISTED = 8
_MEASUREMENTS_LISTED = 200
# Status never rests on colour alone.
_STATUS_SIGNS = {
    "passed": "✓",
    "known-bug": "⚑",
    "failed": "✕",
    "conflict": "⊘",
    "error": "!",
    "cancelled": "…",
}
_FLAG_SIGNS = {
    "allowed": "A",
    "forced": "F",
    "flaky": "~",
    "stale": "S",
    "partial": "P",
    "cached": "C",
}


def page(run: Run, folder: RunFolder, store: RunStore, bundle: str | None = None) -> str:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_as_one_line,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["counted"] = counted
    style = _source("report.css")
    script = _source("report.js")
    allowed = {cell.id for cell in run.cells if cell.allowed}
    causes = [_cause(run, lead, allowed, bundle) for lead in triage(run, store)]
    causes.sort(key=lambda cause: cause["allowed"])
    data = page_data(run, folder, store, bundle) | {"signs": _STATUS_SIGNS | _FLAG_SIGNS}
    spreads = measurements.spreads(run.cells, _MEASUREMENTS_LISTED)
    html = environment.from_string(_source("report.html")).render(
        run=run,
        verdict=wording.VERDICTS[run.status],
        caveats=wording.caveats(run),
        statuses=Counter(cell.status for cell in run.cells),
        flags=wording.count_flags(run),
        status_signs=_STATUS_SIGNS,
        flag_signs=_FLAG_SIGNS,
        causes=causes[:_CAUSES_LISTED],
        cause_count=len(causes),
        bugs=_bugs(run),
        measurement_titles=measurements.TITLES,
        measurements=[spread.row() for spread in spreads[:_MEASUREMENTS_LISTED]],
        measurement_count=len(spreads),
        listed=_NAMES_LISTED,
        style=Markup(style),
        script=Markup(script),
        style_hash=_hash(style),
        script_hash=_hash(script),
        # With no "<" left, nothing in the data can end its element.
        data=Markup(json_line(data).decode().replace("<", r"\u003c")),
    )
    # GitHub Actions obeys "##[name]" anywhere in a line of a log.
    return html.replace("##[", "#&#35;[")


def _as_one_line(value: object) -> object:
    """Make each text that the template prints one printable line of bounded length."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return clipped(value, 999).replace("\n", " ")


def _source(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    """Return the digest by which the page's content security policy allows a script or style."""
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _cause(run: Run, lead: Lead, allowed: set[str], bundle: str | None) -> dict[str, Any]:
    cause = lead.cause
    return {
        "headline": cause.headline,
        "stage": cause.stage,
        "new": lead.new,
        "allowed": allowed.issuperset(cause.cells),
        "cells": list(cause.cells),
        "tests": wording.test_ids(cause),
        "leads": wording.leads(lead),
        "command": wording.next_step(run, lead, bundle),
    }


def _bugs(run: Run) -> list[dict[str, Any]]:
    met: dict[str, list[str]] = {}
    stale: dict[str, list[str]] = {}
    for cell in run.cells:
        for bug_id in wording.bugs_met(cell.tests, cell.bug):
            met.setdefault(bug_id, []).append(cell.id)
        for bug_id in cell.stale:
            stale.setdefault(bug_id, []).append(cell.id)
    bugs = []
    for bug_id in sorted(met | stale):
        entry = wording.bug_of(run, bug_id)
        bugs.append(
            {
                "id": bug_id,
                "entry": entry,
                "url": wording.link(entry),
                "cells": met.get(bug_id, []),
                "stale": stale.get(bug_id, []),
            }
        )
    return bugs

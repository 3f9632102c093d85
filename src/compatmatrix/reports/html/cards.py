"""The causes and the known bugs, as the template lists them."""

from typing import Any

from compatmatrix.history.store import RunStore
from compatmatrix.history.triage import Lead, triage
from compatmatrix.reports import wording
from compatmatrix.reports.variants import variants
from compatmatrix.results.record import Run


def cause_cards(run: Run, store: RunStore, bundle: str | None) -> list[dict[str, Any]]:
    """Return the causes, with those that are allowed last."""
    allowed = {cell.id for cell in run.cells if cell.allowed}
    cards = [_cause(run, lead, allowed, bundle) for lead in triage(run, store)]
    return sorted(cards, key=lambda card: card["allowed"])


def _cause(run: Run, lead: Lead, allowed: set[str], bundle: str | None) -> dict[str, Any]:
    cause = lead.cause
    return {
        "headline": cause.headline,
        "variants": variants(cause),
        "blames": wording.blame_texts(cause),
        "stage": cause.stage,
        "allowed": allowed.issuperset(cause.cells),
        "cells": list(cause.cells),
        "blocked": cause.blocked,
        "tests": wording.test_ids(cause),
        "lead": lead,
        "clues": wording.clues(lead),
        "command": wording.next_step(run, lead, bundle),
    }


def bug_cards(run: Run) -> list[dict[str, Any]]:
    """Return the known bugs that showed or are stale, in the order of their ids."""
    met: dict[str, list[str]] = {}
    stale: dict[str, list[str]] = {}
    tests: dict[str, dict[str, None]] = {}
    for cell in run.cells:
        for bug_id in wording.bugs_met(cell.tests, cell.bug):
            met.setdefault(bug_id, []).append(cell.id)
        for bug_id in cell.stale:
            stale.setdefault(bug_id, []).append(cell.id)
        for test in cell.tests:
            if test.bug and test.outcome == "known-bug":
                tests.setdefault(test.bug, {})[test.id] = None
    cards = []
    for bug_id in sorted(met | stale):
        entry = wording.bug_of(run, bug_id)
        cards.append(
            {
                "id": bug_id,
                "entry": entry,
                "url": wording.link(entry),
                "cells": met.get(bug_id, []),
                "stale": stale.get(bug_id, []),
                "tests": list(tests.get(bug_id, ())),
            }
        )
    return cards

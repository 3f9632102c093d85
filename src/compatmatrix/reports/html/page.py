"""The template, style and script, filled in and joined.

The verdict, causes and known bugs are plain HTML. The script draws the grids and the panels
from data, which is far smaller than their markup would be.
"""

from collections import Counter
from collections.abc import Callable, Iterable

import jinja2
from markupsafe import Markup

from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.reports import measurements, wording
from compatmatrix.reports.html.assets import embedded_json, policy_hash, source
from compatmatrix.reports.html.cards import bug_cards, cause_cards
from compatmatrix.reports.html.data import page_data
from compatmatrix.reports.html.results import positions_of_tests
from compatmatrix.reports.standing import LIMITED, standing
from compatmatrix.reports.text import clipped
from compatmatrix.results.record import Run
from compatmatrix.words import counted

# A file may use what an earlier one defines, as soon as it is read.
_SCRIPTS = (
    "elements",
    "records",
    "matrices",
    "address",
    "search",
    "selection",
    "tiles",
    "bands",
    "cards",
    "cell_layout",
    "cell_grid",
    "test_rows",
    "test_table",
    "test_grid",
    "artifact_grids",
    "lists",
    "result_notes",
    "cell_panel",
    "test_panel",
    "panel",
    "buttons",
    "main",
)
_STYLES = ("base", "header", "grids", "test_grid", "lists", "panel", "narrow", "print")
_MOST_CAUSES = 1000
_MOST_VARIANTS = 5000
"""It is for the whole page."""
_MOST_MEASUREMENTS = 2000
_MEASUREMENTS_LISTED = 200
# Status never rests on colour alone.
_STATUS_SIGNS = {
    "passed": "✓",
    LIMITED: "◐",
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
    environment.filters["cell_positions"] = _positions_in(
        {cell.id: position for position, cell in enumerate(run.cells)}
    )
    environment.filters["test_positions"] = _positions_in(positions_of_tests(run))
    style = "\n".join(source("style", f"{name}.css") for name in _STYLES)
    script = "\n".join(['"use strict";', *(source("script", f"{name}.js") for name in _SCRIPTS)])
    causes = cause_cards(run, store, bundle)
    shown_causes = causes[:_MOST_CAUSES]
    data = page_data(run, folder, store, bundle) | {"signs": _STATUS_SIGNS | _FLAG_SIGNS}
    spreads = measurements.spreads(run.cells, _MEASUREMENTS_LISTED)
    html = environment.from_string(source("report.html")).render(
        run=run,
        verdict=wording.VERDICTS[run.status],
        caveats=wording.caveats(run),
        statuses=Counter(map(standing, run.cells)),
        flags=wording.count_flags(run),
        status_signs=_STATUS_SIGNS,
        flag_signs=_FLAG_SIGNS,
        causes=shown_causes,
        variants_a_cause=_MOST_VARIANTS // max(1, len(shown_causes)),
        cause_count=len(causes),
        bugs=bug_cards(run),
        measurement_titles=measurements.TITLES,
        measurements=[spread.row() for spread in spreads[:_MOST_MEASUREMENTS]],
        measurement_count=len(spreads),
        style=Markup(style),
        script=Markup(script),
        style_hash=policy_hash(style),
        script_hash=policy_hash(script),
        data=embedded_json(data),
    )
    # GitHub Actions obeys "##[name]" anywhere in a line of a log.
    return html.replace("##[", "#&#35;[")


def _as_one_line(value: object) -> object:
    """Make each text that the template prints one printable line of bounded length."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return clipped(value, 999).replace("\n", " ")


def _positions_in(positions: dict[str, int]) -> Callable[[Iterable[str]], Markup]:
    """Return a filter that turns ids into their positions in the script's data."""
    return lambda ids: Markup(" ".join(str(positions[one]) for one in ids))

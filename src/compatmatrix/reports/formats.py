"""The formats in which a run can be written. A new one needs a suffix and a branch here."""

from collections.abc import Sequence

from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.reports.columns import Column
from compatmatrix.reports.text import json_line
from compatmatrix.results.record import Run

FORMAT_BY_SUFFIX = {".html": "html", ".md": "markdown", ".xml": "junit", ".json": "json"}


def render(
    kind: str,
    run: Run,
    folder: RunFolder,
    store: RunStore,
    bundle: str | None,
    columns: Sequence[Column] = (),
) -> str:
    """Return a report. `bundle` is a file that holds the run, for the report's commands to name."""
    # Each is imported when it is asked for, since most runs write no report.
    if kind == "junit":
        from compatmatrix.reports.junit import junit

        return junit(run, folder, bundle)
    if kind == "markdown":
        from compatmatrix.reports.markdown import markdown

        return markdown(run, columns)
    if kind == "html":
        from compatmatrix.reports.html.page import page

        return page(run, folder, store, bundle)
    if kind == "json":
        return json_line(run).decode()
    raise ValueError(f"no report is named {kind!r}")

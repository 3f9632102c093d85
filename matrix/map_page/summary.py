"""The generated part of docs/map.md."""

from collections import Counter, defaultdict
from itertools import groupby

from compatmatrix.reports import markdown_text
from compatmatrix.words import counted

from .data import FAULTS, WORDS

_COLUMNS = ("works", *reversed(FAULTS))


def summary(the_map):
    results = [(place, span) for place, span in the_map.results() if span.verdict != "untested"]
    parts = [
        "## What it covers",
        _coverage(the_map, results),
        _suites(the_map),
        "## The newest release of each tool",
        _newest(the_map, results),
        "## Silently wrong answers",
        _wrong_answers(the_map, results),
    ]
    return "\n\n".join(parts) + "\n"


def _coverage(the_map, results):
    faults = [span for _, span in results if span.verdict in FAULTS]
    causes = {span.cause for span in faults} - {""}
    unexplained = the_map.count_unexplained()
    text = (
        f"{counted(len(results), 'result')}, recorded on {the_map.date} on {the_map.platform}. "
        f"{len(faults):,} are faults, with {counted(len(causes), 'cause')} in the registry."
    )
    if unexplained:
        text += f" No entry explains {unexplained:,} of them."
    if the_map.gaps:
        text += f" {counted(len(the_map.gaps), 'cell')} did not reach a full verdict."
    return text


def _suites(the_map):
    rows = []
    for suite, makers in the_map.suites.items():
        models = [model for model in the_map.models if model.suite == suite]
        tested = sum(any(route.spans for route in model.routes) for model in models)
        rows.append([suite, f"{tested:,}", f"{len(models) - tested:,}", makers])
    return _table(["Suite", "Models", "Left out", "Made by"], rows)


def _newest(the_map, results):
    counts = Counter((*place[3:], span.verdict) for place, span in results)
    rows = []
    for name, tool in the_map.tools.items():
        newest = tool.releases[-1]
        tested = f"{len(tool.releases)}, from {tool.releases[0]}" if tool.releases[1:] else "1"
        figures = [f"{counts[name, newest, verdict]:,}" for verdict in _COLUMNS]
        rows.append([f"{name} {newest}", *figures, tested])
    titles = [WORDS[verdict].capitalize() for verdict in _COLUMNS]
    return _table(["Release", *titles, "Releases on the map"], rows)


def _wrong_answers(the_map, results):
    seen = defaultdict(lambda: defaultdict(set))
    for (*_, tool, release), span in results:
        if span.verdict == "wrong" and span.cause:
            seen[span.cause][tool].add(release)
    rows = []
    for cause_id, by_tool in seen.items():
        cause = the_map.causes[cause_id]
        where = [
            f"{tool} {_ranges(the_map.tools[tool].releases, releases)}"
            for tool, releases in by_tool.items()
        ]
        report = f" ([report]({cause.url}))" if cause.url else ""
        rows.append(["; ".join(where), markdown_text.text(cause.title) + report])
    return _table(["Seen in", "Fault"], sorted(rows)) if rows else "The registry has none."


def _ranges(releases, chosen):
    groups = [list(group) for is_in, group in groupby(releases, chosen.__contains__) if is_in]
    return ", ".join(f"{one[0]} to {one[-1]}" if one[1:] else one[0] for one in groups)


def _table(titles, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [titles, ["---"] * len(titles), *rows])

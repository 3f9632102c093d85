"""What has broken, and what has been fixed, between two maps."""

from collections import defaultdict

from packaging.version import Version

from compatmatrix.reports import markdown_text
from compatmatrix.words import abbreviate, counted, shortened

from .data import WORDS

_MOST_LINES = 20
"""For one kind of change in one release. GitHub drops a summary of over 1 MiB."""
_NO_CHANGE = "It broke nothing, and fixed nothing."
_NO_RESULT = "It has no result."
_CHANGES = ("Broke", "Fixed", "Fails in another way", "Has no result now")


def news(old, new):
    """Return Markdown with a section for each release that is new, or whose results have moved."""
    before, after = _by_release(old), _by_release(new)
    sections = []
    for suite, makers in new.suites.items():
        if old.suites.get(suite, makers) != makers:
            sections.append(f"The {suite} are now made by {makers}, not {old.suites[suite]}.")
    for name, tool in new.tools.items():
        for release in tool.releases:
            baseline = _baseline(name, release, before, after)
            is_new = (name, release) not in before
            if baseline is None:
                sections.append(f"### {name} {release} is new, with no earlier release to compare")
                continue
            # Within one map, two releases were given the same models.
            earlier = (after if is_new and (name, baseline) in after else before)[name, baseline]
            lines = _changes(earlier, after[name, release], old, new)
            if is_new:
                sections.append(f"### {name} {release} is new: against {baseline}")
                sections += lines or [_NO_CHANGE if after[name, release] else _NO_RESULT]
            elif lines:
                sections += [f"### {name} {release} is not new, and its results have moved", *lines]
    if new.gaps:
        gaps = [f"- {markdown_text.text(gap)}" for gap in shortened(new.gaps, _MOST_LINES)]
        sections += ["### Cells without a full verdict", "\n".join(gaps)]
    nothing = ["There is no new release, and no result has moved."]
    return "\n\n".join([f"## Since the map of {old.date}", *(sections or nothing)]) + "\n"


def _by_release(the_map):
    """Return, by tool and release, the span and error of each (suite, model, route)."""
    found = {(name, one): {} for name, tool in the_map.tools.items() for one in tool.releases}
    for (suite, model, route, tool, release), span in the_map.results():
        found[tool, release][suite, model, route] = (span, the_map.errors[span.error])
    return found


def _baseline(tool, release, before, after):
    """Return the same release if the old map has it, and otherwise the one before it in either."""
    if (tool, release) in before:
        return release
    known = [one for name, one in [*before, *after] if name == tool]
    return max((one for one in known if Version(one) < Version(release)), key=Version, default=None)


def _changes(earlier, later, old, new):
    """Return a paragraph for each kind of change, in which like changes share a line."""
    groups = {change: defaultdict(list) for change in _CHANGES}
    errors = {}
    for place in sorted(earlier.keys() & later.keys()):
        (was, old_error), (now, error) = earlier[place], later[place]
        if was.verdict in (now.verdict, "untested"):
            continue
        if now.verdict == "works":
            change, key, error = "Fixed", (was.verdict, now.verdict, was.cause), old_error
        else:
            change, key = _worsening(was, now), (was.verdict, now.verdict, now.cause)
        groups[change][key].append(place)
        errors.setdefault(key, error)
    causes = {**old.causes, **new.causes}
    paragraphs = []
    for change, by_key in groups.items():
        largest_first = sorted(by_key.items(), key=lambda item: -len(item[1]))
        lines = [_line(key, places, errors[key], causes) for key, places in largest_first]
        if lines:
            count = counted(sum(map(len, by_key.values())), "model")
            listed = "\n".join(f"- {line}" for line in shortened(lines, _MOST_LINES))
            paragraphs.append(f"**{change}: {count}**\n\n{listed}")
    return paragraphs


def _worsening(was, now):
    if now.verdict == "untested":
        return "Has no result now"
    return "Broke" if was.verdict == "works" else "Fails in another way"


def _line(key, places, error, causes):
    was, now, cause = key
    names = [f"{model} ({route})" if route else model for _, model, route in places]
    line = f"{WORDS[was]} → {WORDS[now]}: {abbreviate(names, limit=8)}"
    if cause in causes:
        line += f". {causes[cause].title} ({cause})"
    elif error:
        line += f". Not in the registry; the first says: {error}"
    return markdown_text.text(line, limit=900)

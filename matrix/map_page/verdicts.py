"""What one test's result says of a model."""

import re

import regex

from compatmatrix.modelcheck.runtimes import RUNTIMES
from compatmatrix.reports.text import clipped
from compatmatrix.results.causes import headline
from compatmatrix.results.record import PASSING_OUTCOMES

LONGEST_ERROR = 320
_LEAD_IN = 60
_ADDRESS = re.compile(r"\b\w+://\S+")
_FOLDERS = re.compile(
    r"""(?x)
    # The slashes within a node's name are no folders, but a path may be glued to a word.
    (?: (?<!\w) (?:[A-Za-z]:)? | (?=/(?:home|root|tmp|usr|Users)/) )
    (?:[/\\][\w.+@~-]+)+ [/\\] (?=[\w.+@~-])"""
)
_POINTER = re.compile(r"\b0x[0-9a-f]{6,}")
_CLOCK = re.compile(r"\[\d\d:\d\d:\d\d\] ")


def verdict_of(test, bugs):
    """Return the kind of the entry that explains a fault, or else what the result itself shows."""
    if test.outcome in PASSING_OUTCOMES:
        return "works"
    if test.outcome in ("skipped", "not-run"):
        return "untested"
    if test.bug in bugs and bugs[test.bug].kind:
        return bugs[test.bug].kind
    if test.outcome in ("crashed", "timeout") or was_spared(test):
        return "crash"
    return "wrong" if any(one.stage == "compare" for one in test.failures) else "error"


def was_spared(test):
    """Return whether a test did not run because an entry of the registry skips it."""
    return test.outcome == "known-bug" and not test.failures


def error_of(test, tool, pattern):
    """Return a test's error as one short line, which is the same on any machine."""
    if test.outcome in PASSING_OUTCOMES:
        return ""
    if was_spared(test):
        return "Not run, since the registry skips it on this release"
    text = test.failures[0].error if test.failures else headline(test)
    if tool in RUNTIMES:
        text = re.sub(RUNTIMES[tool].BOILERPLATE, "", text) or text
    return _excerpt(portable(text), pattern)


def _excerpt(text, pattern):
    """Shorten an error. What its entry's pattern matches is kept, wherever in the text that is."""
    found = pattern and len(text) > LONGEST_ERROR and regex.search(pattern, text)
    if not found:
        return clipped(text, LONGEST_ERROR)
    start = max(0, found.start() - _LEAD_IN)
    end = max(found.end(), start + LONGEST_ERROR // 2)
    before = "[...] " if start else ""
    after = " [...]" if end < len(text) else ""
    return clipped(before + text[start:end] + after, LONGEST_ERROR)


def portable(text):
    """Return a text as one line, without the folders, addresses and times of one machine."""
    text = _ADDRESS.sub("...", text)
    text = _FOLDERS.sub("", text)
    text = _POINTER.sub("0x...", text)
    return " ".join(_CLOCK.sub("", text).split())

"""Decides whether two failures are one fault, which a later release may have reworded. Pure."""

import builtins
import functools
import re
from collections.abc import Sequence

from compatmatrix.diagnose.error_tokens import is_assertion, without_varying
from compatmatrix.results.causes import headline
from compatmatrix.results.record import TestResult

_PATH_OR_NUMBER = re.compile(r"\.\.\./[\w.+@~-]*|(?<![A-Za-z\d])\d+(?:\.\d+)*")
_QUOTED_NAME = re.compile(r"""(?<!\w)['"`]([^'"`\s]+)['"`]""")
_SENTENCE_END = re.compile(r"[.;!?](?:\s|\\n)|\n|\\n")
_FAILING_STATEMENT = re.compile(r"^>\s+(.+)", re.MULTILINE)
# These words say that something is wrong, and not what. Rewording mostly changes only them.
_FILLER = re.compile(
    r"an?|the|is|are|was|were|be|been|has|have|does|do|did|to|of|for|such|named|called|now|t"
    r"|no|not|longer|can|cannot|could|unable|failed|find|found|exists?|missing|removed|unknown"
    r"|invalid|(un)?(supported|recogni[sz]ed|defined|available)"
)
_ENOUGH_WORDS = 5


def same_fault(one: TestResult, other: TestResult) -> bool:
    """Compare two tests that have one failure each, as `causes.each_failure` gives them.

    All plain assertions read alike, so within a test they are told apart by their statements.
    """
    statements = [_asserted(one), _asserted(other)]
    if one.id == other.id and all(statements):
        return statements[0] == statements[1]
    rewrapped = one.failures and one.message.split() == other.message.split()
    needs_output = any(failure.needs_output for failure in one.failures)
    return bool(rewrapped and not needs_output) or same_error(headline(one), headline(other))


@functools.lru_cache(maxsize=4096)
def same_error(one: str, other: str) -> bool:
    """Compare two lines of the form "Type: message", whatever their paths and numbers."""
    kind, _, message = _masked(one).partition(": ")
    other_kind, _, other_message = _masked(other).partition(": ")
    if kind != other_kind and not (message and _may_replace(kind, other_kind)):
        return False
    if message == other_message:
        return True
    shorter, longer = sorted([message, other_message], key=lambda text: len(_key_words(text)))
    if is_assertion(kind) and shorter.startswith("assert "):
        return False
    return _differ_in_advice(shorter, longer) or _is_restated_in(shorter, longer)


def first_sentence(message: str) -> str:
    return _SENTENCE_END.split(message, maxsplit=1)[0]


def says_enough(sentence: str) -> bool:
    """Tell whether a sentence names a fault, where "Conversion failed" only announces one."""
    return bool(_QUOTED_NAME.search(sentence)) or len(sentence.split()) >= _ENOUGH_WORDS


def _asserted(test: TestResult) -> str | None:
    """Return the statement of the test that pytest's report marks, if an assertion failed."""
    if not test.failures or not test.message.startswith("AssertionError"):
        return None
    marked = _FAILING_STATEMENT.search(test.failures[0].details)
    return marked[1] if marked and marked[1].startswith(("assert ", "self.assert")) else None


@functools.lru_cache(maxsize=4096)
def _masked(line: str) -> str:
    return _PATH_OR_NUMBER.sub("0", without_varying(line))


def _may_replace(kind: str, other: str) -> bool:
    """Tell whether just one class is built in: libraries often replace those with their own."""
    kinds = (kind, other)
    built_in = [name for name in kinds if hasattr(builtins, name)]
    return len(built_in) == 1 and all(name.isidentifier() for name in kinds)


def _differ_in_advice(shorter: str, longer: str) -> bool:
    sentence = first_sentence(shorter)
    words = _words(sentence)
    if not words or words != _words(first_sentence(longer)):
        return False
    return says_enough(sentence) or words == _words(shorter)


def _is_restated_in(shorter: str, longer: str) -> bool:
    """Tell whether the longer message has every name and every key word of the shorter."""
    names = _QUOTED_NAME.findall(shorter)
    other_names = _QUOTED_NAME.findall(longer)
    words = _key_words(shorter)
    if names and other_names:
        same_subject = names[0] == other_names[0] and _is_within(names, other_names)
        return same_subject and set(words) <= set(_key_words(longer))
    return len(words) > 1 and _is_within(words, _key_words(longer))


def _words(message: str) -> list[str]:
    return re.findall(r"\w+", message.replace("\\n", " ").lower())


def _key_words(message: str) -> list[str]:
    return [word for word in _words(message) if not _FILLER.fullmatch(word)]


def _is_within(items: Sequence[str], others: Sequence[str]) -> bool:
    """Tell whether `others` has all the items, in their order."""
    remaining = iter(others)
    return all(item in remaining for item in items)

"""An exception as the failures that known bugs are held against, one for each error in it."""

import re
import traceback
from typing import Any, Dict, Iterator, List, Optional, Tuple

from ._stages import stage_of

Failure = Dict[str, Any]
"""The fields of the run record's `Failure`, as plain data that xdist can send between processes."""

_LIMIT = 16000
_LONGEST_CHAIN = 10
_GROUP_TYPES = {"BaseExceptionGroup", "ExceptionGroup", "MultiError"}
# pytest-assume joins a test's own exception and all its failed assumptions in one message.
_ASSUMPTION = re.compile(r"^\d+ Failed Assumptions:$|^(?=.*: AssumptionFailure$)", re.MULTILINE)


def clip(text: str, limit: int = _LIMIT) -> str:
    if len(text) <= limit:
        return text
    left_out = "\n[{} characters left out]\n".format(len(text) - limit)
    return text[: limit // 2] + left_out + text[-limit // 2 :]


def failure(
    error: str, details: str = "", stage: Optional[str] = None, needs_output: bool = False
) -> Failure:
    return {
        "error": clip(error),
        "stage": stage,
        "needs_output": needs_output,
        "details": clip(details),
    }


def failures_of(error: BaseException, details: str) -> List[Failure]:
    """Return a failure for each different leaf of an exception group, or one for any other error.

    The text of each is "Type: message", then its explicit causes. Source lines, a group's own
    message and errors that were merely being handled are left out: a pattern that matched those
    would pass off a new failure as a known one. `details` is pytest's report of the whole.
    """
    found: Dict[Tuple[str, Optional[str]], Failure] = {}
    for chain, stage in _chains(error, None, ()):
        text = "\nCaused by ".join(map(_describe, chain))
        parts = [text]
        if type(chain[0]).__name__ == "FailedAssumption":
            parts = _assumptions(text)
        for part in parts:
            if (part, stage) not in found:
                report = _traceback_of(chain[0]) if found else details
                found[part, stage] = failure(part, report, stage, _needs_output(chain[0]))
    return list(found.values())


def with_traceback(error: BaseException) -> List[Failure]:
    """Return the failures of an error for which pytest made no report."""
    return failures_of(error, _traceback_of(error))


def _chains(
    error: BaseException, stage: Optional[str], above: Tuple[BaseException, ...]
) -> Iterator[Tuple[Tuple[BaseException, ...], Optional[str]]]:
    """Yield each way from `error` down its causes and through groups, with its stage."""
    if not above:
        stage = stage_of(error) or stage
    if _GROUP_TYPES & {kind.__name__ for kind in type(error).__mro__}:
        members = getattr(error, "exceptions", ())
        for member in members:
            yield from _chains(member, stage, above)
        if members:
            return
    chain = (*above, error)
    cause = error.__cause__
    if cause is None or len(chain) >= _LONGEST_CHAIN or any(cause is link for link in chain):
        yield chain, stage
    else:
        yield from _chains(cause, stage, chain)


def _assumptions(text: str) -> List[str]:
    # re.split cannot cut at an empty match before Python 3.7.
    parts = _ASSUMPTION.sub("\0", text[len("FailedAssumption:") :]).split("\0")
    return ["FailedAssumption: " + part.strip() for part in parts if part.strip()] or [text]


def _needs_output(error: BaseException) -> bool:
    """Return whether the cause is likely in what was printed, as when a C module fails to load."""
    if isinstance(error, AssertionError):
        return False
    return isinstance(error, ImportError) or _describe(error) == type(error).__name__


def _describe(error: BaseException) -> str:
    try:
        message = str(error).strip()
    except Exception:
        message = traceback.format_exception_only(type(error), error)[-1].strip()
    return "{}: {}".format(type(error).__name__, message) if message else type(error).__name__


def _traceback_of(error: BaseException) -> str:
    return "".join(traceback.format_exception(type(error), error, error.__traceback__))

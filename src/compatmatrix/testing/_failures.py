"""An exception as the text that error patterns are searched in."""

import traceback
from typing import List, Optional

_LIMIT = 16000


def clip(text: str, limit: int = _LIMIT) -> str:
    if len(text) <= limit:
        return text
    left_out = "\n[{} characters left out]\n".format(len(text) - limit)
    return text[: limit // 2] + left_out + text[-limit // 2 :]


def error_text(error: BaseException) -> str:
    """ "Type: message", then its explicit causes.

    Source lines and errors that were merely being handled are left out: a pattern that matched
    those would pass off a new failure as a known one.
    """
    chain: List[BaseException] = []
    link: Optional[BaseException] = error
    while link is not None and len(chain) < 10 and not any(link is seen for seen in chain):
        chain.append(link)
        link = link.__cause__
    return clip("\nCaused by ".join(map(_one, chain)))


def needs_output(error: BaseException) -> bool:
    """Whether the cause is likely in what was printed, as when a C extension fails to load."""
    if isinstance(error, AssertionError):
        return False
    return isinstance(error, ImportError) or _one(error) == type(error).__name__


def _one(error: BaseException) -> str:
    try:
        message = str(error).strip()
    except Exception:
        message = traceback.format_exception_only(type(error), error)[-1].strip()
    return "{}: {}".format(type(error).__name__, message) if message else type(error).__name__

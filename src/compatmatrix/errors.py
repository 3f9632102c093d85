"""Every error that a user can meet, with its exit code."""

import enum
from collections.abc import Iterable


class ExitCode(enum.IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    NO_VERDICT = 3
    INTERRUPTED = 130


class CompatmatrixError(Exception):
    """An error with a message for the user. The command line shows it without a traceback."""

    exit_code = ExitCode.NO_VERDICT


class UsageError(CompatmatrixError):
    """A bad command line, matrix file, registry or lock."""

    exit_code = ExitCode.USAGE


class NoSuchMatrixError(UsageError):
    """The user named a matrix that does not exist."""


class NoSuchCellError(UsageError):
    """The user's selection matches no cell."""

    def __init__(self, message: str, part: str | None = None) -> None:
        """`part` is the id or glob that matched nothing, where it was one of those."""
        super().__init__(message)
        self.part = part


class NoVerdictError(CompatmatrixError):
    """Something outside the tests went wrong: an interpreter, the index, a build, the disk."""

    def __init__(self, message: str, stage: str = "resolve", log: str = "") -> None:
        super().__init__(message)
        self.stage = stage
        self.log = log


class PackageError(NoVerdictError):
    """A package itself does not build or install. Only this can be a known bug of that stage."""


class UnknownPackageError(NoVerdictError):
    """The index answered, and has no package of that name."""


class CancelledError(CompatmatrixError):
    exit_code = ExitCode.INTERRUPTED


def suggestion(word: str, choices: Iterable[str], what: str = "choices") -> str:
    """Return advice on a mistyped word: the closest choice, or else the first few."""
    import difflib

    options = list(dict.fromkeys(choices))
    if close := difflib.get_close_matches(word, options[:2000], n=1):
        return f"did you mean {close[0]!r}?"
    if not options:
        return f"there are no {what}"
    return f"the {what} are {', '.join(options[:20])}{', ...' if len(options) > 20 else ''}"

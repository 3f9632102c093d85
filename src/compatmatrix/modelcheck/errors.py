"""The errors that a check's tests raise themselves."""

_LONGEST_ERROR = 500


class BadInputError(Exception):
    """The user's model, inputs or options cannot be used. No release is at fault."""


class NoReferenceError(Exception):
    """One reference cannot run the model and the other cannot load it. The text has both errors."""


class WrongOutputError(AssertionError):
    """A runtime's output is not the reference's."""


def described(error: BaseException) -> str:
    """Return an error as a run record spells it."""
    return "{}: {}".format(type(error).__name__, str(error).strip())


def shortened(error: BaseException) -> str:
    """Return an error as one line, to be quoted in a message."""
    return " ".join(described(error).split())[:_LONGEST_ERROR]
